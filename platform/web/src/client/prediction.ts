/** Your own body and the shared ones near it, run ahead of the server by the server's own kernel. */

import type { Engine } from "../engine/index.js";
import { along, Company, type Tracks } from "./company.js";
import { type InputCodec, type Packed, samePacked } from "./inputs.js";
import { length, plus } from "./poses.js";
import { carried, type Hold, Surroundings } from "./riding.js";
import type { Pushing } from "./sliding.js";
import type { Entity, Fields, Snapshot } from "./types.js";

export interface SentInput {
  readonly seq: number;
  readonly packed: Packed;
  readonly seen: number;
  readonly sentMs: number;
}

/** So far through the tick in progress, if its input stays `packed`. Null is the end of the last input's tick. */
export type Moment = { readonly seq: number; readonly packed: Packed; readonly fraction: number } | null;

const CARRIED_M = 0.005; // being carried is predicted to within rounding, not to the bit

interface Step {
  readonly seq: number;
  readonly packed: Packed;
  readonly tracks: Tracks;
  readonly hold: Hold | null;
  readonly pushes: boolean;
}

export interface Start {
  readonly tickHz: number;
  /** What an earlier prediction found to hold you at that slot, which no snapshot says. */
  readonly hold: Hold | null;
  readonly pushing?: Pushing | undefined;
}

/** Whether all that was predicted is so. The server's entity has more fields, which do not count. */
function cameTrue(predicted: unknown, actual: unknown): boolean {
  if (typeof predicted !== "object" || predicted === null) return predicted === actual;
  return Object.entries(predicted).every(([key, value]) => cameTrue(value, (actual as Fields | undefined)?.[key]));
}

export class Prediction {
  readonly #engine: Engine;
  readonly #codec: InputCodec;
  readonly #me: Entity;
  readonly #company: Company;
  readonly #tick: number;
  readonly #slot: number;
  readonly #around: Surroundings;
  readonly #steps = new Map<number, Step>(); // by input
  readonly #firstHold: Hold | null;
  #tracks: Tracks;
  #hold: Hold | null;
  #guess: Step | null = null;

  /** Starts from `snapshot`, which stands for input `slot`. Earlier predictions on this engine must not move again. */
  constructor(engine: Engine, codec: InputCodec, snapshot: Snapshot, me: Entity, slot: number, start: Start) {
    this.#engine = engine;
    this.#codec = codec;
    this.#me = me;
    this.#company = new Company(engine, snapshot, me);
    this.#tick = snapshot.tick;
    this.#slot = slot;
    this.#tracks = this.#company.first;
    this.#firstHold = this.#hold = start.hold;
    this.#around = new Surroundings(engine, snapshot, me, start);
    engine.setGrids(snapshot.room);
    engine.setBodies(snapshot.entities);
  }

  /** Whether the server's bodies after input `slot` differ in any bit from what was predicted for them. */
  missed(slot: number, me: Entity, snapshot: Snapshot): boolean {
    const { tracks, hold } = this.#steps.get(slot) ?? {};
    if (!tracks) return false;
    const differs = ({ id }: Entity) => snapshot.entity(id) && !cameTrue(tracks.get(id)!.body, snapshot.entity(id));
    if (this.#company.shared.some(differs)) return true;
    const { body } = tracks.get(this.#me.id)!;
    if (!hold) return !cameTrue(body, me);
    const pos = carried(body.pos, this.#around.at(hold.id, slot - this.#slot), snapshot.entity(hold.id), hold.riding);
    const strayed = Math.min(length(plus(pos, me.pos, -1)), length(plus(body.pos, me.pos, -1)));
    return strayed > CARRIED_M || !cameTrue({ ...body, pos: me.pos }, me);
  }

  /** What holds you after an input, or after the last one. */
  holdAt(slot = Infinity): Hold | null {
    return slot <= this.#slot ? this.#firstHold : (this.#steps.get(slot) ?? { hold: this.#hold }).hold;
  }

  /** A rigid body as this prediction has it. */
  rigidBody(id: number, at: NonNullable<Moment>): Entity | undefined {
    this.#step(at.seq, at.packed);
    return this.#around.at(id, at.seq - this.#slot - 1 + at.fraction);
  }

  apply({ seq, packed }: SentInput): void {
    if (seq <= this.#slot) return; // the server has already stood in for it
    const step = this.#step(seq, packed);
    [this.#tracks, this.#hold] = [step.tracks, step.hold];
    this.#steps.set(seq, step);
    this.#guess = null;
  }

  me(at: Moment): Entity {
    // A push ends each tick against a body that stands still in it, so the substeps would be all stops and starts.
    return this.#drawn(this.#me, at, at !== null && this.#step(at.seq, at.packed).pushes);
  }

  shared(at: Moment): Entity[] {
    return this.#company.shared.map((entity) => this.#drawn(entity, at, false));
  }

  /** The rigid body that you push, if there is a guess at how it moves. */
  pushed(at: Moment): Entity[] {
    const body = at && this.#hold && !this.#hold.riding && this.rigidBody(this.#hold.id, at);
    return body && this.#engine.sliding(body.kind) ? [body] : [];
  }

  #drawn(entity: Entity, at: Moment, straight: boolean): Entity {
    if (!at) return { ...entity, ...this.#tracks.get(entity.id)!.body };
    const track = this.#step(at.seq, at.packed).tracks.get(entity.id)!;
    return { ...entity, ...along(straight ? { ...track, poses: [] } : track, at.fraction) };
  }

  #step(seq: number, packed: Packed): Step {
    if (this.#guess?.seq === seq && samePacked(this.#guess.packed, packed)) return this.#guess;
    const [{ id }, ticks] = [this.#me, seq - this.#slot - 1];
    this.#around.advance(ticks);
    const tracks = this.#company.step(this.#tracks, this.#tick + ticks + 1, this.#codec.values(packed));
    const hold = this.#around.holdAfter(id, tracks.get(id)!.body, seq, this.#hold);
    const pushes = this.#around.push(id, ticks);
    return (this.#guess = { seq, packed, tracks, hold, pushes });
  }
}
