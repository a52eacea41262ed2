/** What a tab remembers across a reload. Earlier releases wrote these keys, so their shapes may only grow. */

import { browserStorage, load, save, type Store } from "./storage.js";
import type { AnyJoinOptions } from "./types.js";

/** How a seat was come by. A reloaded page resumes it only if it asks in the same way. */
export interface Origin {
  /** The `ownerOf` the token. */
  readonly owner?: string;
  /** Absent beyond a portal, where asking for the first room leads on to the seat. */
  readonly wish?: string;
}

export interface KeptSeat extends Origin {
  readonly room: string;
  readonly seat: number;
  readonly code: string | null;
  readonly eventCursor: number | null;
  readonly resume?: string;
  /** The `performance.timeOrigin` of the page that had it. */
  readonly page?: number;
}

interface Remembered {
  guest: string;
  seat: KeptSeat;
}

export class Memory {
  readonly #store: Store | null;
  readonly #keys: Record<keyof Remembered, string[]>;

  /** It writes under the first gateway and reads under all, so a list of gateways can grow. */
  constructor(store: AnyJoinOptions["storage"], urls: readonly string[], game: string) {
    const sites = urls.toSorted();
    this.#store = store === undefined ? browserStorage("sessionStorage") : store;
    this.#keys = {
      guest: sites.map((site) => `tickroom:client:guest:${site}`),
      seat: sites.map((site) => `tickroom:client:seat:${site}:${game}`),
    };
  }

  get<Name extends keyof Remembered>(name: Name): Remembered[Name] | null {
    const values = this.#keys[name].map((key) => load<Remembered[Name]>(this.#store, key));
    return values.find((value) => value !== null) ?? null;
  }

  set<Name extends keyof Remembered>(name: Name, value: Remembered[Name] | null): void {
    const keys = this.#keys[name];
    for (const key of value === null ? keys : keys.slice(0, 1)) save(this.#store, key, value);
  }
}
