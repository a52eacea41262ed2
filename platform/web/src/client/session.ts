/** The protocol, free of sockets and clocks: links, acknowledgements, commands, and noticing a rewind. */

import { message, parseJson, type Payload, Reader, zigzag } from "./binary.js";
import { argumentsJson } from "./command-json.js";
import { badMessage, TickroomError } from "./errors.js";
import type { Packed } from "./inputs.js";
import { type Frame, Replica, REPLY, type WireEvent } from "./replica.js";
import type { Fields, GameInfo, ValueType } from "./types.js";
import { deepFreeze, fromReply } from "./values.js";

/** The versions of the protocol that it speaks, newest first. */
export const VERSIONS = [2, 1];
const [WELCOME, PONG, FRAME] = [1, 2, 128];
const [HELLO, INPUT, ACK, COMMAND, PING, LEAVE] = [1, 2, 3, 4, 5, 6];
const MAX_MESSAGE_BYTES = 16_384;
const MAX_PENDING_COMMANDS = 64;
const ACK_EVERY_FRAMES = 8;
const ACK_EVERY_BYTES = 65_536;
const PINGS_KEPT = 5;

interface Welcome {
  readonly version: number;
  readonly link: string;
  readonly generation: number;
  readonly activation: { readonly id: string; readonly seq: number; readonly tick: number; readonly event: number };
  readonly input_seq: number;
  readonly command_seq: number;
  readonly event: number;
  readonly discard: { readonly code: string; readonly message: string } | null;
  /** Of a turn-based room. */
  readonly clock?: { readonly now_ms: number; readonly runs: boolean };
  readonly game: Omit<GameInfo, "tickHz" | "rewindMs"> & { readonly tick_hz: number; readonly rewind_ms: number };
}

interface PendingCommand {
  readonly payload: Payload;
  readonly name: string;
  resolve(value: unknown): void;
  reject(error: TickroomError): void;
}

/** The start of a link. With `discards`, input that the room has not confirmed must not be sent again. */
export interface Greeting {
  readonly game: GameInfo;
  readonly inputSeq: number;
  readonly reset: boolean;
  readonly discards: boolean;
}

export type Received = { greeting: Greeting } | { frame: Frame; events: WireEvent[] } | null;

export class Session {
  /** The last event seen. Setting it before the first link continues the stream of an earlier page. */
  eventCursor: number | null = null;
  inputSeq = 0;
  bytesReceived = 0;
  readonly #transmit: (payload: Payload) => void;
  readonly #commands = new Map<number, PendingCommand>();
  #welcome: Welcome | null = null;
  #welcomedMs = 0;
  #replica: Replica | null = null;
  #shown = { tick: 0, seq: 0 };
  #commandSeq = 0;
  #frames = { read: 0, told: 0, untoldBytes: 0 };
  #ping = { number: 0, sentMs: 0 };
  #pings: number[] = [];
  #leaving = false;

  constructor(transmit: (payload: Payload) => void) {
    this.#transmit = transmit;
  }

  /** The least of the last few, since a busy page reads an answer late. */
  get pingMs(): number | null {
    return this.#pings.length ? Math.min(...this.#pings) : null;
  }

