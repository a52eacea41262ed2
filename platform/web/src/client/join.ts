import type { LastArgument } from "./arguments.js";
import { TickroomError } from "./errors.js";
import { Gateways, type Grant, mayPass, ownCode, RequestError } from "./gateways.js";
import { Guests } from "./guests.js";
import { type KeptSeat, Memory } from "./memory.js";
import { type Admission, JoinedRoom, type Overhear } from "./room.js";
import { currentToken, ownerOf } from "./tokens.js";
import type { AnySeat, AnySeatOptionsOf, GameTypes, JoinOptionsOf, RoomOf } from "./typed.js";
import type { AnyJoinOptions, Room } from "./types.js";

const JOIN_MS = 30_000;
const MISHAPS = ["connection_lost", "bad_response", "seat_gone"]; // the next attempt may well work, so it comes soon
const MISHAP_ATTEMPTS = 3;
const MISHAP_WAIT_MS = 100;

type Url = string | readonly string[];

/** What Tickroom's own play page passes. It is no part of the public surface. */
export interface PageJoinOptions extends AnyJoinOptions {
  /** Hears that a gateway has asked for a wait, after which the join is tried again. */
  readonly onPutOff?: () => void;
  readonly overhear?: Overhear;
}

/** Takes a player's seat in the game whose types `tickroom types` wrote: `join<Game>(...)`. */
export function join<G extends GameTypes = never>(
  url: Url,
  game: G["id"],
  ...options: LastArgument<JoinOptionsOf<G>>
): Promise<RoomOf<G>>;
/** Takes a seat that may be a spectator's, in the game whose types `tickroom types` wrote. */
export function join<G extends GameTypes = never>(
  url: Url,
  game: G["id"],
  options: AnySeatOptionsOf<G>,
): Promise<RoomOf<AnySeat<G>>>;
/**
 * Takes a seat, and resolves once the room's state has arrived. `url` is a gateway, or several to choose from.
 * After a reload, the same call returns to the same seat. Rejects with a `TickroomError`.
 */
export function join(url: Url, game: string, options?: AnyJoinOptions): Promise<Room>;
export async function join(url: Url, game: string, given: object = {}): Promise<unknown> {
  if (typeof WebSocket === "undefined") {
    throw new TickroomError("no_websocket", "There is no WebSocket. Use Node 22, or --experimental-websocket in 20.");
  }
  // Outside a page there is no tab to remember a guest for, though newer versions of Node have web storage.
  const { storage = typeof document === "undefined" ? null : undefined, onPutOff, ...options }: PageJoinOptions = given;
  const urls = typeof url === "string" ? [url] : url;
  const joining = new Joining(urls, game, { ...options, storage });
  const deadlineMs = performance.now() + JOIN_MS;
  for (let mishaps = 0; ; ) {
    try {
      return await joining.attempt();
    } catch (error) {
      const isMishap = MISHAPS.includes(ownCode(error) ?? "") && ++mishaps < MISHAP_ATTEMPTS;
      const waitMs = retryAfterMs(error) ?? (isMishap ? MISHAP_WAIT_MS : null);
      if (waitMs === null || performance.now() + waitMs > deadlineMs) throw error;
      if (!isMishap) onPutOff?.();
      await new Promise((resolve) => setTimeout(resolve, waitMs));
    }
  }
}

function retryAfterMs(error: unknown): number | null {
  if (!(error instanceof RequestError) || error.retryAfterMs === null || error.code === "build_failed") return null;
  return error.retryAfterMs * (1 + Math.random() / 4);
}

class Joining {
  readonly #urls: readonly string[];
  readonly #game: string;
  readonly #options: PageJoinOptions;
  readonly #gateways: Gateways;
  readonly #memory: Memory;
  readonly #earlier: KeptSeat | null; // what this tab had before it was reloaded

