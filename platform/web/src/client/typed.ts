/**
 * The client's types, narrowed to one game. `G` is the type `Game` that `tickroom types` writes.
 *
 * Each is its untyped twin of types.ts with some members replaced, so there is nothing here at run time.
 */

import type { LastArgument } from "./arguments.js";
import type {
  AnyJoinOptions,
  AnyPredictor,
  GameEvent,
  GameInfo,
  PredictorContext,
  Room,
  RoomEvents,
  Scene,
  Snapshot,
} from "./types.js";
import type { Watch } from "./watch.js";

export interface KindTypes {
  readonly room: object;
  readonly entity: { readonly id: number; readonly kind: string };
  readonly me: { readonly id: number; readonly kind: string } | null;
  readonly input: object;
  readonly options: object;
  readonly commands: object;
  readonly spectatorCommands: object;
  readonly events: object;
}

export interface GameTypes {
  readonly id: string;
  readonly tunables: object;
  readonly kinds: { readonly [name: string]: KindTypes };
}

export type KindName<G extends GameTypes> = keyof G["kinds"] & string;

/** The game as if it had only these room kinds, for a page that never meets the others. */
export type Only<G extends GameTypes, Kind extends KindName<G>> = {
  readonly id: G["id"];
  readonly tunables: G["tunables"];
  readonly kinds: { readonly [Name in Kind]: G["kinds"][Name] };
};

/** The game from a seat that may be a spectator's: `me` may be null, and the spectators' commands are there too. */
export type AnySeat<G extends GameTypes> = {
  readonly id: G["id"];
  readonly tunables: G["tunables"];
  readonly kinds: { readonly [Name in KindName<G>]: AnySeatOfKind<G["kinds"][Name]> };
};

type AnySeatOfKind<Kind extends KindTypes> = {
  readonly room: Kind["room"];
  readonly entity: Kind["entity"];
  readonly me: Kind["me"] | null;
  readonly input: Kind["input"];
  readonly options: Kind["options"];
  readonly commands: Kind["commands"] | Kind["spectatorCommands"];
  readonly spectatorCommands: Kind["spectatorCommands"];
  readonly events: Kind["events"];
};

/** One part of every room kind, as a union. */
type Part<G extends GameTypes, Name extends keyof KindTypes> = G["kinds"][KindName<G>][Name];
type NameIn<Union> = Union extends unknown ? keyof Union & string : never;
type ValueIn<Union, Name> = Union extends unknown ? Union[Name & keyof Union] : never;
type Player<G extends GameTypes> = NonNullable<Part<G, "me">>;

export type EntityName<G extends GameTypes> = Part<G, "entity">["kind"];
export type EventName<G extends GameTypes> = NameIn<Part<G, "events">>;
export type CommandName<G extends GameTypes> = NameIn<Part<G, "commands">>;

/** Any of the game's entities, told apart by `kind`, or those of the named classes. */
export type EntityOf<G extends GameTypes, Name extends EntityName<G> = EntityName<G>> = Extract<
  Part<G, "entity">,
  { readonly kind: Name }
>;

/** Any of the game's events, told apart by `name`, or the named ones. */
export type EventOf<G extends GameTypes, Name extends EventName<G> = EventName<G>> = Name extends unknown
  ? Omit<GameEvent, "name" | "data"> & { readonly name: Name; readonly data: ValueIn<Part<G, "events">, Name> }
  : never;

export type ArgumentsOf<G extends GameTypes, Name> = ValueIn<ValueIn<Part<G, "commands">, Name>, "arguments">;
export type ReplyOf<G extends GameTypes, Name> = ValueIn<ValueIn<Part<G, "commands">, Name>, "reply">;

export interface SnapshotOf<G extends GameTypes> extends Omit<Snapshot, "room" | "entities" | "me" | "entity"> {
  readonly room: Part<G, "room">;
  /** In order of id. */
  readonly entities: readonly Part<G, "entity">[];
  /** Your own entity, which is in `entities` too. */
  readonly me: Part<G, "me">;
  entity(id: number): Part<G, "entity"> | undefined;
}

export interface SceneOf<G extends GameTypes> extends SnapshotOf<G>, Omit<Scene, keyof Snapshot | "blend"> {
  readonly blend: { readonly before: SnapshotOf<G>; readonly after: SnapshotOf<G>; readonly share: number };
}

