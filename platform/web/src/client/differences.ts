/** Protocol 2's changes to floats, and to bytes that hold a list of numbers. Both are exact. */

import { type Reader, zigzag } from "./binary.js";
import { badMessage } from "./errors.js";

const IN_STEPS = 2;
const STEP = 1 / 4096;
const MISFIT = "a float's change does not fit what is held";
const scratch = new DataView(new ArrayBuffer(8));

/** `earlier` is what the floats were before their last change, if that was seen. */
export function readFloats(reader: Reader, earlier: readonly number[] | undefined, held: readonly number[]): number[] {
  const first = reader.byte();
  const goesOn = first & 15 & ~IN_STEPS;
  if (goesOn > (earlier ? 1 : 0)) throw badMessage(MISFIT);
  const guess = held.map((now, part) => (goesOn ? now + (now - earlier![part]) : now) + 0); // -0 + 0 is 0
  if (first & IN_STEPS) {
    if (first >> 4 > held.length) throw badMessage(MISFIT);
    return guess.map((each, part) => (part < first >> 4 ? each + signed(reader.uint()) * STEP : each));
  }
  const lengths = [first >> 4];
  while (lengths.length < held.length) {
    const byte = reader.byte();
    lengths.push(byte & 15, byte >> 4);
  }
  if (lengths.some((length) => length > 8)) throw badMessage(MISFIT);
  return guess.map((each, part) => {
    scratch.setFloat64(0, each, true);
    for (let at = 0; at < lengths[part]; at++) scratch.setUint8(at, scratch.getUint8(at) ^ reader.byte());
    return scratch.getFloat64(0, true);
  });
}

/** Exp-Golomb codes, highest bit first in little-endian 32-bit words. */
function numbersIn(bytes: Uint8Array): number[] {
  const bit = (at: number) => (bytes[(at >> 3) ^ 3] >> (7 - (at & 7))) & 1;
  const numbers = [];
  for (let at = 0, zeros = 0; at < 8 * bytes.length;) {
    if (!bit(at++)) {
      zeros++;
      continue;
    }
    let code = 1;
    for (; zeros > 0; zeros--) code = 2 * code + bit(at++);
    numbers.push(code - 1);
  }
  return numbers;
}

function asCodes(numbers: readonly number[]): Uint8Array {
  const codes = numbers.map((each) => (each + 1).toString(2));
  const bits = codes.map((code) => code.padStart(2 * code.length - 1, "0")).join("");
  const bytes = new Uint8Array(4 * Math.ceil(bits.length / 32));
  for (let at = 0; at < bits.length; at++) if (bits[at] === "1") bytes[(at >> 3) ^ 3] |= 128 >> (at & 7);
  return bytes;
}

const signed = (code: number) => (code % 2 ? -(code + 1) / 2 : code / 2);

export function readCodes(reader: Reader, held: Uint8Array): Uint8Array {
  const [isWhole, bytes] = [reader.byte() === 0, reader.bytes()];
  if (isWhole) return bytes;
  const [numbers, changes] = [numbersIn(held), numbersIn(bytes)];
  for (let pair = 0, at = -1; pair + 1 < changes.length; pair += 2) {
    at += changes[pair] + 1;
    if (at >= numbers.length) throw badMessage("a change names a number that is not there");
    numbers[at] = zigzag(signed(numbers[at]) + signed(changes[pair + 1] + 1));
  }
  return asCodes(numbers);
}
