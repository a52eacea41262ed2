/** What a tab remembers across a reload. */

import type { JoinOptions } from "./types.js";

const TAB_KEY = "tickroom:tab";
const RELOAD_MS = 500; // the page before a reload lets go of its lock well within this

type Store = NonNullable<JoinOptions["storage"]>;

interface Remembered {
  guest: string;
  /** `resume` is kept only beyond a portal, where asking for the first room again would not lead. */
  seat: { room: string; seat: number; code: string | null; eventCursor: number | null; resume?: string };
}

let tabStorage: Promise<Store | null> | undefined;

/** Holds a lock for the life of the page. False if another page has it. */
function hold(name: string): Promise<boolean> {
  return new Promise((resolve) => {
    const keep = () => new Promise<never>(() => resolve(true));
    navigator.locks.request(name, { signal: AbortSignal.timeout(RELOAD_MS) }, keep).catch(async () => {
      await navigator.locks
        .request(name, { ifAvailable: true }, (lock) => (lock ? keep() : resolve(false)))
        .catch(keep);
    });
  });
}

/** A duplicated tab starts with a copy of the original's storage, and must not take over its seat. */
async function claimSessionStorage(): Promise<Store> {
  if (!navigator.locks) return sessionStorage;
  const tab = sessionStorage.getItem(TAB_KEY);
  if (tab !== null && (await hold(tab))) return sessionStorage;
  for (const key of Object.keys(sessionStorage)) if (key.startsWith("tickroom:client:")) sessionStorage.removeItem(key);
  const fresh = `${TAB_KEY}:${crypto.randomUUID()}`;
  sessionStorage.setItem(TAB_KEY, fresh);
  await hold(fresh);
  return sessionStorage;
}

/** Storage that is blocked, full or corrupt only makes the tab forgetful. */
export class Memory {
  readonly #store: Store | null;
  readonly #keys: Record<keyof Remembered, string>;

  private constructor(store: Store | null, site: string, game: string) {
    this.#store = store;
    this.#keys = { guest: `tickroom:client:guest:${site}`, seat: `tickroom:client:seat:${site}:${game}` };
  }

  static async open(store: JoinOptions["storage"], urls: readonly string[], game: string): Promise<Memory> {
    const chosen = store === undefined ? await (tabStorage ??= claimSessionStorage().catch(() => null)) : store;
    return new Memory(chosen, urls.toSorted()[0], game);
  }

  get<Name extends keyof Remembered>(name: Name): Remembered[Name] | null {
    try {
      return JSON.parse(this.#store?.getItem(this.#keys[name]) ?? "null");
    } catch {
      return null;
    }
  }

  set<Name extends keyof Remembered>(name: Name, value: Remembered[Name] | null): void {
    try {
      if (value === null) this.#store?.removeItem(this.#keys[name]);
      else this.#store?.setItem(this.#keys[name], JSON.stringify(value));
    } catch {
      return;
    }
  }
}
