/** The public types of the browser client. docs/reference/clients.md shows them in use. */

import type { RoomWatch } from "./watch.js";

/** Metres, with Z up. */
export interface Vec3 {
  readonly x: number;
  readonly y: number;
  readonly z: number;
}

export interface Quat extends Vec3 {
  readonly w: number;
}

export interface Cell {
  readonly x: number;
  readonly y: number;
  readonly value: number;
}

/** A room's `Grid` field, with y up. It never changes: a snapshot in which a cell differs holds another. */
export interface Grid {
  readonly width: number;
  readonly height: number;
  /** The side of a cell, in metres. */
  readonly cell: number;
  /** The lowest corner of cell (0, 0). */
  readonly origin: Vec3;
  /** Undefined outside the grid, and where you have never been near enough to be told. */
  get(x: number, y: number): number | undefined;
  isSolid(x: number, y: number): boolean;
  cellAt(pos: { readonly x: number; readonly y: number }): { x: number; y: number };
  centre(x: number, y: number): Vec3;
  /** The cells that differ from those of the grid that you last drew. With none, every cell that you know. */
  changesSince(earlier?: Grid | null): Iterable<Cell>;
}

export type ValueType =
  | { readonly t: "float" | "int" | "bool" | "str" | "bytes" | "vec3" | "quat" | "ref" }
  | { readonly t: "grid"; readonly layer?: string }
  | { readonly t: "tuple"; readonly items: readonly ValueType[] }
  | { readonly t: "enum"; readonly name: string; readonly values: readonly string[] }
  | { readonly t: "optional" | "list"; readonly of: ValueType }
  | { readonly t: "dict"; readonly key: ValueType; readonly of: ValueType }
  | { readonly t: "record"; readonly name: string; readonly fields: readonly { name: string; type: ValueType }[] };

export interface FieldSchema {
  readonly name: string;
  readonly type: ValueType;
  readonly visible: "all" | "team" | "owner";
  readonly predicted: boolean;
  readonly grid: number | null;
}

/** An entity class's hint to the default viewer. */
export interface Look {
  readonly shape: "capsule" | "sphere" | "box" | "coin" | "none";
  readonly color: string | null;
  readonly size: readonly [number, number, number];
  readonly model: string | null;
}

export interface EntitySchema {
  readonly name: string;
  readonly player: boolean;
  readonly fields: readonly FieldSchema[];
  readonly collider: Readonly<Record<string, unknown>> | null;
  readonly look: Look | null;
}

export interface ControlSchema {
  readonly name: string;
  readonly type: "axis" | "angle" | "point" | "int" | "held" | "press";
  readonly min?: number | null;
  readonly max?: number | null;
}

export interface CommandSchema {
  readonly arguments: readonly { name: string; type: ValueType; required: boolean }[];
  readonly reply: ValueType | null;
  /** Present if spectators may send it. */
  readonly spectators?: true;
}

/** What a room kind declares, without its server-only fields. */
export interface Schema {
  readonly room: { readonly name: string; readonly fields: readonly FieldSchema[] };
  readonly entities: readonly EntitySchema[];
  readonly input: readonly ControlSchema[];
  readonly events: Readonly<Record<string, ValueType>>;
  readonly commands: Readonly<Record<string, CommandSchema>>;
}

export interface Level {
  readonly name: string;
  /** The glTF file to draw, as a path for `room.fileUrl`. */
  readonly model: string | null;
  /** Of a Tiled map: the file that the default viewer draws it from. */
  readonly tiles?: string;
  /** The collision data that prediction loads. */
  readonly image: string | null;
  /** The static shapes of game.toml. */
  readonly shapes: readonly Readonly<Record<string, unknown>>[];
}

/** What the room is running. It is replaced, and `"game"` is emitted, when the build, level or tunables change. */
export interface GameInfo {
  readonly id: string;
  readonly title: string;
  readonly build: string;
  readonly kind: string;
  /** 0 for a turn-based room. */
  readonly tickHz: number;
  /** How far back the server will look to judge a shot. */
  readonly rewindMs: number;
  readonly schema: Schema;
  readonly level: Level | null;
  /** The files of other levels that are fetched ahead, as paths for `room.fileUrl`. */
  readonly preload?: readonly string[];
  readonly kernel: { readonly wasm: string; readonly layout: string } | null;
  readonly tunables: Readonly<Record<string, number | boolean | string>>;
  /** The bindings of game.toml, by control name. */
  readonly controls: Readonly<Record<string, unknown>>;
  /** What the room's engine systems tell a viewer, by system. */
  readonly systems: Readonly<Record<string, unknown>>;
  /** The path of the game's view.js. */
  readonly view: string | null;
  /** Differs between two builds if any of their scripts or style sheets does. */
  readonly scripts: string;
  /** Every path that `room.fileUrl` can serve. */
  readonly files: readonly string[];
}

