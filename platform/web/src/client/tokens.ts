/** Players' tokens, as far as a client can read them. */

import { coded, TickroomError } from "./errors.js";
import type { AnyJoinOptions } from "./types.js";

/** Text that is the same for all of one account's tokens, expired or not. Undefined for what is no JWT. */
export function ownerOf(token: string): string | undefined {
  try {
    const { iss, sub } = JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
    return JSON.stringify([iss, sub]);
  } catch {
    return undefined;
  }
}

/** A function that fails, or gives no token, must not turn a signed-in player into a guest. */
export async function currentToken(source: NonNullable<AnyJoinOptions["token"]>): Promise<string | TickroomError> {
  if (typeof source === "string") return source;
  try {
    const token = await source();
    if (typeof token === "string" && token) return token;
    return new TickroomError("token_failed", "The `token` function gave no token.");
  } catch (error) {
    return coded(error, "token_failed", "The `token` function failed");
  }
}
