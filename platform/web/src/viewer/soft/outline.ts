/** Reads the `outline` field of a rope or cloth. `tickroom/physics/soft/kernels/outline.py` defines the format. */

const STEPS_PER_M = 256;

export interface Outline {
  readonly cols: number;
  /** 1 for a rope. */
  readonly rows: number;
  readonly torn: readonly number[];
  /** x, y and z of each point. */
  readonly points: Float64Array;
}

class Codes {
  readonly #words: DataView;
  #at = 0;

  constructor(bytes: Uint8Array) {
    this.#words = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }

  /** Throws a RangeError at the end. */
  next(): number {
    let [zeros, code] = [0, 1];
    while (!this.#bit()) zeros++;
    while (zeros--) code = 2 * code + this.#bit();
    return code - 1;
  }

  signed(): number {
    const code = this.next();
    return code % 2 ? -(code + 1) / 2 : code / 2;
  }

  #bit(): number {
    const at = this.#at++;
    return (this.#words.getUint32((at >>> 5) * 4, true) >>> (31 - (at & 31))) & 1;
  }
}

const known = new WeakMap<Uint8Array, Outline>();

/** Null for what is not an outline, or not yet. Each is decoded once, however many frames show it. */
export function readOutline(field: unknown): Outline | null {
  if (!(field instanceof Uint8Array) || !field.length) return null;
  if (!known.has(field)) known.set(field, decode(new Codes(field)));
  return known.get(field)!;
}

function decode(codes: Codes): Outline {
  const [cols, rows] = [codes.next(), codes.next()];
  const torn = Array.from({ length: codes.next() }, () => codes.next());
  const steps = new Float64Array(3 * cols * rows);
  for (let at = 0; at < steps.length; at++) steps[at] = guess(steps, at, cols) + codes.signed();
  return { cols, rows, torn, points: steps.map((each) => each / STEPS_PER_M) };
}

function guess(steps: Float64Array, at: number, cols: number): number {
  const point = Math.floor(at / 3);
  const [col, row] = [point % cols, Math.floor(point / cols)];
  if (col && row) return steps[at - 3] + steps[at - 3 * cols] - steps[at - 3 * cols - 3];
  const stride = col ? 3 : 3 * cols;
  if (col + row < 2) return point ? steps[at - stride] : 0;
  return 2 * steps[at - stride] - steps[at - 2 * stride];
}
