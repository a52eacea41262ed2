/** The last few measurements of something that jitters. */
export class Samples {
  readonly #most: number;
  #values: number[] = [];

  constructor(most: number) {
    this.#most = Math.max(4, Math.round(most));
  }

  add(value: number): void {
    if (this.#values.push(value) > this.#most) this.#values.shift();
  }

  clear(): void {
    this.#values = [];
  }

  /** `low` and `high` are the quartiles: a stall delays many samples at once, and would drag a median along. */
  spread(): { least: number; low: number; high: number; most: number } | null {
    const sorted = this.#values.toSorted((a, b) => a - b);
    const [last, quarter] = [sorted.length - 1, sorted.length >> 2];
    if (last < 0) return null;
    return { least: sorted[0], low: sorted[quarter], high: sorted[last - quarter], most: sorted[last] };
  }
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}
