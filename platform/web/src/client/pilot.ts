/**
 * Turns controls into numbered inputs, and inputs into the body that is drawn.
 *
 * The tick in progress is drawn with the controls as they are now, and its input is sent only when it ends. That is how
 * a key moves the body on the next frame, though the room ticks far less often than the screen is drawn.
 *
 * Letting go takes effect when the tick ends, so a tap is never lost. A page that takes over a second to draw a frame
 * sends one input for that frame. One that has read nothing for two seconds is frozen: its input is dropped until it
 * has caught up.
 */

import type { Engine } from "../engine/index.js";
import { jitterAllowance } from "./allowance.js";
import { Fade } from "./fade.js";
import { Foresight } from "./foresight.js";
import { InputCodec, type Packed, samePacked } from "./inputs.js";
import { Pacer } from "./pacer.js";
import { teleported } from "./poses.js";
import { type Moment, Prediction, type SentInput } from "./prediction.js";
import type { Frame } from "./replica.js";
import { carried, type Hold } from "./riding.js";
import type { Greeting, Session } from "./session.js";
import type { Pushing } from "./sliding.js";
import type { Entity, GameInfo, InputValues, Scene, Snapshot } from "./types.js";

const SILENCE_MS = 1000; // after this long without a frame, running on would only end in a long way back
const TURN_INPUT_MS = 50;
const MAX_STAND_INS_MS = 500; // as long as the room repeats an input
const FROZEN_MS = 2000; // the room takes no input from a page that has read nothing for longer
const LEAST_REPLAYED = 32; // at any tick rate, the room lets a page be so many frames behind

/** An input as predictors are offered it. */
export interface Offer {
  readonly seq: number;
  readonly values: InputValues;
  /** The moment that it says was on screen, in 1/256 ticks. */
  readonly seen: number;
  /** The room's tick that will take it. */
  readonly tick: number;
  /** Your body after that tick's move, or null if it is not predicted. */
  moved(): Entity | null;
  /** The shared bodies then. */
  shared(): readonly Entity[];
}

export interface PilotHost {
  /** The moment that is on screen, in 1/256 ticks. */
  seen(): number;
  /** An input has been pressed or sent. */
  onInput(offer: Offer): void;
  /** What was to go out as this input will go out as the next. */
  onPostponed(seq: number): void;
}

export class Pilot {
  corrections = 0;
  readonly #session: Session;
  readonly #host: PilotHost;
  readonly #fade = new Fade();
  readonly #foresight = new Foresight();
  #game: GameInfo | null = null;
  #codec = new InputCodec([]);
  #engine: Engine | null = null;
  #frame: Frame | null = null;
  #ticksAhead = 0; // of an input's number
  #heardMs = 0;
  #pacer: Pacer | null = null;
  #prediction: Prediction | null = null;
  #pending: SentInput[] = [];
  #held: Packed = []; // the controls as they are
  #current: Packed = []; // the input of the tick in progress
  #lastSent: Packed = [];
  #pressSeen: number | null = null;
  #standIns = 0;
  #turnDueMs = 0;
  #turnsPaused = false;
  #scene: Snapshot | null = null; // as last drawn
  #hold: Hold | null = null; // the rigid body in it that you are drawn relative to

  constructor(session: Session, host: PilotHost) {
    this.#session = session;
    this.#host = host;
  }

  get predicting(): boolean {
    return this.#prediction !== null;
  }

  get pendingInputs(): number {
    return this.#pending.length;
  }

