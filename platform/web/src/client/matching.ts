/**
 * Says which element of a collection was which before. `tickroom/client/matching.py` gives the same answers.
 *
 * A list's new element that equals an old one counts as the same element, perhaps moved. A different element in an old
 * one's place, after the same neighbour, counts as a change. A set's members are added and removed, and never changed.
 */

import { same } from "./same.js";

/** For each element, its index before, or undefined if it is new. */
export type Origins = (number | undefined)[];

const knownTexts = new WeakMap<object, string>();

/** The same for equal values. State never changes, so a long list that shifts is not written out again. */
export function textOf(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const text = knownTexts.get(value) ?? JSON.stringify(value);
  knownTexts.set(value, text);
  return text;
}

/** Elements with one identity are matched in order. */
export function matchByIdentity(before: readonly unknown[], after: readonly unknown[]): Origins {
  const places = new Map<unknown, number[]>();
  for (let index = before.length - 1; index >= 0; index--) {
    const known = places.get(before[index]);
    if (known) known.push(index);
    else places.set(before[index], [index]);
  }
  return after.map((identity) => places.get(identity)?.pop());
}

/**
 * For a list, whose elements have no identity. An element that is equal to an old one is that one. Failing that, it is
 * the changed form of the old one whose place it has taken, after the same neighbour.
 */
export function matchByValue(before: readonly unknown[], after: readonly unknown[]): Origins {
  const origins: Origins = after.map(() => undefined);
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  for (; head < shorter && same(before[head], after[head]); head++) origins[head] = head;
  for (; head + tail < shorter && same(before.at(-1 - tail), after.at(-1 - tail)); tail++) {
    origins[after.length - 1 - tail] = before.length - 1 - tail;
  }

  const free = new Set(range(head, before.length - tail));
  const middle = range(head, after.length - tail);
  const unmatched = () => middle.filter((index) => origins[index] === undefined);
  const claim = (index: number, origin: number) => free.delete(origin) && (origins[index] = origin);

  for (const index of middle) if (same(before[index], after[index])) claim(index, index);

  const [left, wanting] = [[...free], unmatched()];
  const texts = (values: readonly unknown[], indexes: number[]) => indexes.map((at) => textOf(values[at]));
  matchByIdentity(texts(before, left), texts(after, wanting)).forEach((found, at) => {
    if (found !== undefined) claim(wanting[at], left[found]);
  });

  for (const index of unmatched()) {
    const neighbour = index === 0 ? -1 : origins[index - 1];
    if (neighbour !== undefined) claim(index, neighbour + 1);
  }
  return origins;
}

function range(start: number, end: number): number[] {
  return Array.from({ length: end - start }, (_, offset) => start + offset);
}
