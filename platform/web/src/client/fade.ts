/** Hides a sudden change of prediction, by drawing the body where it was and letting the difference die away. */

import { length, plus, type Pose, turn } from "./poses.js";
import { ORIGIN } from "./values.js";

const DECAY_MS = 40; // a twelfth is left after 100 ms; slower feels like ice, quicker like a jolt
const NEGLIGIBLE = 1e-4;

export class Fade {
  #pos = ORIGIN;
  #heading = 0;
  #sinceMs = 0;

  /** Keeps what is drawn at `nowMs` where it is, though the prediction went from `before` to `after`. */
  absorb(before: Pose, after: Pose, nowMs: number): void {
    const drawn = this.apply(before, nowMs);
    this.#pos = plus(drawn.pos, after.pos, -1);
    this.#heading = turn(after.heading, drawn.heading);
    this.#sinceMs = nowMs;
  }

  clear(): void {
    this.#pos = ORIGIN;
    this.#heading = 0;
  }

  apply({ pos, heading }: Pose, nowMs: number): Pose {
    const left = Math.exp((this.#sinceMs - nowMs) / DECAY_MS);
    if ((length(this.#pos) + Math.abs(this.#heading)) * left < NEGLIGIBLE) return { pos, heading };
    return { pos: plus(pos, this.#pos, left), heading: heading + this.#heading * left };
  }
}
