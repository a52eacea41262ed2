/**
 * Which guest a tab plays. A token is all there is of a guest, so it is deleted only once a gateway finds it expired.
 *
 * The browser lists its guests in `localStorage`, each under a key of its own, since tabs write at the same time. A tab
 * takes the guest that it had before, or else the oldest that no other tab is playing in this game.
 *
 * Watching a room, or playing another game, leaves a guest free to play. A token that a gateway does not know is kept,
 * and the tab plays another guest. The same goes for a guest that has been linked in this game.
 */

import { withoutEndSlash } from "./gateways.js";
import { hasLocks, hold } from "./locks.js";
import { Memory } from "./memory.js";
import { browserStorage, load, save } from "./storage.js";
import { ownerOf } from "./tokens.js";
import type { AnyJoinOptions } from "./types.js";

const PREFIX = "tickroom:client:guests:";

interface Listed {
  readonly token: string;
  /** The gateways that it is for. */
  readonly sites: readonly string[];
  readonly sinceMs: number;
  /** A gateway did not know it, which may only mean that the gateway had the wrong secret. It is tried last. */
  readonly refused: boolean;
}

export class Guests {
  readonly #memory: Memory;
  readonly #sites: readonly string[];
  readonly #role: string | null; // what only one tab may do as one guest; null in a page's own storage
  readonly #list: Storage | null;

  constructor(memory: Memory, urls: readonly string[], game: string, { storage, spectate }: AnyJoinOptions) {
    this.#memory = memory;
    this.#sites = urls.map(withoutEndSlash);
    this.#role = storage === undefined ? `${spectate ? "watch" : "play"}:${game}` : null;
    // Without locks a second tab cannot be told from a return, and would take the first one's seat.
    this.#list = storage === undefined && hasLocks() ? browserStorage("localStorage") : null;
    // These are unlisted if they come from an earlier release, or from `storage: localStorage`.
    for (const token of [memory.get("guest"), new Memory(this.#list, urls, game).get("guest")]) {
      if (token && !this.#entry(token)) this.#write(token, { sinceMs: 0 });
    }
  }

  /** The tokens to try, best first. Each is this tab's from the moment it is given. */
  async *available(): AsyncGenerator<string> {
    const own = this.#memory.get("guest");
    const tokens = new Set(listedGuests(this.#list, this.#sites).map(({ token }) => token));
    for (const token of own ? new Set([this.#entry(own)?.token ?? own, ...tokens]) : tokens) {
      if (await this.#hold(token)) yield token;
    }
  }

  /** A new guest is held before it is listed, or another tab could take it. */
  async add(token: string): Promise<void> {
    await this.#hold(token);
    this.keep(token);
  }

  /** Makes it this tab's guest, in place of any older token of the same account. */
  keep(token: string): void {
    this.#memory.set("guest", token);
    this.#write(token, { refused: false });
  }

  /** Notes a gateway's refusal, and says whether another guest should be tried. */
  passOver(token: string, code: string): boolean {
    if (code === "invalid_token") this.#write(token, { refused: true });
    if (code === "token_expired") save(this.#list, keyOf(token), null);
    return ["invalid_token", "token_expired", "account_linked"].includes(code); // linked in this game, not in others
  }

  async #hold(token: string): Promise<boolean> {
    return this.#role === null || hold(`tickroom:${this.#role}:${ownerOf(token)}`);
  }

  #entry(token: string): Listed | null {
    return read(this.#list, keyOf(token));
  }

  #write(token: string, changes: Partial<Listed>): void {
    const entry = this.#entry(token) ?? { sites: [], sinceMs: Date.now(), refused: false };
    const sites = [...new Set([...entry.sites, ...this.#sites])];
    save(this.#list, keyOf(token), { ...entry, ...changes, token, sites } satisfies Listed);
  }
}

/** Those for any of these gateways, best first. */
export function listedGuests(list: Storage | null, wanted: readonly string[]): Listed[] {
  const keys = Object.keys(list ?? {}).filter((key) => key.startsWith(PREFIX));
  return keys
    .toSorted()
    .flatMap((key) => read(list, key) ?? [])
    .filter(({ sites }) => sites.some((site) => wanted.includes(site)))
    .toSorted((a, b) => Number(a.refused) - Number(b.refused) || a.sinceMs - b.sinceMs);
}

function read(list: Storage | null, key: string): Listed | null {
  const entry = load<Listed>(list, key);
  return typeof entry?.token === "string" && Array.isArray(entry.sites) ? entry : null;
}

function keyOf(token: string): string {
  return PREFIX + ownerOf(token);
}