  /** A turn-based room's wall time in seconds, or null for a room that ticks. */
  timeAt(nowMs: number): number | null {
    const clock = this.#welcome?.clock;
    return clock ? (clock.now_ms + (clock.runs ? nowMs - this.#welcomedMs : 0)) / 1000 : null;
  }

  /** Holds everything back until the next socket's welcome. */
  disconnected(): void {
    this.#replica = null;
  }

  sendInput(seq: number, seen: number, packed: Packed): void {
    this.inputSeq = Math.max(this.inputSeq, seq);
    this.#send(message(INPUT, this.#tellFrames(), seq, seen, ...packed.map(zigzag)));
  }

  ping(nowMs: number): void {
    this.#ping = { number: this.#ping.number + 1, sentMs: nowMs };
    this.#send(message(PING, this.#ping.number));
  }

  leave(): void {
    this.#leaving = true;
    this.#send(message(LEAVE));
  }

  async command(name: string, args: Fields): Promise<unknown> {
    if (this.#commands.size >= MAX_PENDING_COMMANDS) {
      throw new TickroomError("too_many_commands", `${MAX_PENDING_COMMANDS} commands already await a reply.`);
    }
    const payload = message(COMMAND, this.#commandSeq + 1, name, argumentsJson(args));
    if (payload.length > MAX_MESSAGE_BYTES) {
      throw new TickroomError("message_too_large", `A command may be at most ${MAX_MESSAGE_BYTES} bytes.`);
    }
    return new Promise((resolve, reject) => {
      this.#commands.set(++this.#commandSeq, { payload, name, resolve, reject });
      this.#send(payload);
    });
  }

  failCommands(error: TickroomError, which: (seq: number) => boolean = () => true): void {
    for (const [seq, pending] of this.#commands) {
      if (which(seq) && this.#commands.delete(seq)) pending.reject(error);
    }
  }

  /** Throws `bad_message` if the message cannot be read. */
  receive(payload: Uint8Array, nowMs: number): Received {
    this.bytesReceived += payload.length;
    const reader = new Reader(payload);
    const kind = reader.byte();
    if (kind >= FRAME && this.#replica) return this.#onFrame(this.#replica.apply(payload), payload.length);
    if (kind === WELCOME) return { greeting: this.#onWelcome(parseJson(reader.text(reader.left)), nowMs) };
    if (kind !== PONG) throw badMessage(`a message of kind ${kind} was not expected`);
    if (reader.uint() === this.#ping.number)
      this.#pings = [nowMs - this.#ping.sentMs, ...this.#pings].slice(0, PINGS_KEPT);
    return null;
  }

  #send(payload: Payload): void {
    if (this.#replica) this.#transmit(payload);
  }

  #tellFrames(): number {
    this.#frames.untoldBytes = 0;
    return (this.#frames.told = this.#frames.read);
  }

  #onWelcome(welcome: Welcome, nowMs: number): Greeting {
    if (!VERSIONS.includes(welcome.version)) {
      throw new TickroomError("unsupported_protocol", `The room speaks version ${welcome.version} of the protocol.`);
    }
    const reset = this.#reconcile(welcome);
    this.#welcome = welcome;
    this.#welcomedMs = nowMs;
    this.#replica = new Replica(welcome.game.schema, welcome.generation, welcome.version);
    this.#frames = { read: 0, told: 0, untoldBytes: 0 };
    this.inputSeq = Math.max(this.inputSeq, welcome.input_seq);
    this.#commandSeq = Math.max(this.#commandSeq, welcome.command_seq);
    this.#send(message(HELLO, welcome.link, (this.eventCursor ??= welcome.event), this.inputSeq, this.#commandSeq));
    for (const [seq, { payload }] of this.#commands) if (seq > welcome.command_seq) this.#send(payload);
    if (this.#leaving) this.leave();
    const { tick_hz: tickHz, rewind_ms: rewindMs, ...rest } = welcome.game;
    const game = deepFreeze({ ...rest, tickHz, rewindMs });
    return { game, inputSeq: welcome.input_seq, reset, discards: reset || welcome.discard !== null };
  }

  /** Squares what was shown and asked for with where the new link starts. Returns whether the room has rewound. */
  #reconcile({ activation, discard, command_seq }: Welcome): boolean {
    const isNew = activation.id !== this.#welcome?.activation.id;
    if (isNew && (activation.seq < this.#shown.seq || activation.tick < this.#shown.tick)) {
      this.#shown = activation;
      this.eventCursor = Math.min(this.eventCursor ?? 0, activation.event);
      this.failCommands(new TickroomError("room_reset", "The room went back in time before it answered."));
      return true;
    }
    if (discard) this.failCommands(new TickroomError(discard.code, discard.message), (seq) => seq > command_seq);
    return false;
  }

  #onFrame(frame: Frame, size: number): Received {
    this.#shown = { tick: frame.snapshot.tick, seq: frame.seq };
    const frames = this.#frames;
    frames.untoldBytes += size;
    if (++frames.read - frames.told >= ACK_EVERY_FRAMES || frames.untoldBytes >= ACK_EVERY_BYTES) {
      this.#send(message(ACK, this.#tellFrames()));
    }
    if (!frame.events) return { frame, events: [] };
    const { cursor, commandSeq, list } = frame.events;
    this.eventCursor = cursor;
    for (const event of list) if (event.name === REPLY) this.#onReply(event.data);
    if (this.#commands.size) {
      const lost = new TickroomError("reply_lost", "The room no longer remembers its answer to the command.");
      this.failCommands(lost, (seq) => seq <= commandSeq);
    }
    return { frame, events: list.filter((event) => event.name !== REPLY) };
  }

  #onReply(data: Fields): void {
    const { seq, value, error } = data as { seq: number; value?: unknown; error?: { code: string; message: string } };
    const pending = this.#commands.get(seq);
    this.#commands.delete(seq);
    if (error) pending?.reject(new TickroomError(error.code, error.message));
    else pending?.resolve(fromReply(this.#replyType(pending.name), value));
  }

  /** By this link's build, not the one that was asked: a deploy drops the old build's replies if their types differ. */
  #replyType(name: string): ValueType | null {
    return this.#welcome?.game.schema.commands[name]?.reply ?? null;
  }
}
