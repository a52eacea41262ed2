/** Your own body, run ahead of the server by the server's own kernel. */

import type { Engine } from "../engine/index.js";
import { type InputCodec, type Packed, samePacked } from "./inputs.js";
import { between, type Pose } from "./poses.js";
import type { Entity, Fields, Snapshot } from "./types.js";
import { deepFreeze } from "./values.js";

export interface SentInput {
  readonly seq: number;
  readonly packed: Packed;
  readonly seen: number;
  readonly sentMs: number;
}

type Body = Fields & Pose;

interface Step {
  readonly packed: Packed;
  readonly body: Body;
  /** From where the tick began, through each substep, to its end. */
  readonly path: readonly Pose[];
}

function same(a: unknown, b: unknown): boolean {
  if (typeof a !== "object" || a === null) return a === b;
  return Object.entries(a).every(([key, value]) => same(value, (b as Fields | undefined)?.[key]));
}

export class Prediction {
  readonly #engine: Engine;
  readonly #codec: InputCodec;
  readonly #me: Entity;
  readonly #names: readonly string[];
  readonly #tick: number;
  readonly #slot: number;
  readonly #bodies = new Map<number, Body>(); // after each input
  #body: Body;
  #guess: Step | null = null;

  /** Starts from `snapshot`, which stands for input `slot`. Earlier predictions on this engine must not move again. */
  constructor(engine: Engine, codec: InputCodec, snapshot: Snapshot, me: Entity, slot: number) {
    this.#engine = engine;
    this.#codec = codec;
    this.#me = me;
    this.#names = engine.fields(me.kind).filter((name) => name in me);
    this.#tick = snapshot.tick;
    this.#slot = slot;
    this.#body = this.#pick(me);
    engine.setBodies(snapshot.entities);
  }

  /** Whether the server's body after input `slot` differs in any bit from what was predicted for it. */
  missed(slot: number, me: Entity): boolean {
    const predicted = this.#bodies.get(slot);
    return predicted !== undefined && !same(predicted, me);
  }

  apply({ seq, packed }: SentInput): void {
    if (seq <= this.#slot) return; // the server has already stood in for it
    this.#body = this.#step(seq, packed).body;
    this.#bodies.set(seq, this.#body);
    this.#guess = null;
  }

  /** The body `fraction` of the way through the tick in progress, if that tick's input stays `packed`. */
  during(seq: number, packed: Packed, fraction: number): Entity {
    const { body, path } = this.#step(seq, packed);
    const along = fraction * (path.length - 1);
    const index = Math.min(Math.floor(along), path.length - 2);
    return { ...this.#me, ...body, ...between(path[index], path[index + 1], along - index) };
  }

  /** The body after the last input. */
  get settled(): Entity {
    return { ...this.#me, ...this.#body };
  }

  #step(seq: number, packed: Packed): Step {
    if (this.#guess && samePacked(this.#guess.packed, packed)) return this.#guess;
    const { id } = this.#me;
    this.#engine.write(id, this.#body);
    const { poses } = this.#engine.move(id, this.#tick + seq - this.#slot, this.#codec.values(packed));
    const body = this.#pick(this.#engine.read(id));
    // Substeps are not rounded to the grid, so drawing them would make a body at rest tremble.
    const atRest = same(body.pos, this.#body.pos) && body.heading === this.#body.heading;
    return (this.#guess = { packed, body, path: [this.#body, ...(atRest ? [] : poses.slice(0, -1)), body] });
  }

  #pick(fields: Fields): Body {
    return deepFreeze(Object.fromEntries(this.#names.map((name) => [name, fields[name]]))) as Body;
  }
}
