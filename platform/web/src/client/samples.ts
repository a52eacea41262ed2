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

  spread(): { least: number; median: number; most: number } | null {
    const sorted = this.#values.toSorted((a, b) => a - b);
    return sorted.length
      ? { least: sorted[0], median: sorted[sorted.length >> 1], most: sorted[sorted.length - 1] }
      : null;
  }
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}