  /** When `advance` next has an input to send. */
  get dueMs(): number | null {
    if (this.#game?.tickHz) return this.#pacer?.dueMs ?? null;
    if (this.#turnsPaused || !this.#frame?.snapshot.me) return null;
    return samePacked(this.#current, this.#lastSent) ? null : this.#turnDueMs;
  }

  /** A new link. Of the inputs that it does not confirm, only recent presses are worth sending again. */
  greet({ game, inputSeq, discards }: Greeting, nowMs: number): void {
    this.#halt(nowMs);
    const sameControls = JSON.stringify(game.schema.input) === JSON.stringify(this.#game?.schema.input);
    if (!sameControls) {
      this.#codec = new InputCodec(game.schema.input);
      this.#held = this.#current = this.#codec.rest;
    }
    this.#game = game;
    const fresh = ({ seq, packed, sentMs }: SentInput) =>
      seq > inputSeq && nowMs - sentMs < SILENCE_MS && this.#codec.hasPress(packed);
    this.#pending = sameControls && !discards ? this.#pending.filter(fresh) : [];
    for (const { seq, seen, packed } of this.#pending) this.#session.sendInput(seq, seen, packed);
  }

  /** A turn-based room may come back with nothing to say, so its input cannot wait for a frame alone. */
  pause(nowMs: number): void {
    if (this.#game?.tickHz) this.#halt(nowMs);
    else this.#turnsPaused = true;
  }

  resume(): void {
    this.#turnsPaused = false;
  }

  /** Stops sending until the next frame. */
  #halt(nowMs: number): void {
    this.#smoothly(nowMs, () => {
      this.#pacer = this.#frame = null;
    });
    if (this.#game?.tickHz) this.#beginInput();
  }

  useEngine(engine: Engine | null): void {
    this.#engine = engine;
    this.#prediction = null;
    if (this.#frame) this.#replay(this.#frame);
  }

  /** Throws for controls that `control` would refuse. */
  check(values: InputValues): void {
    this.#codec.pack(values);
  }

  control(values: InputValues, nowMs: number): void {
    const wanted = this.#codec.pack(values, this.#held);
    this.#held = this.#codec.withoutPresses(wanted);
    const before = this.#current;
    const ticks = Boolean(this.#game?.tickHz);
    if (ticks && !this.#pacer) return this.#beginInput();
    const [start, others] = [this.#body(nowMs), this.#ahead(nowMs)];
    this.#current = ticks || !samePacked(before, this.#lastSent) ? this.#codec.amend(before, wanted) : wanted;
    const end = this.#body(nowMs);
    if (start && end) this.#fade.absorb({ ...end, pos: start.pos }, end, nowMs); // turning must not lag
    this.#foresight.absorb(others, this.#ahead(nowMs), nowMs);
    if (!this.#codec.hasPress(wanted) || samePacked(before, this.#current)) return;
    this.#pressSeen = this.#host.seen();
    const [seq, packed] = [this.#pacer?.nextSeq ?? this.#session.inputSeq + 1, this.#current];
    this.#offer({ seq, packed, seen: this.#pressSeen }, { seq, packed, fraction: 1 });
  }

  #offer({ seq, packed, seen }: Omit<SentInput, "sentMs">, at: Moment): void {
    const moved = () => this.#prediction?.me(at) ?? null;
    const shared = () => this.#prediction?.shared(at) ?? [];
    this.#host.onInput({ seq, values: this.#codec.values(packed), seen, tick: seq + this.#ticksAhead, moved, shared });
  }

  /** Sends every input that has come due. */
  advance(nowMs: number): void {
    const pacer = this.#pacer;
    if (pacer && (pacer.overslept(nowMs) || nowMs - this.#heardMs > SILENCE_MS)) {
      const lateMs = nowMs - pacer.dueMs;
      if (lateMs > MAX_STAND_INS_MS && lateMs < FROZEN_MS) this.#endSlowFrame(pacer, nowMs);
      else this.#halt(nowMs);
    }
    while (nowMs >= (this.dueMs ?? Infinity)) {
      if (this.#pacer) this.#endTick(this.#pacer, nowMs);
      else this.#endTurn(nowMs);
    }
  }

  /** One input stands for the whole frame. The silence was the page's own, and the room's messages are waiting. */
  #endSlowFrame(pacer: Pacer, nowMs: number): void {
    this.#heardMs = nowMs;
    this.#sendCurrent(pacer.take(nowMs), nowMs);
    pacer.skip(nowMs);
  }

  #endTick(pacer: Pacer, nowMs: number): void {
    // A busy page sends late, and the room then repeats the last input. Sending just that keeps both in step.
    const repeats = pacer.overdue(nowMs);
    this.#standIns = repeats ? this.#standIns + 1 : 0;
    if (repeats && this.#standIns * 1000 <= MAX_STAND_INS_MS * (this.#game?.tickHz ?? 0)) {
      this.#host.onPostponed(pacer.nextSeq);
      this.#send(pacer.take(nowMs), this.#codec.withoutPresses(this.#lastSent), nowMs);
    } else {
      this.#sendCurrent(pacer.take(nowMs), nowMs);
    }
  }

  #endTurn(nowMs: number): void {
    this.#turnDueMs = nowMs + TURN_INPUT_MS;
    this.#sendCurrent(this.#session.inputSeq + 1, nowMs);
    this.#lastSent = this.#codec.withoutPresses(this.#lastSent);
  }

  #sendCurrent(seq: number, nowMs: number): void {
    const sent = this.#send(seq, this.#current, nowMs);
    this.#beginInput();
    this.#offer(sent, null);
  }

  #beginInput(): void {
    this.#current = this.#held;
    this.#pressSeen = null;
  }

  #send(seq: number, packed: Packed, nowMs: number): SentInput {
    const input = { seq, packed, seen: this.#pressSeen ?? this.#host.seen(), sentMs: nowMs };
    this.#session.sendInput(seq, input.seen, packed);
    this.#lastSent = packed;
    this.#pending.push(input);
    this.#prediction?.apply(input);
    return input;
  }

  /** Notes that the room is there, before the inputs that came due while its message waited are sent. */
  heard(nowMs: number): void {
    this.#heardMs = nowMs;
  }

  onFrame(frame: Frame, nowMs: number): void {
    const { snapshot, slot, ack } = frame;
    const previous = this.#frame?.snapshot;
    this.resume();
    if (frame.keyframe) this.#restart(previous !== undefined);
    if (slot !== null) this.#pacer?.observe(snapshot.tick, slot, ack, frame.slackMs);
    if (snapshot.me && slot !== null && this.#prediction?.missed(slot, snapshot.me, snapshot)) this.corrections++;
    this.#pending = this.#pending.filter(({ seq }) => seq > ack);
    this.#smoothly(nowMs, () => {
      this.#frame = frame;
      this.#pacer = snapshot.me ? (this.#pacer ?? this.#startPacer(slot, nowMs)) : null;
      this.#replay(frame);
    });
    const seconds = (snapshot.tick - (previous?.tick ?? 0)) / (this.#game?.tickHz || 1);
    if (previous?.me && snapshot.me && teleported(previous.me, snapshot.me, seconds)) this.#fade.clear();
    if (previous) this.#foresight.jump(previous, snapshot, seconds);
  }

  /** The room has let go of the controls, and has ignored what was sent while we were not reading. */
  #restart(stalled: boolean): void {
    if (stalled) this.#pending = [];
    this.#lastSent = this.#codec.rest;
  }

  #startPacer(slot: number | null, nowMs: number): Pacer | null {
    const [game, session] = [this.#game, this.#session];
    if (!game?.tickHz) return null;
    const inTime = slot === null ? 0 : slot + Math.ceil(((session.pingMs ?? 0) * game.tickHz) / 1000) + 1;
    const allowanceMs = () => jitterAllowance(game, session.pingMs).upMs;
    return new Pacer(game.tickHz, Math.max(session.inputSeq, inTime), nowMs, allowanceMs);
  }

  #replay({ snapshot, slot, ack }: Frame): void {
    const { me } = snapshot;
    const earlier = this.#prediction;
    this.#prediction = null;
    // Until the room has placed its slots, its next tick is as likely as any to take our oldest input.
    const base = slot ?? Math.max(ack, (this.#pending[0]?.seq ?? this.#pacer?.nextSeq ?? 0) - 1);
    this.#ticksAhead = snapshot.tick - base;
    if (!me || !this.#game?.tickHz || !this.#engine?.moves(me.kind)) return;
    // Each frame replays all of these. Unbounded, a page that reads too slowly would get slower the further it lagged.
    const ahead = this.#pending.filter(({ seq }) => seq > base);
    if (ahead.length > Math.max(LEAST_REPLAYED, (FROZEN_MS * this.#game.tickHz) / 1000)) return;
    const { pushing } = (this.#game.systems.rigid ?? {}) as { pushing?: Pushing };
    const start = { tickHz: this.#game.tickHz, hold: earlier?.holdAt(base) ?? null, pushing };
    this.#prediction = new Prediction(this.#engine, this.#codec, snapshot, me, base, start);
    for (const input of ahead) this.#prediction.apply(input);
  }

  /** Makes a change to the prediction without a jump in what is drawn. */
  #smoothly(nowMs: number, change: () => void): void {
    const [before, others] = [this.#body(nowMs), this.#ahead(nowMs)];
    change();
    this.#foresight.absorb(others, this.#ahead(nowMs), nowMs);
    const after = this.#body(nowMs);
    if (before && before.id === after?.id) this.#fade.absorb(before, after, nowMs);
    else this.#fade.clear();
  }

  #body(nowMs: number): Entity | null {
    if (!this.#prediction) return null;
    const [at, hold] = [this.#moment(nowMs), this.#hold];
    const body = this.#prediction.me(at);
    if (!at || !hold) return body;
    const predicted = this.#prediction.rigidBody(hold.id, at);
    return { ...body, pos: carried(body.pos, predicted, this.#scene?.entity(hold.id), hold.riding) };
  }

  #moment(nowMs: number): Moment {
    return this.#pacer && { seq: this.#pacer.nextSeq, packed: this.#current, fraction: this.#pacer.fraction(nowMs) };
  }

  /** The other bodies that are drawn in your own time. */
  #ahead(nowMs: number): Entity[] {
    const at = this.#moment(nowMs);
    return this.#prediction ? [...this.#prediction.shared(at), ...this.#prediction.pushed(at)] : [];
  }

  /** A scene with the shared bodies, and the one that you push, where they are predicted to be. */
  foreseen(nowMs: number, scene: Scene): Scene {
    return this.#foresight.draw(scene, this.#ahead(nowMs), this.#frame?.snapshot, nowMs);
  }

  /** Your body as it should be drawn in a scene, or null if it is not predicted. */
  drawn(nowMs: number, scene: Snapshot): Entity | null {
    this.#scene = scene;
    const hold = this.#prediction?.holdAt() ?? null;
    if (hold?.id !== this.#hold?.id || hold?.riding !== this.#hold?.riding) {
      this.#smoothly(nowMs, () => void (this.#hold = hold));
    }
    const body = this.#body(nowMs);
    return body && Object.freeze({ ...body, ...this.#fade.apply(body, nowMs) });
  }
}
