/**
 * Answers a ray as `room.ray` will inside `room.as_seen_by`: the same kernels, on the same past.
 *
 * The answer can differ if the player steers later in the same tick, if the input comes late, or if the ping alone
 * nears `rewind_ms`. The hitboxes of a build that release 0.1.0 made are not met.
 */

import type { Engine } from "../engine/index.js";
import type { Poser } from "../engine/poser.js";
import { ALL_LAYERS, type Hit, HITBOX, LEVEL, ONE_WAY, PICKUP, SOLID } from "../engine/shapes.js";
import { TickroomError } from "./errors.js";
import { between, blended, isQuat, length, plus } from "./poses.js";
import type { Entity, Layer, PredictedHit, RayOptions, Scene, Snapshot, Vec3 } from "./types.js";
import { deepFreeze, ORIGIN } from "./values.js";

const LAYERS = new Map([
  ["level", LEVEL],
  ["solid", SOLID],
  ["hitbox", HITBOX],
  ["pickup", PICKUP],
  ["one_way", ONE_WAY],
]);

/** What the room will have when it takes an input. */
export interface Situation {
  /** Which entities there are. The engine is left holding these, as the prediction of your body needs. */
  readonly newest: Snapshot;
  /** Where the others are put back to. */
  readonly past: Scene["blend"];
  readonly tickHz: number;
  readonly me: Entity;
  /** The shared bodies, which like you are not put back. */
  readonly shared: readonly Entity[];
}

export class Judge {
  readonly #engine: Engine;
  readonly #poser: Poser | null;

  constructor(engine: Engine, poser: Poser | null) {
    this.#engine = engine;
    this.#poser = poser;
  }

  ray(now: Situation, origin: Vec3, direction: Vec3, distance: number, options: RayOptions = {}): PredictedHit | null {
    const { exclude = [now.me.id] } = options;
    const layers = options.layers?.reduce<number>((mask, layer) => mask | bitsOf(layer), 0) ?? ALL_LAYERS;
    const bodies = now.newest.entities
      .filter(({ id, kind }) => this.#engine.has(kind) && !exclude.includes(id))
      .flatMap((entity) => [now.me, ...now.shared].find(({ id }) => id === entity.id) ?? this.#rewound(entity, now));
    let nearest: (Hit & { hitbox?: string }) | null;
    try {
      this.#engine.setGrids(now.newest.room);
      this.#engine.setBodies(bodies);
      nearest = this.#engine.ray(origin, direction, distance, { layers });
    } finally {
      this.#engine.setBodies(now.newest.entities);
    }
    const motion = plus(ORIGIN, direction, distance / (length(direction) || Infinity));
    for (const body of bodies) {
      const hit = this.#hitbox(body, now.past, layers, origin, motion);
      if (hit && hit.distance < (nearest?.distance ?? Infinity)) nearest = hit;
    }
    if (!nearest) return null;
    const { point, normal, entity, hitbox = "" } = nearest;
    return deepFreeze({ point, normal, distance: nearest.distance, entity: entity || null, hitbox });
  }

  #rewound(entity: Entity, { past: { before, after, share }, tickHz }: Situation): Entity | [] {
    const [start, end] = [before.entity(entity.id), after.entity(entity.id)];
    if (this.#engine.rewindsAsDrawn) return end ? blended(start, end, share, (after.tick - before.tick) / tickHz) : [];
    return { ...entity, ...between(start ?? end ?? entity, end ?? entity, share) };
  }

  #hitbox(body: Entity, { before, after, share }: Scene["blend"], layers: number, origin: Vec3, motion: Vec3) {
    const rig = this.#poser?.rigs.get(body.kind);
    if (!rig?.hitboxes?.names.length || !(rig.hitboxes.layer & layers)) return null;
    const tape = (after.entity(body.id) ?? body).animation as Uint8Array; // it covers every moment since `before`
    const tick = before.tick + (after.tick - before.tick) * share;
    const half = body.heading / 2;
    const turn = isQuat(body.rotation) ? body.rotation : { x: 0, y: 0, z: Math.sin(half), w: Math.cos(half) };
    const size = Math.hypot(turn.x, turn.y, turn.z, turn.w);
    const rotation = { ...plus(ORIGIN, turn, 1 / size), w: turn.w / size };
    const hit = this.#poser?.ray(rig, { tape, tick, pos: body.pos, rotation }, origin, motion);
    return hit && { ...hit, entity: body.id, hitbox: rig.hitboxes.names[hit.entity - 1] };
  }
}

function bitsOf(layer: Layer): number {
  const bits = typeof layer === "number" ? layer : LAYERS.get(layer);
  if (bits !== undefined) return bits;
  const known = [...LAYERS.keys()].join(", ");
  throw new TickroomError("invalid_query", `There is no layer named "${layer}". Give a number, or one of: ${known}.`);
}
