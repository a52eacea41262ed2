/** Opt-in parts of the engine, such as ropes, that draw themselves. Each is a folder here, fetched only when used. */

import type * as THREE from "three";
import type { Room } from "../client/types.js";
import { messageOf } from "../pages/dom.js";
import type { Viewer } from "./types.js";

/** The folders here that have an index.ts. build.mjs fills it in. */
declare const DRAWN_SYSTEMS: readonly string[];

/** What the `attach` of a system's index.ts is given. */
export interface SystemHost {
  readonly viewer: Viewer;
  readonly room: Room;
  /** Aborts when the viewer is disposed of, or attaches its systems again, as it does after a transfer. */
  readonly signal: AbortSignal;
  /** What an entity's figure shows: a plain shape, until its model has loaded. */
  body(id: number): THREE.Object3D | undefined;
  warn(message: string): void;
}

/** In the order of their names, which is the order of their frame listeners too. */
export async function attachSystems(host: SystemHost): Promise<void> {
  const { systems } = host.room.game;
  for (const name of DRAWN_SYSTEMS.filter((each) => Object.hasOwn(systems, each))) {
    try {
      const system: { attach(host: SystemHost): void | Promise<void> } = await import(`./${name}/index.ts`);
      await system.attach(host);
    } catch (error) {
      host.warn(`The game's ${name} system cannot be drawn: ${messageOf(error)}`);
    }
  }
}
