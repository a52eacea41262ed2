import { guarded } from "./errors.js";
import type { RoomEvents } from "./types.js";

/** The listeners of a room's events. One that is added or stopped during an event counts from the next. */
export class Emitter {
  readonly #listeners = new Map<keyof RoomEvents, Set<(value: never) => void>>();

  on<Name extends keyof RoomEvents>(name: Name, listener: (value: RoomEvents[Name]) => void): () => void {
    const listeners = this.#listeners.get(name) ?? new Set();
    this.#listeners.set(name, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  emit<Name extends keyof RoomEvents>(name: Name, value: RoomEvents[Name]): void {
    for (const listener of Array.from(this.#listeners.get(name) ?? [])) guarded(() => listener(value as never));
  }
}
