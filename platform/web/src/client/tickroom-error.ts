/** Alone in its module, because other bundles take this module from client.js, which exports only the class. */

import type { CodedError } from "./types.js";

/** A refusal or failure: `code` is stable, and `message` names the cause. */
export class TickroomError extends Error implements CodedError {
  override readonly name = "TickroomError";
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}
