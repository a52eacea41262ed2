/** What a build tells viewers about its ropes and cloth, as `tickroom/physics/soft/building.py` writes it. */

import type { Site } from "../../engine/layout.js";

export interface SoftFiles {
  readonly wasm: string;
  readonly layout: string;
}

export interface Appearance {
  readonly radius: number;
  readonly color: string;
}

/** A cosmetic cloth. Places are relative to its bone, or to its wearer if that is null. */
export interface Garment {
  readonly name: string;
  readonly cols: number;
  readonly rows: number;
  /** In a tick. */
  readonly substeps: number;
  readonly iterations: number;
  readonly color: string;
  readonly hits_level: boolean;
  readonly material: readonly number[];
  readonly rest: readonly number[];
  readonly pins: readonly number[];
  readonly bone: string | null;
  /** A velocity, or the name of a field. */
  readonly wind: readonly number[] | string;
  readonly colliders: readonly { readonly bone: string | null; readonly numbers: readonly number[] }[];
}

export interface SoftLayout {
  readonly abi: number;
  readonly sites: readonly Site[];
  readonly memory: {
    readonly size: number;
    readonly root: readonly number[];
    readonly at: Readonly<Record<"root" | "script" | "state" | "results", number>>;
  };
  readonly gravity: readonly number[];
  /** By entity class. */
  readonly drawn: Readonly<Record<string, Appearance>>;
  readonly worn: Readonly<Record<string, readonly Garment[]>>;
}
