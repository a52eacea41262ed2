import { button } from "../pages/dom.js";

/** Walks a route's pages by cursor, and back. */
export class Pager {
  readonly #cursors: string[] = [];
  #next: string | null = null;
  readonly #back = button("", "Previous", () => this.#turn(() => this.#cursors.pop()));
  readonly #forward = button("", "Next", () => this.#turn(() => this.#next && this.#cursors.push(this.#next)));
  readonly buttons = [this.#back, this.#forward];

  constructor() {
    this.found(null);
  }

  get cursor(): string {
    return this.#cursors.at(-1) ?? "";
  }

  found(next: string | null): void {
    this.#next = next;
    this.#back.hidden = this.#cursors.length === 0;
    this.#forward.hidden = next === null;
  }

  reset(): void {
    this.#turn(() => this.#cursors.splice(0));
  }

  #turn(change: () => unknown): void {
    change();
    this.found(null);
    dispatchEvent(new Event("stale"));
  }
}