/** Declared fields by name. One that you may not see is absent. */
export type Fields = Readonly<Record<string, unknown>>;

export interface Entity extends Fields {
  readonly id: number;
  /** The name of its class in the rules. */
  readonly kind: string;
  readonly pos: Vec3;
  readonly vel: Vec3;
  /** Radians about Z; 0 faces +X. */
  readonly heading: number;
  readonly grounded: boolean;
  readonly team: string;
  readonly owner: number | null;
  /** Players only. A name is the player's own text: never put it in HTML. */
  readonly name?: string;
  readonly connected?: boolean;
  readonly bot?: boolean;
}

/** The room at one moment. It is deeply frozen, and an entity that did not change stays the same object. */
export interface Snapshot {
  /** Whole in the server's snapshots, and fractional in those of `room.draw()`. */
  readonly tick: number;
  readonly generation: number;
  readonly room: Fields;
  /** In order of id. */
  readonly entities: readonly Entity[];
  /** Your own entity, which is in `entities` too; null for a spectator. */
  readonly me: Entity | null;
  entity(id: number): Entity | undefined;
}

/** A snapshot to draw. `pos`, `heading` and `rotation` are blended; other fields are the later tick's. */
export interface Scene extends Snapshot {
  /** The server's snapshots on either side of this moment, for blending other fields. `share` runs from 0 to 1. */
  readonly blend: { readonly before: Snapshot; readonly after: Snapshot; readonly share: number };
}

export type InputValues = Readonly<Record<string, number | boolean | Vec3>>;

export interface GameEvent {
  /** Rises through the life of the room. */
  readonly seq: number;
  readonly tick: number;
  readonly name: string;
  readonly data: Fields;
  /** The number of your own input that caused it, or 0. */
  readonly cause: number;
  /** True if it confirmed a provisional effect, which is therefore on screen already. */
  readonly predicted: boolean;
}

/** A refusal or failure: `code` is stable, and `message` names the cause. */
export interface CodedError extends Error {
  readonly code: string;
}

/** `paused`: the room is moving or waits for its store, and the socket is open. `closed` is final. */
export type Status = "live" | "paused" | "reconnecting" | "closed";

export interface RoomEvents {
  /** The server's state changed. */
  snapshot: Snapshot;
  /** An event of the rules: in order, and once. */
  event: GameEvent;
  /** Some events were lost, because you were away for longer than the room remembers. */
  gap: undefined;
  /** The room went back in time, because its store lost writes or an operator restored a save. */
  reset: undefined;
  status: Status;
  game: GameInfo;
  /** You went through a portal: `id`, `seat`, `game` and `snapshot` are now the other room's. `game` follows. */
  transfer: undefined;
  /** Under `tickroom dev`: why the rules do not build, or null once they do again. */
  buildError: string | null;
  /** Something failed and the room goes on, such as loading the kernel that prediction needs. */
  warning: CodedError;
}

/** A collision layer: one of the built-in ones, or the bits of your own. */
export type Layer = "level" | "solid" | "hitbox" | "pickup" | "one_way" | number;

export interface RayOptions {
  /** All of them, by default. */
  readonly layers?: readonly Layer[];
  /** The ids of entities to pass through. Your own, by default. */
  readonly exclude?: readonly number[];
}

export interface PredictedHit {
  readonly point: Vec3;
  readonly normal: Vec3;
  readonly distance: number;
  /** Its id, or null for the level. */
  readonly entity: number | null;
  /** The name of an animated character's hitbox, or "". */
  readonly hitbox: string;
}

export interface PredictorContext {
  /** The world as it was last drawn, with your own body as predicted. Frozen. */
  readonly snapshot: Scene;
  /** The server's newest state, which the prediction started from. */
  readonly authoritative: Snapshot;
  /** As it is drawn, with the provisional values of pending effects. */
  readonly me: Entity;
  /** The same as the rules' `tick` will find it, after this input's move. A shot starts from here. */
  readonly moved: Entity;
  readonly input: InputValues;
  /** The number of this input, which comes back as an event's `cause`. */
  readonly seq: number;
  /** What the rules' `room.ticks` and `room.time` will read when they take this input. */
  readonly tick: number;
  readonly time: number;
  /** What the rules' `room.ray` will meet inside `room.as_seen_by`. Null for a miss, or with no kernel yet. */
  readonly ray: (origin: Vec3, direction: Vec3, distance: number, options?: RayOptions) => PredictedHit | null;
}

