/**
 * All of a client but its socket, timers and downloads.
 *
 * The game's listeners and predictors run only inside `#exclusively`. While they do, the clock stands still: `draw`
 * returns what they were given, and `send` waits for them to return. So nothing that they do can start a replay.
 */

import type { Engine } from "../engine/index.js";
import type { Poser } from "../engine/poser.js";
import { jitterAllowance } from "./allowance.js";
import type { Payload } from "./binary.js";
import { Effects } from "./effects.js";
import { Emitter } from "./emitter.js";
import { guarded } from "./errors.js";
import { Judge } from "./judge.js";
import { type Offer, Pilot } from "./pilot.js";
import type { Frame, WireEvent } from "./replica.js";
import { type Greeting, Session } from "./session.js";
import { still, withMe } from "./snapshot.js";
import { SEEN_STEPS, Timeline } from "./timeline.js";
import type {
  AnyPredictor,
  Entity,
  Fields,
  GameInfo,
  InputValues,
  PredictorContext,
  RoomEvents,
  Scene,
  Snapshot,
  Stats,
} from "./types.js";

const ON_SCREEN_MS = 1000; // a page that has not drawn for longer is taken to be looking at the newest snapshot

export class Core {
  readonly session: Session;
  game: GameInfo | null = null;
  snapshot: Snapshot | null = null;
  readonly #clock: () => number;
  readonly #pilot: Pilot;
  readonly #effects = new Effects();
  readonly #events = new Emitter();
  #greeting: Greeting | null = null; // until its keyframe comes
  #rewound = false;
  #timeline: Timeline | null = null;
  #judge: Judge | null = null;
  #ack = 0; // the last input that `snapshot` shows
  #provisional: Fields | null = null; // null if no predictor keeps values
  #drawn: { scene: Scene; atMs: number } | null = null;
  #frozen: Scene | null = null;
  #nowMs = 0;
  #busy = false;
  #deferred: (() => void)[] = [];