  constructor(urls: readonly string[], game: string, options: PageJoinOptions) {
    [this.#urls, this.#game, this.#options] = [urls, game, options];
    this.#gateways = new Gateways(urls);
    this.#memory = new Memory(options.storage, urls, game);
    const kept = this.#memory.get("seat");
    this.#earlier = wasReloaded() && kept?.page !== performance.timeOrigin ? kept : null;
  }

  async attempt(): Promise<Room> {
    const { resume, token: source = null } = this.#options;
    if (resume) return this.#enter({ grant: await this.#gateways.resume(resume), token: "", wish: "resume" });
    if (source === null) return this.#asGuest();
    const token = await currentToken(source);
    const room = await this.#resume(typeof token === "string" ? token : null);
    if (room) return room;
    if (typeof token !== "string") throw token;
    return this.#play(token);
  }

  async #asGuest(): Promise<Room> {
    const guests = new Guests(this.#memory, this.#urls, this.#game, this.#options);
    const keep = (token: string) => guests.keep(token);
    for await (const token of guests.available()) {
      try {
        return (await this.#resume(token, keep)) ?? (await this.#play(token, keep));
      } catch (error) {
        if (!(error instanceof RequestError && guests.passOver(token, ownCode(error) ?? ""))) throw error;
      }
    }
    const token = await this.#gateways.newGuest();
    await guests.add(token);
    return this.#play(token, keep);
  }

  /**
   * The seat from before a reload, if it is still there. Its own token opens it, so the player's may have expired, or
   * be null because none can be had. That only shows whether somebody else has signed in since.
   */
  async #resume(token: string | null, keep?: Admission["keep"]): Promise<Room | null> {
    const { resume, owner, wish, code = null } = this.#earlier ?? {};
    const isWanted = wish === undefined || wish === wishOf(this.#options) || (code && code === this.#options.code);
    if (!resume || !isWanted || (token !== null && !this.#mayOwnEarlier(token))) return null;
    try {
      const grant = await this.#gateways.resume(resume, token ?? "");
      if (grant.token) keep?.(grant.token);
      if (owner === undefined && (await this.#gateways.accountOf(token ?? "")) !== grant.account) return null;
      const origin = { owner: owner ?? ownerOf(token ?? ""), wish: wish && wishOf(this.#options) };
      return await this.#enter({ grant: { ...grant, code }, token: grant.token ?? token ?? "", keep, ...origin });
    } catch (error) {
      if (mayPass(error)) throw error;
      return null;
    }
  }

  /** Release 0.1.0 kept no owner. */
  #mayOwnEarlier(token: string): boolean {
    return [undefined, ownerOf(token)].includes(this.#earlier?.owner);
  }

  async #play(token: string, keep?: Admission["keep"]): Promise<Room> {
    const enter = (grant: Grant) => {
      const renewed = grant.token ?? token;
      keep?.(renewed);
      return this.#enter({ grant, token: renewed, keep, owner: ownerOf(token), wish: wishOf(this.#options) });
    };
    if (this.#options.queue) {
      const { seatFromQueue } = await import("../ranking/queue.js");
      return seatFromQueue(this.#gateways, this.#game, token, this.#options, enter);
    }
    const { room, id, code, kind, options, spectate, party, private: isPrivate } = this.#options;
    const body = { room, id, code, kind, options, spectate, party, private: isPrivate };
    return enter((await this.#returnToPrivateRoom(token)) ?? (await this.#gateways.join(this.#game, body, token)));
  }

  /** The gateway finds an account's seat in any other room, but asking for a private one again would make a second. */
  async #returnToPrivateRoom(token: string): Promise<Grant | null> {
    const code = this.#earlier?.code;
    if (!code || !this.#options.private || !this.#mayOwnEarlier(token)) return null;
    try {
      return await this.#gateways.join(this.#game, { code, options: this.#options.options }, token);
    } catch (error) {
      if (mayPass(error)) throw error;
      return null;
    }
  }

  async #enter(admission: Admission): Promise<Room> {
    const room = new JoinedRoom(this.#gateways, admission, this.#memory, this.#options.overhear);
    const timeout = new TickroomError("join_timeout", `The room sent nothing for ${JOIN_MS / 1000} seconds.`);
    const timer = setTimeout(() => room.abandon(timeout), JOIN_MS);
    await room.seated.finally(() => clearTimeout(timer));
    return room;
  }
}

/** Text that differs between two requests if they could lead to different seats. */
function wishOf({ room, id, code, kind, queue, options, spectate, private: isPrivate }: AnyJoinOptions): string {
  const filters = room || id || code || isPrivate ? {} : { ...options, name: undefined };
  return JSON.stringify([room, id, code, queue ? [queue] : kind, Boolean(spectate), Boolean(isPrivate), filters]);
}

/** A tab that the browser has put away and brought back counts too. */
function wasReloaded(): boolean {
  const [navigation] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  return navigation?.type === "reload" || navigation?.type === "back_forward";
}
