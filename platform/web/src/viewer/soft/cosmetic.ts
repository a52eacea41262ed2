/** One cosmetic cloth on one wearer. It is stepped for every drawn frame, and nothing of it reaches the server. */

import { KernelFault } from "../../engine/layout.js";
import type { Garment } from "./layout.js";
import type { Solver } from "./solver.js";

const POSE = 7; // a position and a rotation
const WORLD = [0, 0, 0, 0, 0, 0, 1];
const MAX_SUBSTEPS = 128;

export interface Weather {
  readonly gravity: ArrayLike<number>;
  readonly wind: ArrayLike<number>;
  readonly tickHz: number;
}

export class Cosmetic {
  readonly garment: Garment;
  /** What carries it and its colliders; null is the wearer itself. The first carries the cloth. */
  readonly bones: readonly (string | null)[];
  /** Where each of those is now. The caller fills these in before each step. */
  readonly poses: readonly Float64Array[];
  /** Each vertex's position and velocity, then all their places at rest. */
  readonly state: Float64Array;
  readonly normals: Float64Array;
  readonly #before: readonly Float64Array[];
  readonly #attachments: readonly number[];
  #clockS = 0;
  #fresh = true;

  constructor(garment: Garment) {
    const { rest, pins, colliders } = garment;
    this.garment = garment;
    this.bones = [...new Set([garment.bone, ...colliders.map(({ bone }) => bone)])];
    this.poses = this.bones.map(() => new Float64Array(POSE));
    this.#before = this.bones.map(() => new Float64Array(POSE));
    this.state = new Float64Array(3 * rest.length);
    this.state.set(rest, 2 * rest.length);
    this.normals = new Float64Array(rest.length);
    const holds = pins.flatMap((pin) => [pin, 1, ...rest.slice(3 * pin, 3 * pin + 3), 0]);
    const obstacles = colliders.flatMap(({ bone, numbers }) => [1 + this.bones.indexOf(bone), ...numbers, 0]);
    this.#attachments = [pins.length, ...holds, colliders.length, ...obstacles, 0];
  }

  /** Its next step starts from rest, wherever its wearer is then. */
  reset(): void {
    this.#fresh = true;
  }

  /** Substeps are as long as the server's would be, so that it is as stiff at any frame rate. */
  step(solver: Solver, seconds: number, { gravity, wind, tickHz }: Weather): void {
    const { cols, rows, material, substeps, iterations } = this.garment;
    const count = Math.min(Math.max(1, Math.round(substeps * seconds * tickHz)), MAX_SUBSTEPS);
    this.#clockS += seconds;
    solver.put(this.#clockS).put(seconds).put(count).put(iterations).putAll(gravity).put(1 + this.poses.length);
    solver.putAll(WORLD).putAll(WORLD).put(false);
    for (let frame = 0; frame < this.poses.length; frame++) {
      solver.putAll((this.#fresh ? this.poses : this.#before)[frame]).putAll(this.poses[frame]).put(false);
      this.#before[frame].set(this.poses[frame]);
    }
    solver.put(1).put(cols).put(rows).putAll(material).putAll(wind).put(1).put(this.#fresh).putAll(this.#attachments);
    try {
      solver.step(this.state, this.normals);
      this.#fresh = false;
    } catch (error) {
      if (!(error instanceof KernelFault)) throw error;
      this.reset();
    }
  }
}
