/** A command's arguments as they travel. */

import { orderedEntries } from "./dicts.js";
import { TickroomError } from "./errors.js";
import type { Fields } from "./types.js";

const MAX_NESTING = 16;
const LONE_SURROGATE = /\p{Surrogate}/gu;

/**
 * Refuses here what the room would close the socket over, and what JSON would quietly turn into null.
 * It writes each dict itself, since `JSON.stringify` would put keys that look like integers first.
 */
export function argumentsJson(args: Fields): string {
  function refuse(cause: string): never {
    throw new TickroomError("invalid_arguments", `A command's arguments cannot be sent: ${cause}.`);
  }
  /** Undefined for what JSON leaves out, such as `undefined` itself. */
  function write(value: unknown, depth: number): string | undefined {
    if (typeof value === "bigint" || (typeof value === "number" && !(Math.abs(value) < 2 ** 63))) {
      refuse(`${value} is not a finite number below 2**63`);
    }
    if (typeof value === "string") return JSON.stringify(value.replace(LONE_SURROGATE, "\ufffd")); // cut in mid-emoji
    if (typeof value !== "object" || value === null) return JSON.stringify(value);
    if (value instanceof Uint8Array) return `"${btoa(Array.from(value, (byte) => String.fromCharCode(byte)).join(""))}"`;
    if (depth === MAX_NESTING) refuse(`they nest more than ${MAX_NESTING} deep`);
    if (Array.isArray(value) || value instanceof Set) {
      return `[${Array.from(value, (each) => write(each, depth + 1) ?? "null")}]`;
    }
    const members = (value instanceof Map ? [...value] : orderedEntries(value as Fields)).flatMap(([key, each]) => {
      if (typeof key !== "string") write(key, 0); // which refuses a number that cannot be sent
      const text = write(each, depth + 1);
      return text ? `${write(String(key), 0)}:${text}` : [];
    });
    return `{${members}}`;
  }
  if (typeof args !== "object" || args === null || Array.isArray(args)) refuse("they are not an object");
  return write(args, 0)!;
}
