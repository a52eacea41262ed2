/** The server's own solver, loaded in the browser. `tickroom/physics/soft/kernels/script.py` defines its input. */

import { Instance } from "../../engine/instance.js";
import type { Layout } from "../../engine/layout.js";
import type { SoftLayout } from "./layout.js";

const IMAGE_HEADER = 16;

export class Solver {
  readonly #instance: Instance;
  readonly #root: bigint;
  readonly #script: Float64Array;
  readonly #state: Float64Array;
  readonly #results: Float64Array;
  #written = 0;

  /** `level` is the level's image, if any cloth collides with it. */
  static async load(wasm: BufferSource, layout: SoftLayout, level: Uint8Array | null): Promise<Solver> {
    const image = level ?? new Uint8Array(IMAGE_HEADER);
    const header = new DataView(image.buffer, image.byteOffset);
    if (!level) {
      image.set(new TextEncoder().encode("TRIM"));
      header.setUint32(4, layout.abi, true);
    }
    header.setUint32(8, layout.memory.size, true); // the workspace lies above the level
    return new Solver(await Instance.load(wasm, layout as unknown as Layout, image), layout);
  }

  private constructor(instance: Instance, { memory: { root, at } }: SoftLayout) {
    instance.bytes.set(root, at.root);
    this.#instance = instance;
    this.#root = BigInt(at.root);
    this.#script = new Float64Array(instance.bytes.buffer, at.script);
    this.#state = new Float64Array(instance.bytes.buffer, at.state);
    this.#results = new Float64Array(instance.bytes.buffer, at.results);
  }

  /** Adds to the script of the next step. */
  put(value: number | boolean): this {
    this.#script[this.#written++] = Number(value);
    return this;
  }

  putAll(values: ArrayLike<number>): this {
    this.#script.set(values, this.#written);
    this.#written += values.length;
    return this;
  }

  /** Steps one cloth, and brings `state` and `normals` up to date. Throws a `KernelFault`, having changed neither. */
  step(state: Float64Array, normals: Float64Array): void {
    this.#written = 0;
    this.#state.set(state);
    this.#instance.call("step_and_shade", this.#root);
    for (let at = 0; at < state.length; at++) state[at] = this.#state[at];
    for (let at = 0; at < normals.length; at++) normals[at] = this.#results[at];
  }
}
