import { TickroomError } from "./tickroom-error.js";

export { TickroomError };

export function badMessage(cause: string): TickroomError {
  return new TickroomError("bad_message", `A message cannot be read: ${cause}.`);
}

export function coded(error: unknown, code: string, context: string): TickroomError {
  if (error instanceof TickroomError) return error;
  return new TickroomError(code, `${context}: ${error instanceof Error ? error.message : String(error)}`);
}

/** Runs a game's callback. What it throws is reported as uncaught, and stops nothing of ours. */
export function guarded<Result>(callback: () => Result): Result | undefined {
  try {
    return callback();
  } catch (error) {
    (globalThis.reportError ?? console.error)(error);
    return undefined;
  }
}