  constructor(transmit: (payload: Payload) => void, clock: () => number) {
    this.#clock = clock;
    this.session = new Session(transmit);
    this.#pilot = new Pilot(this.session, {
      seen: () => (this.#onScreen()?.tick ?? 0) * SEEN_STEPS,
      onInput: (offer) => this.#predict(offer),
      onPostponed: (seq) => this.#effects.postpone(seq),
    });
  }

  get stats(): Stats {
    const { pingMs, bytesReceived } = this.session;
    const { predicting, corrections, pendingInputs } = this.#pilot;
    return { pingMs, predicting, corrections, pendingInputs, delayMs: this.#timeline?.delayMs ?? 0, bytesReceived };
  }

  get time(): number {
    return this.session.timeAt(this.#clock()) ?? this.snapshot!.tick / this.game!.tickHz;
  }

  /** When `advance` should next be called. */
  get dueMs(): number | null {
    return this.#pilot.dueMs;
  }

  on<Name extends keyof RoomEvents>(name: Name, listener: (value: RoomEvents[Name]) => void): () => void {
    return this.#events.on(name, listener);
  }

  /** Tells the listeners of something from outside the protocol. */
  announce<Name extends keyof RoomEvents>(name: Name, value: RoomEvents[Name]): void {
    this.#exclusively(() => this.#events.emit(name, value));
  }

  /** Adding waits for its turn as removing does, or a listener that did both would always end with none. */
  predict(predictor: AnyPredictor<unknown>): () => void {
    this.#exclusively(() => this.#effects.add(predictor));
    return () => this.#exclusively(() => this.#effects.remove(predictor));
  }

  useEngine(engine: Engine | null, hitboxes: Poser | null = null): void {
    this.#exclusively(() => {
      this.#judge = engine && new Judge(engine, hitboxes);
      this.#pilot.useEngine(engine);
    });
  }

  /** The room is away: stops sending input until its next frame, or in a turn-based room until `resume`. */
  pause(): void {
    this.#exclusively(() => this.#pilot.pause(this.#nowMs));
    this.#timeline?.retime();
  }

  resume(): void {
    this.#exclusively(() => this.#pilot.resume());
  }

  close(): void {
    this.pause();
    this.#exclusively(() => this.#effects.withdrawThrough(Infinity));
  }

  advance(): void {
    this.#exclusively(() => this.#pilot.advance(this.#nowMs));
  }

  send(values: InputValues): void {
    this.#pilot.check(values);
    const copy = { ...values };
    this.#exclusively(() => {
      this.#pilot.advance(this.#nowMs); // ticks that ended before this call keep the controls that they had
      this.#pilot.control(copy, this.#nowMs);
      this.#pilot.advance(this.#nowMs);
    });
  }

  draw(): Scene | null {
    if (this.#busy) return this.#frozen ?? this.#onScreen();
    this.advance();
    if (!this.snapshot) return null;
    const scene = this.#withBody(this.#timeline?.at(this.#nowMs) ?? still(this.snapshot));
    this.#drawn = { scene, atMs: this.#nowMs };
    return scene;
  }

  /** Takes a binary message. Throws a `TickroomError` if it cannot be read. */
  receive(payload: Uint8Array): void {
    this.#exclusively(() => {
      const received = this.session.receive(payload, this.#nowMs);
      if (!received) return;
      if ("greeting" in received) return this.#onGreeting(received.greeting);
      this.#onFrame(received.frame, received.events);
    });
  }

  #onGreeting(greeting: Greeting): void {
    this.#greeting = greeting;
    this.#rewound ||= greeting.reset;
    this.#pilot.greet(greeting, this.#nowMs);
    this.session.ping(this.#nowMs);
    if (greeting.discards) this.#effects.withdrawThrough(Infinity);
  }

  #onFrame(frame: Frame, events: readonly WireEvent[]): void {
    this.#pilot.heard(this.#nowMs);
    this.#pilot.advance(this.#nowMs);
    const news = this.#greeting ? this.#begin(this.#greeting.game) : null;
    [this.snapshot, this.#ack] = [frame.snapshot, frame.ack];
    if (frame.keyframe) this.#timeline?.retime();
    this.#timeline?.add(frame.snapshot, this.#nowMs);
    this.#pilot.onFrame(frame, this.#nowMs);
    if (news?.game) this.#events.emit("game", news.game);
    if (news?.rewound) this.#events.emit("reset", undefined);
    this.#events.emit("snapshot", frame.snapshot);
    if (frame.gap) this.#events.emit("gap", undefined);
    for (const event of events) this.#events.emit("event", this.#effects.confirm(event));
    if (frame.synced) this.#effects.withdrawThrough(frame.ack);
  }

  /** Takes up a new link's game together with its first state, so that schema and snapshot always agree. */
  #begin(game: GameInfo): { game: GameInfo | null; rewound: boolean } {
    const [changed, rewound] = [JSON.stringify(game) !== JSON.stringify(this.game), this.#rewound];
    [this.#greeting, this.#rewound] = [null, false];
    if (changed) {
      this.game = game;
      this.#judge = null;
      this.#pilot.useEngine(null);
    }
    if (changed || rewound) {
      const allowanceMs = () => jitterAllowance(game, this.session.pingMs).downMs;
      this.#timeline = game.tickHz ? new Timeline(game.tickHz, allowanceMs) : null;
      this.#drawn = null;
    }
    return { game: changed ? game : null, rewound };
  }

  #onScreen(): Scene | null {
    if (this.#drawn && this.#nowMs - this.#drawn.atMs < ON_SCREEN_MS) return this.#drawn.scene;
    return this.snapshot && still(this.snapshot);
  }

  #withBody(behind: Scene): Scene {
    const scene = this.#pilot.foreseen(this.#nowMs, behind);
    const body = this.#pilot.drawn(this.#nowMs, scene);
    const newest = this.snapshot?.me;
    if (!this.#provisional || !newest || !scene.me) return body ? withMe(scene, body) : scene;
    // The scene is older than the server's answer, so its fields would go back when a provisional value is dropped.
    const { pos, heading, rotation } = scene.me;
    return withMe(scene, this.#withProvisional(body ?? { ...newest, pos, heading, ...(!!rotation && { rotation }) }));
  }

  #withProvisional(me: Entity): Entity {
    return Object.freeze({ ...me, ...this.#provisional });
  }

  #reviseProvisional(): void {
    const me = this.snapshot?.me;
    this.#provisional = me && this.#effects.keepsValues ? this.#effects.provisional(me, this.#ack) : null;
  }

  #predict(offer: Offer): void {
    const [authoritative, game] = [this.snapshot, this.game];
    if (!this.#effects.wanted || !authoritative?.me || !game) return;
    this.#reviseProvisional();
    const snapshot = (this.#frozen = this.#withBody(this.#onScreen()!));
    const moved = this.#withProvisional(offer.moved() ?? authoritative.me);
    const [tick, time] = game.tickHz ? [offer.tick, offer.tick / game.tickHz] : [authoritative.tick, this.time];
    const seen = Math.max(offer.seen / SEEN_STEPS, tick - (game.rewindMs * game.tickHz) / 1000);
    const ray: PredictorContext["ray"] = (...query) => {
      if (!this.#judge || !this.#timeline) return null;
      const [past, shared] = [this.#timeline.around(seen), offer.shared()];
      return this.#judge.ray({ newest: this.snapshot!, past, tickHz: game.tickHz, me: moved, shared }, ...query);
    };
    const { seq, values: input } = offer;
    const me = snapshot.me ?? moved;
    this.#effects.predict(Object.freeze({ snapshot, authoritative, me, moved, input, seq, tick, time, ray }));
    this.#frozen = null;
  }

  /** What is put off runs once the work in hand is done; what that in turn puts off waits for the next call. */
  #exclusively(work: () => void): void {
    if (this.#busy) return void this.#deferred.push(work);
    this.#busy = true;
    this.#nowMs = this.#clock();
    try {
      for (const earlier of this.#deferred.splice(0)) guarded(earlier);
      work();
      for (const later of this.#deferred.splice(0)) guarded(later);
      this.#reviseProvisional();
    } finally {
      this.#busy = false;
    }
  }
}
