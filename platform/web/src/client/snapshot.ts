import type { Entity, Fields, Scene, Snapshot } from "./types.js";

/** `entities` must be in order of id. */
export function makeSnapshot(
  tick: number,
  generation: number,
  room: Fields,
  entities: readonly Entity[],
  me: number,
): Snapshot {
  function entity(id: number): Entity | undefined {
    let low = 0;
    for (let high = entities.length; low < high;) {
      const middle = (low + high) >> 1;
      if (entities[middle].id < id) low = middle + 1;
      else high = middle;
    }
    return entities[low]?.id === id ? entities[low] : undefined;
  }
  return Object.freeze({ tick, generation, room, entities: Object.freeze(entities), me: entity(me) ?? null, entity });
}

/** A snapshot drawn just as it is. */
export function still(snapshot: Snapshot): Scene {
  return Object.freeze({ ...snapshot, blend: Object.freeze({ before: snapshot, after: snapshot, share: 1 }) });
}

/** The same scene with another body for yourself. */
export function withMe({ tick, generation, room, entities, blend }: Scene, me: Entity): Scene {
  const others = entities.filter((each) => each.id !== me.id);
  const after = others.findIndex((each) => each.id > me.id);
  others.splice(after < 0 ? others.length : after, 0, me);
  return Object.freeze({ ...makeSnapshot(tick, generation, room, others, me.id), blend });
}
