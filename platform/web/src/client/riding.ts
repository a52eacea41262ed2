/**
 * Your body among rigid ones.
 *
 * You are drawn ahead of the server, and everything else behind it. So while you stand on a body or push it, what is
 * predicted is your place relative to that body, and you are drawn at that place beside the body as it is drawn.
 */

import type { Engine } from "../engine/index.js";
import { isQuat, length, plus, type Pose } from "./poses.js";
import type { Entity, Quat, Snapshot, Vec3 } from "./types.js";

const LET_GO_M = 0.5; // as in the server's walkers.py
const AFTER_PUSH_S = 0.6; // by then a crate has stopped, so that letting go of it shows no jump
const NEIGHBOUR_M = 5;
const TELEPORT_M = 15;

/** The body that you are drawn relative to. */
export interface Hold {
  readonly id: number;
  readonly riding: boolean;
  /** Your height over its `pos` when you last stood on it. */
  readonly above: number;
  /** The input that last pushed it. */
  readonly seq: number;
}

/** The rigid bodies round one prediction. What you ride stands still in it; what goes ahead of you keeps going. */
export class Surroundings {
  readonly #engine: Engine;
  readonly #snapshot: Snapshot;
  readonly #tickHz: number;
  readonly #drifting: readonly Entity[];

  constructor(engine: Engine, snapshot: Snapshot, me: Entity, hold: Hold | null, tickHz: number) {
    this.#engine = engine;
    this.#snapshot = snapshot;
    this.#tickHz = tickHz;
    const recedes = ({ kind, pos, vel }: Entity) => {
      if (engine.motion(kind) !== "dynamic") return false;
      const away = plus(pos, me.pos, -1);
      return length(away) < NEIGHBOUR_M && away.x * vel.x + away.y * vel.y > 0;
    };
    this.#drifting = hold?.riding ? [] : snapshot.entities.filter(recedes);
  }

  /** Puts them where they will be so many ticks after the snapshot. */
  advance(ticks: number): void {
    for (const { id } of this.#drifting) this.#engine.write(id, { pos: this.at(id, ticks)!.pos });
    if (this.#drifting.length) this.#engine.arrange();
  }

  at(id: number, ticks: number): Entity | undefined {
    const body = this.#snapshot.entity(id);
    if (!body || !this.#drifting.includes(body)) return body;
    return { ...body, pos: plus(body.pos, { ...body.vel, z: 0 }, ticks / this.#tickHz) };
  }

  /** What holds you after the move that the engine has just made. */
  holdAfter(id: number, me: Pose & { readonly grounded?: unknown }, seq: number, last: Hold | null): Hold | null {
    const { ground, pushed } = this.#engine.touching(id);
    const under = this.#snapshot.entity(ground);
    if (under && this.#engine.motion(under.kind) !== "static") {
      return { id: ground, riding: true, above: me.pos.z - under.pos.z, seq };
    }
    const held = last && this.#snapshot.entity(last.id);
    if (held && last.riding && !me.grounded && this.#engine.motion(held.kind) === "kinematic") {
      if (me.pos.z - held.pos.z > last.above - LET_GO_M) return last;
    }
    if (pushed) return { id: pushed, riding: false, above: 0, seq };
    return held && !last.riding && seq - last.seq < AFTER_PUSH_S * this.#tickHz ? last : null;
  }
}

/** Where a point beside a body is, once the body has gone from one pose to another. A rider turns with it. */
export function carried(point: Vec3, from: Entity | undefined, to: Entity | undefined, riding: boolean): Vec3 {
  if (!from || !to || from === to || length(plus(to.pos, from.pos, -1)) > TELEPORT_M) return point;
  const offset = plus(point, from.pos, -1);
  const [before, after] = [from.rotation, to.rotation];
  if (!riding || before === after || !isQuat(before) || !isQuat(after)) return plus(to.pos, offset);
  return plus(to.pos, rotated(after, rotated({ ...before, w: -before.w }, offset)));
}

/** The quaternion need not be quite of length 1, as one on a grid is not. */
function rotated(turn: Quat, vector: Vec3): Vec3 {
  const across = cross(turn, vector);
  const scale = 2 / (turn.x * turn.x + turn.y * turn.y + turn.z * turn.z + turn.w * turn.w);
  return plus(plus(vector, across, scale * turn.w), cross(turn, across), scale);
}

function cross(a: Vec3, b: Vec3): Vec3 {
  return { x: a.y * b.z - a.z * b.y, y: a.z * b.x - a.x * b.z, z: a.x * b.y - a.y * b.x };
}