export interface GameInfoOf<G extends GameTypes> extends Omit<GameInfo, "id" | "kind" | "tunables"> {
  readonly id: G["id"];
  readonly kind: KindName<G>;
  readonly tunables: G["tunables"];
}

export interface RoomEventsOf<G extends GameTypes> extends Omit<RoomEvents, "snapshot" | "event" | "game"> {
  snapshot: SnapshotOf<G>;
  event: EventOf<G>;
  game: GameInfoOf<G>;
}

export interface PredictorContextOf<G extends GameTypes> extends Omit<
  PredictorContext,
  "snapshot" | "authoritative" | "me" | "moved" | "input"
> {
  readonly snapshot: SceneOf<G>;
  readonly authoritative: SnapshotOf<G>;
  readonly me: Player<G>;
  readonly moved: Player<G>;
  readonly input: Part<G, "input">;
}

/** TypeScript lets a callback return more members than are asked for, so a misspelt one must be refused by name. */
type OnlyFieldsOf<Whole, Given> = Given &
  Partial<Whole> & { readonly [Name in Exclude<NameIn<Given>, NameIn<Whole>>]?: never };

export interface PredictorOf<
  G extends GameTypes,
  Effect,
  Name extends EventName<G> = EventName<G>,
  Changed = unknown,
> extends Omit<AnyPredictor<Effect>, "event" | "predict" | "provisional" | "matches" | "confirm"> {
  readonly event?: Name;
  predict(context: PredictorContextOf<G>, pending: readonly Effect[]): Effect | undefined;
  provisional?(me: Player<G>, effect: Effect): OnlyFieldsOf<Player<G>, Changed>;
  matches?(effect: Effect, event: EventOf<G, Name>): boolean;
  confirm?(effect: Effect, event: EventOf<G, Name>): void;
}

export interface RoomWatchOf<G extends GameTypes> {
  readonly room: Watch<Part<G, "room">>;
  readonly me: Watch<Part<G, "me">>;
  entities<Name extends EntityName<G> = EntityName<G>>(...kinds: readonly Name[]): Watch<readonly EntityOf<G, Name>[]>;
  stop(): void;
}

export interface RoomOf<G extends GameTypes> extends Omit<
  Room,
  "game" | "snapshot" | "draw" | "send" | "command" | "on" | "predict" | "watch"
> {
  readonly game: GameInfoOf<G>;
  /** The server's newest state. */
  readonly snapshot: SnapshotOf<G>;
  /** What to draw now: your body predicted, the others interpolated. Call it once per drawn frame. */
  draw(): SceneOf<G>;
  /** Sets the named controls; the rest stay as they are. A press lasts one tick. */
  send(values: Partial<Part<G, "input">>): void;
  /** Runs a command at most once. Resolves with its reply, or rejects with a `CodedError`. */
  command<Name extends CommandName<G>>(
    name: Name,
    ...args: LastArgument<ArgumentsOf<G, Name>>
  ): Promise<ReplyOf<G, Name>>;
  /** Returns a function that stops listening. */
  on<Name extends keyof RoomEvents>(name: Name, listener: (value: RoomEventsOf<G>[Name]) => void): () => void;
  /** Returns a function that removes the predictor and withdraws its effects. */
  predict<Effect, Name extends EventName<G> = EventName<G>, Changed = unknown>(
    predictor: PredictorOf<G, Effect, Name, Changed>,
  ): () => void;
  /** Starts following the state, to be told what is added, changed and removed. */
  watch(): RoomWatchOf<G>;
}

type CommonOptions = Omit<AnyJoinOptions, "kind" | "options" | "spectate" | "resume">;
type OptionsOfKind<Options> =
  Record<never, never> extends Options ? { readonly options?: Options } : { readonly options: Options };

/** A player's. `options` is required if any of the kind's join options is. */
export type JoinOptionsOf<G extends GameTypes> = {
  [Name in KindName<G>]: CommonOptions & {
    readonly kind?: Name;
    readonly spectate?: false;
  } & OptionsOfKind<G["kinds"][Name]["options"]>;
}[KindName<G>];

/** For a seat that may turn out to be a spectator's. */
export type AnySeatOptionsOf<G extends GameTypes> = CommonOptions & {
  readonly kind?: KindName<G>;
  readonly options?: Partial<Part<G, "options">>;
} & ({ readonly spectate: boolean } | { readonly resume: string });
