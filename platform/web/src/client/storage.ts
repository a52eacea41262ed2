/** JSON in web storage. Storage that is blocked, full or corrupt only makes the page forgetful. */

import type { AnyJoinOptions } from "./types.js";

export type Store = NonNullable<AnyJoinOptions["storage"]>;

export function browserStorage(area: "localStorage" | "sessionStorage"): Storage | null {
  try {
    return globalThis[area] ?? null;
  } catch {
    return null;
  }
}

export function load<Value>(store: Store | null, key: string): Value | null {
  try {
    return JSON.parse(store?.getItem(key) ?? "null");
  } catch {
    return null;
  }
}

/** Null removes the key. */
export function save(store: Store | null, key: string, value: unknown): void {
  try {
    if (value === null) store?.removeItem(key);
    else store?.setItem(key, JSON.stringify(value));
  } catch {
    return;
  }
}
