/** React hooks over the browser client. docs/reference/typed-clients.md shows them in use. */

import { useCallback, useEffect, useInsertionEffect, useMemo, useRef, useSyncExternalStore } from "react";
import type { LastArgument } from "../client/arguments.js";
import { same } from "../client/same.js";
import type { AnySeat, AnySeatOptionsOf, EventName, EventOf, GameTypes, JoinOptionsOf, RoomOf } from "../client/typed.js";
import type { AnyJoinOptions, GameEvent, Room } from "../client/types.js";
import { hold, IDLE, JOINING, keyOf, type Request, seatAt } from "./seats.js";
import type { Joined, SeatOptions } from "./types.js";

export type * from "./types.js";

type Url = string | readonly string[];
type Wanted<Options> = (Options & SeatOptions) | null;

/** What `useSnapshot` needs of a room, typed or not. */
interface Source<State> {
  readonly snapshot: State;
  on(name: "snapshot", listener: () => void): () => void;
}

/**
 * Holds a seat for as long as the component is mounted. It joins anew when the options ask for another seat, and not at
 * all while they are null. Components that give the same arguments share one seat.
 */
export function useJoin<G extends GameTypes = never>(
  url: Url,
  game: G["id"],
  ...options: LastArgument<Wanted<JoinOptionsOf<G>>>
): Joined<RoomOf<G>>;
export function useJoin<G extends GameTypes = never>(
  url: Url,
  game: G["id"],
  options: Wanted<AnySeatOptionsOf<G>>,
): Joined<RoomOf<AnySeat<G>>>;
export function useJoin(url: Url, game: string, options?: Wanted<AnyJoinOptions>): Joined;
export function useJoin(url: Url, game: string, options: object | null = {}): Joined<unknown> {
  const request: Request = { url, game, options: options ?? {} };
  const key = options && keyOf(request);
  // Each key has its own, so that a seat is given up as it was asked for, and not as the next one is.
  const newest = useMemo(() => ({ request }), [key]);
  useInsertionEffect(() => void (newest.request = request));
  const subscribe = useCallback(
    (onChange: () => void) => (key === null ? () => {} : hold(key, () => newest.request, onChange)),
    [key, newest],
  );
  const unjoined = key === null ? IDLE : JOINING;
  const read = () => (key !== null && seatAt(key)?.state) || unjoined;
  const state = useSyncExternalStore(subscribe, read, () => unjoined);
  return useMemo(() => ({ ...state, retry: () => void (key !== null && seatAt(key)?.retry()) }), [state, key]);
}

/**
 * Selects from the server's newest state. The component draws again only when the selection differs: arrays and plain
 * objects are compared by what they hold, so `select` may filter, map and build them. Without a room it is undefined.
 */
export function useSnapshot<State, Selection>(room: Source<State>, select: (snapshot: State) => Selection): Selection;
export function useSnapshot<State, Selection>(
  room: Source<State> | null,
  select: (snapshot: State) => Selection,
): Selection | undefined;
export function useSnapshot<State>(room: Source<State> | null, select: (snapshot: State) => unknown): unknown {
  const last = useRef<{ snapshot: State; select: unknown; selection: unknown }>(null);
  const subscribe = useCallback((onChange: () => void) => room?.on("snapshot", onChange) ?? (() => {}), [room]);

  function read(): unknown {
    if (!room) return undefined;
    const [{ snapshot }, before] = [room, last.current];
    if (before?.snapshot === snapshot && before.select === select) return before.selection;
    const selected = select(snapshot);
    const selection = before && same(selected, before.selection) ? before.selection : selected;
    last.current = { snapshot, select, selection };
    return selection;
  }

  return useSyncExternalStore(subscribe, read, read);
}

/** Hears the rules' events of one name, once each. The listener need not be the same function at every draw. */
export function useGameEvent<G extends GameTypes = never, Name extends EventName<G> = EventName<G>>(
  room: RoomOf<G> | null,
  name: Name,
  listener: (event: EventOf<G, Name>) => void,
): void;
export function useGameEvent(room: Untyped | null, name: string, listener: (event: GameEvent) => void): void;
export function useGameEvent(room: unknown, name: string, listener: (event: never) => void): void {
  const newest = useRef({ name, listener });
  useInsertionEffect(() => void (newest.current = { name, listener }));
  useEffect(() => {
    const hear = (event: GameEvent) => event.name === newest.current.name && newest.current.listener(event as never);
    return (room as Room | null)?.on("event", hear);
  }, [room]);
}

/** A room that takes any command. A typed one must not pass for it, or a misspelt event's name would. */
type Untyped = Room & { readonly command: (name: string) => unknown };
