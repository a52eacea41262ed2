import { clamp } from "./samples.js";
import type { GameInfo } from "./types.js";

const FIXED_TICKS = 2.7; // one to interpolate, one until a press is sent, and the margin with which it arrives
const FIXED_MS = 70; // the age of the frame that was on screen, on a page that is busy
const LEAST_MS = 40;
const MOST_MS = 160; // a longer stall is better suffered once than paid for with every input
const INPUT_SHARE = 0.6; // a late input costs a correction, and a late snapshot only a stutter

/**
 * How much buffering may be added against jitter, on the way up and on the way down. Both lengthen the time from what
 * a player saw to the tick that judges their shot, so together they stay within what the room will rewind.
 */
export function jitterAllowance(
  { tickHz, rewindMs }: GameInfo,
  pingMs: number | null,
): { upMs: number; downMs: number } {
  const spareMs = clamp(rewindMs - (pingMs ?? 0) - (FIXED_TICKS * 1000) / tickHz - FIXED_MS, LEAST_MS, MOST_MS);
  return { upMs: spareMs * INPUT_SHARE, downMs: spareMs * (1 - INPUT_SHARE) };
}