/** Shows one of your own actions before the server has answered. Each effect is confirmed or withdrawn, once. */
export interface AnyPredictor<Effect> {
  /** The event by which the server confirms the effect. Without one, it is withdrawn once its input is answered. */
  readonly event?: string;
  /** Called for each input, and at once on a press. Returns an effect, or undefined for none. */
  predict(context: PredictorContext, pending: readonly Effect[]): Effect | undefined;
  /** Your own fields as a pending effect leaves them, for `draw`. It runs again on each newer state of the server. */
  provisional?(me: Entity, effect: Effect): Fields;
  /** For effects that may land a few ticks off, such as a pickup. Without it, `cause` must be the very input. */
  matches?(effect: Effect, event: GameEvent): boolean;
  confirm?(effect: Effect, event: GameEvent): void;
  withdraw?(effect: Effect): void;
}

/** A predictor whose effects an event confirms. */
export interface Predictor<Effect> extends AnyPredictor<Effect> {
  readonly event: string;
}

export interface Stats {
  /** The round trip to the room, or null before the first answer. */
  readonly pingMs: number | null;
  /** Whether your body is predicted: the kind has a `move`, and its kernel has loaded. */
  readonly predicting: boolean;
  /** How often the server's body differed from the prediction, in any bit. */
  readonly corrections: number;
  /** Inputs that the server has not applied yet. */
  readonly pendingInputs: number;
  /** How far the others are drawn behind the newest snapshot. */
  readonly delayMs: number;
  readonly bytesReceived: number;
}

/** Your seat in a room. It outlives sockets, failovers and deploys, and follows you through portals. */
export interface Room {
  readonly id: string;
  readonly seat: number;
  readonly account: string;
  /** The token that you joined with, or the guest token that was made or renewed for you. */
  readonly token: string;
  /** The short code of a private room. */
  readonly code: string | null;
  readonly game: GameInfo;
  readonly status: Status;
  /** Why the room is paused, reconnecting or closed. */
  readonly reason: CodedError | null;
  /** The server's newest state. Reading it changes nothing. */
  readonly snapshot: Snapshot;
  /** What the rules' `room.time` reads now, in seconds. It does not depend on this device's clock. */
  readonly time: number;
  readonly stats: Stats;

  /** What to draw now: your body predicted, the others interpolated. Call it once per drawn frame. */
  draw(): Scene;
  /** Sets the named controls; the rest stay as they are. A press lasts one tick, however briefly it was set. */
  send(values: InputValues): void;
  /** Runs a command at most once. Resolves with its reply, or rejects with a `CodedError`. */
  command(name: string, args?: Fields): Promise<unknown>;
  /** Returns a function that stops listening. */
  on<Name extends keyof RoomEvents>(name: Name, listener: (value: RoomEvents[Name]) => void): () => void;
  /** Returns a function that removes the predictor and withdraws its effects. */
  predict<Effect>(predictor: AnyPredictor<Effect>): () => void;
  /** Starts following the state, to be told what is added, changed and removed. */
  watch(): RoomWatch;
  /** The address of one of `game.files`. */
  fileUrl(path: string): string;
  /** Gives up the seat for good. Merely closing the page keeps it for the game's grace period. */
  leave(): Promise<void>;
  /** Closes this handle and keeps the seat, as closing the page does. */
  disconnect(): void;
}

/** How a wait for a match stands. */
export interface Waiting {
  readonly state: "party" | "waiting" | "found" | "accepted" | "matched";
  readonly waited_s: number;
  /** The whole wait that is usual of late. */
  readonly estimate_s: number | null;
  /** Members of the party who have yet to ask. */
  readonly missing: readonly string[];
}

export interface AnyJoinOptions {
  /** A named room, found or created. With none of `room`, `id`, `code` and `private`, quick play picks one. */
  readonly room?: string;
  /** A room of the public list. */
  readonly id?: string;
  /** A private room's code. */
  readonly code?: string;
  /** Creates a private room. */
  readonly private?: boolean;
  readonly kind?: string;
  /** The game's join options. Every game accepts `name`. */
  readonly options?: Fields;
  readonly spectate?: boolean;
  /** Other accounts to hold seats for. */
  readonly party?: readonly string[];
  /** Waits in this queue for a match, however long that takes. */
  readonly queue?: string;
  /** Hears how the wait stands, every few seconds. */
  readonly onWait?: (waiting: Waiting) => void;
  /** Leaves the queue, and rejects the join with the signal's reason. */
  readonly signal?: AbortSignal;
  /** Your studio's JWT or a guest token, or a function that gives a fresh one. Without it, this tab is a guest. */
  readonly token?: string | (() => string | Promise<string>);
  /** The resume token of a seat that is already held, such as an operator's seat as a spectator. */
  readonly resume?: string;
  /** Where one guest and its seat are kept, or null for nowhere. By default the browser keeps a guest for each tab. */
  readonly storage?: Pick<Storage, "getItem" | "setItem" | "removeItem"> | null;
}

/** Options whose token, if they have one, is a string. */
export interface JoinOptions extends AnyJoinOptions {
  readonly token?: string;
}
