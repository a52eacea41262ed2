/**
 * Provisional effects: each is shown at once, and later either confirmed or withdrawn.
 *
 * Pending effects are applied in order, on top of the server's newest values. While a predictor or a listener runs,
 * time stands still: `draw()` returns the same scene, and `send()` takes effect afterwards. An exception in one is
 * reported as uncaught, and the client goes on.
 */

import { guarded } from "./errors.js";
import type { WireEvent } from "./replica.js";
import type { AnyPredictor, Entity, Fields, GameEvent, PredictorContext } from "./types.js";

const GRACE_INPUTS = 4; // for an effect that `matches`, which the server may reach a few ticks later than we did
const MAX_PENDING = 256;

interface Pending {
  seq: number;
  readonly effect: unknown;
}

export class Effects {
  readonly #pending = new Map<AnyPredictor<unknown>, Pending[]>();

  get wanted(): boolean {
    return this.#pending.size > 0;
  }

  get keepsValues(): boolean {
    return [...this.#pending.keys()].some((predictor) => predictor.provisional);
  }

  /**
   * The fields that pending effects change, each working on the result of those before it. `me` is the server's, after
   * input `ack`: it already shows what became of the inputs up to that, even if their events are still to come.
   */
  provisional(me: Entity, ack: number): Fields {
    const unanswered = [...this.#pending]
      .filter(([predictor]) => predictor.provisional)
      .flatMap(([predictor, pending]) => pending.map((each) => ({ predictor, ...each })))
      .filter(({ predictor, seq }) => seq > ack || predictor.matches)
      .sort((a, b) => a.seq - b.seq);
    const changed = {};
    for (const { predictor, effect } of unanswered) {
      const soFar = Object.freeze({ ...me, ...changed });
      guarded(() => Object.assign(changed, predictor.provisional?.(soFar, effect)));
    }
    return changed;
  }

  add(predictor: AnyPredictor<unknown>): void {
    if (!this.#pending.has(predictor)) this.#pending.set(predictor, []);
  }

  remove(predictor: AnyPredictor<unknown>): void {
    const pending = this.#pending.get(predictor) ?? [];
    this.#pending.delete(predictor);
    for (const { effect } of pending.splice(0)) guarded(() => predictor.withdraw?.(effect));
  }

  /** An input may be offered several times while it is amended, and gives each predictor one effect at most. */
  predict(context: PredictorContext): void {
    for (const [predictor, pending] of this.#pending) {
      if (pending.at(-1)?.seq === context.seq || pending.length >= MAX_PENDING) continue;
      const effect = guarded(() => predictor.predict(context, Object.freeze(pending.map((each) => each.effect))));
      if (effect !== undefined) pending.push({ seq: context.seq, effect });
    }
  }

  postpone(seq: number): void {
    for (const pending of this.#pending.values()) for (const each of pending) if (each.seq === seq) each.seq++;
  }

  /** The event as listeners get it, after it has confirmed what it can. */
  confirm(arrived: WireEvent): GameEvent {
    const unconfirmed = Object.freeze({ ...arrived, predicted: false });
    let event: GameEvent = unconfirmed;
    for (const [predictor, pending] of this.#pending) {
      if (predictor.event !== event.name || event.cause === 0) continue;
      const index = pending.findIndex(({ seq, effect }) =>
        predictor.matches ? guarded(() => predictor.matches?.(effect, unconfirmed)) : seq === event.cause,
      );
      if (index < 0) continue;
      const [{ effect }] = pending.splice(index, 1);
      event = Object.freeze({ ...arrived, predicted: true });
      guarded(() => predictor.confirm?.(effect, event));
    }
    return event;
  }

  /** Withdraws the effects of inputs up to `seq`, all of whose events have arrived. */
  withdrawThrough(seq: number): void {
    for (const [predictor, pending] of this.#pending) {
      const last = predictor.matches ? seq - GRACE_INPUTS : seq;
      while (pending.length && pending[0].seq <= last) {
        const [{ effect }] = pending.splice(0, 1);
        guarded(() => predictor.withdraw?.(effect));
      }
    }
  }
}
