/**
 * The seats that components hold. React may run an effect, undo it and run it again, as StrictMode and Fast Refresh do.
 * It does all that in one go, so a seat is given up only if nobody holds it a microtask later.
 */

import { join, TickroomError } from "../client/index";
import { ownerOf } from "../client/tokens.js";
import type { AnyJoinOptions, Room, Waiting } from "../client/types.js";
import type { SeatOptions, SeatState } from "./types.js";

export interface Request {
  readonly url: string | readonly string[];
  readonly game: string;
  readonly options: AnyJoinOptions & SeatOptions;
}

export const IDLE: SeatState<never> = { room: null, status: "idle", error: null };
export const JOINING: SeatState<never> = { room: null, status: "joining", error: null };

const seats = new Map<string, Seat>();
const leaving = new Map<string, Promise<unknown>>(); // by game

/** The same for two requests that ask for one seat. A token may be renewed, and stays its owner's. */
export function keyOf({ url, game, options }: Request): string {
  const { token } = options;
  const owner = typeof token === "string" ? ownerOf(token) : typeof token;
  const asked = { ...options, token: undefined, storage: undefined, keepSeat: undefined, signal: undefined };
  return JSON.stringify([url, game, owner, asked], withKeysSorted);
}

function withKeysSorted(_: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)));
}

export function seatAt(key: string): Seat | undefined {
  return seats.get(key);
}

/** Holds a seat until the function that it returns is called. `request` gives the newest options for it. */
export function hold(key: string, request: () => Request, onChange: () => void): () => void {
  const seat = seats.get(key) ?? new Seat(request);
  seats.set(key, seat);
  seat.holders.set(onChange, request);
  seat.request = request;
  return () => {
    seat.holders.delete(onChange);
    seat.request = [...seat.holders.values()].at(-1) ?? request;
    queueMicrotask(() => {
      if (seat.holders.size === 0 && seats.get(key) === seat && seats.delete(key)) seat.giveUp();
    });
  };
}

class Seat {
  state: SeatState<Room> = JOINING;
  /** That of its newest holder, or of the last one to let go. */
  request: () => Request;
  readonly holders = new Map<() => void, () => Request>();
  #attempt: AbortController | null = null; // ends a wait in a queue
  #joined: Promise<Room | null>;

  constructor(request: () => Request) {
    this.request = request;
    this.#joined = this.#join();
  }

  retry(): void {
    if (this.state.status !== "failed" && this.state.status !== "closed") return;
    this.#set(JOINING);
    this.#joined = this.#join();
  }

  giveUp(): void {
    const { game, options } = this.request();
    this.#attempt?.abort();
    const gone = this.#joined.then((room) => (options.keepSeat ? room?.disconnect() : room?.leave()));
    const earlier = leaving.get(game);
    leaving.set(
      game,
      gone.then(() => earlier),
    );
  }

  /** It waits for this page's earlier seats to go. Or the room could return one of them, and then hear it leave. */
  async #join(): Promise<Room | null> {
    await Promise.resolve();
    if (this.holders.size > 0) await leaving.get(this.request().game);
    if (this.holders.size === 0) return null;
    const { url, game, options } = this.request();
    const attempt = (this.#attempt = new AbortController());
    const onWait = (waiting: Waiting) => this.#everyHoldersOptions().forEach((each) => each.onWait?.(waiting));
    try {
      for (const { signal } of this.#everyHoldersOptions()) {
        if (signal?.aborted) attempt.abort();
        signal?.addEventListener("abort", () => attempt.abort(), { signal: attempt.signal });
      }
      const room = await join(url, game, { ...options, onWait, signal: attempt.signal });
      const show = () => this.#set({ room, status: room.status, error: room.reason });
      room.on("status", show);
      show();
      return room;
    } catch (cause) {
      const error = cause instanceof TickroomError ? cause : new TickroomError("client_failed", String(cause));
      this.#set({ room: null, status: "failed", error });
      return null;
    } finally {
      attempt.abort(); // which takes its listeners off the holders' signals
    }
  }

  #everyHoldersOptions(): AnyJoinOptions[] {
    return Array.from(this.holders.values(), (request) => request().options);
  }

  #set(state: SeatState<Room>): void {
    this.state = state;
    for (const onChange of this.holders.keys()) onChange();
  }
}
