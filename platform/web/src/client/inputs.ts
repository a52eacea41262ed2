/** Controls as whole numbers. Prediction reads them back from those numbers, exactly as the server does. */

import { TickroomError } from "./errors.js";
import type { ControlSchema, InputValues, Vec3 } from "./types.js";

export type Packed = readonly number[];
type Kind = ControlSchema["type"];

const TURN_STEPS = 65_536;
const POINT_LIMIT = 500_000 * 4096;
const KINDS: Record<Kind, { step: number; low: number; high: number }> = {
  axis: { step: 1 / 1024, low: -1024, high: 1024 },
  angle: { step: (2 * Math.PI) / TURN_STEPS, low: -TURN_STEPS / 2, high: TURN_STEPS / 2 - 1 },
  point: { step: 1 / 4096, low: -POINT_LIMIT, high: POINT_LIMIT },
  int: { step: 1, low: 1 - 2 ** 31, high: 2 ** 31 - 1 },
  held: { step: 1, low: 0, high: 1 },
  press: { step: 1, low: 0, high: 1 },
};

/** One whole number of a packed input. A point has three. */
interface Lane {
  readonly type: Kind;
  readonly low: number;
  readonly high: number;
}

function laneOf({ type, min, max }: ControlSchema): Lane {
  const { step, low, high } = KINDS[type];
  return {
    type,
    low: min == null ? low : Math.max(low, Math.ceil(min / step)),
    high: max == null ? high : Math.min(high, Math.floor(max / step)),
  };
}

function quantize({ type, low, high }: Lane, value: number | boolean): number {
  if (type === "held" || type === "press") return value ? 1 : 0;
  let steps = Math.floor(Number(value) / KINDS[type].step + 0.5);
  if (type === "angle") steps = (((steps % TURN_STEPS) + TURN_STEPS * 1.5) % TURN_STEPS) - TURN_STEPS / 2;
  return Math.min(Math.max(steps || 0, low), high) || 0; // `|| 0` turns NaN and -0 into 0
}

export function samePacked(a: Packed, b: Packed): boolean {
  return a.every((value, at) => value === b[at]);
}

export class InputCodec {
  readonly rest: Packed;
  readonly #lanes: Lane[] = [];
  readonly #firstLanes = new Map<string, number>();

  constructor(controls: readonly ControlSchema[]) {
    for (const control of controls) {
      this.#firstLanes.set(control.name, this.#lanes.length);
      this.#lanes.push(...Array<Lane>(control.type === "point" ? 3 : 1).fill(laneOf(control)));
    }
    this.rest = this.#lanes.map((lane) => quantize(lane, 0));
  }

  /** Rounds and clamps `values`. Controls that are not named stay as they are in `onto`. */
  pack(values: InputValues, onto: Packed = this.rest): Packed {
    const packed = [...onto];
    for (const [name, value] of Object.entries(values)) {
      const first = this.#firstLanes.get(name);
      if (first === undefined) {
        const known = [...this.#firstLanes.keys()].join(", ") || "none";
        throw new TickroomError("invalid_input", `There is no control named "${name}". This room has: ${known}.`);
      }
      const lane = this.#lanes[first];
      const point = value as Vec3 | null;
      for (const [at, part] of (lane.type === "point" ? [point?.x, point?.y, point?.z] : [value]).entries()) {
        if (typeof part !== "number" && typeof part !== "boolean") {
          const shown = JSON.stringify(value);
          throw new TickroomError("invalid_input", `The ${lane.type} control "${name}" cannot be ${shown}.`);
        }
        packed[first + at] = quantize(lane, part);
      }
    }
    return packed;
  }

  values(packed: Packed): InputValues {
    const values: Record<string, number | boolean | Vec3> = {};
    for (const [name, at] of this.#firstLanes) {
      const { type } = this.#lanes[at];
      const value = (offset: number) => packed[at + offset] * KINDS[type].step;
      if (type === "point") values[name] = Object.freeze({ x: value(0), y: value(1), z: value(2) });
      else values[name] = type === "held" || type === "press" ? packed[at] !== 0 : value(0);
    }
    return Object.freeze(values);
  }

  hasPress(packed: Packed): boolean {
    return this.#lanes.some(({ type }, at) => type === "press" && packed[at] !== 0);
  }

  withoutPresses(packed: Packed): Packed {
    return packed.map((value, at) => (this.#lanes[at].type === "press" ? 0 : value));
  }

  /**
   * The input of the tick in progress, after the controls changed to `wanted`. Letting go waits for the next tick, so
   * a tap is never lost and a body that was drawn moving never slides back. A press keeps its own aim.
   */
  amend(current: Packed, wanted: Packed): Packed {
    const stops = this.#lanes.every(({ type }, at) => type !== "axis" || wanted[at] === this.rest[at]);
    const aimed =
      this.hasPress(current) && !this.#lanes.some(({ type }, at) => type === "press" && wanted[at] > current[at]);
    return this.#lanes.map(({ type }, at) => {
      if (type === "held" || type === "press") return current[at] | wanted[at];
      return (type === "axis" ? stops : aimed) ? current[at] : wanted[at];
    });
  }
}
