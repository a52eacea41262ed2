/** The handle that a game's page holds: the core, given a socket, timers and downloads. */

import { Core } from "./core.js";
import { Emitter } from "./emitter.js";
import { coded, guarded, TickroomError } from "./errors.js";
import { type Gateways, type Grant, mayPass } from "./gateways.js";
import { loadEngine, loadHitboxes, preload } from "./kernels.js";
import { Line, type Place } from "./line.js";
import type { Memory, Origin } from "./memory.js";
import type {
  AnyPredictor,
  Fields,
  GameEvent,
  GameInfo,
  InputValues,
  Room,
  RoomEvents,
  Scene,
  Snapshot,
  Stats,
  Status,
} from "./types.js";
import type { RoomWatch } from "./watch.js";
import { watch } from "./watching.js";

const LEAVE_MS = 3000;
const RELOAD_KERNEL_MS = 5000;
const MAX_EARLY_EVENTS = 1024;
const RELAYED = ["snapshot", "gap", "reset", "status", "game", "buildError", "warning"] as const;

/** Hears each event as it comes, and does not count as the first listener, who gets the early ones. */
export type Overhear = (event: GameEvent) => void;

export interface Admission extends Origin {
  readonly grant: Grant;
  readonly token: string;
  /** Stores a guest's token when it has been renewed. */
  readonly keep?: (token: string) => void;
}

export class JoinedRoom implements Room {
  id: string;
  seat: number;
  code: string | null;
  readonly account: string;
  token: string;
  /** Settles when the first state has arrived, or the seat has closed without any. */
  readonly seated: Promise<void>;
  readonly #gateways: Gateways;
  readonly #memory: Memory;
  readonly #line: Line;
  readonly #events = new Emitter();
  readonly #overhear: Overhear | undefined;
  readonly #predictors = new Map<AnyPredictor<unknown>, () => void>(); // each with what removes it from the core
  #core: Core; // of the room that is shown
  #wired: Core; // of the room that the socket is in: after a portal, another until its first state has come
  #place: Omit<Place, "resume">;
  #resume: string | undefined;
  #origin: Origin;
  #leaving = false;
  #status: Status = "reconnecting";
  #reason: TickroomError | null = null;
  #buildError: string | null = null;
  #earlyEvents: GameEvent[] | null = []; // null once they have been given to a listener
  #timer: ReturnType<typeof setTimeout> | undefined;
  #timerMs: number | null = null;
  #kernelRetry: ReturnType<typeof setTimeout> | undefined;

  constructor(gateways: Gateways, { grant, token, keep, ...origin }: Admission, memory: Memory, overhear?: Overhear) {
    ({ room: this.id, seat: this.seat, account: this.account } = grant);
    this.code = grant.code ?? null;
    this.token = token;
    this.#gateways = gateways;
    this.#memory = memory;
    this.#overhear = overhear;
    this.#place = grant;
    this.#origin = origin;
    this.#core = this.#wired = this.#newCore();
    this.#line = this.#connect(grant.url, keep);
    this.seated = this.#watchCore();
    const earlier = memory.get("seat");
    if (earlier?.room === this.id && earlier.seat === this.seat) {
      this.#core.session.eventCursor = earlier.eventCursor;
    }
    globalThis.addEventListener?.("pagehide", this.#onPageHide);
  }

  get game(): GameInfo {
    return this.#core.game!;
  }

  get snapshot(): Snapshot {
    return this.#core.snapshot!;
  }

  get time(): number {
    return this.#core.time;
  }

  get status(): Status {
    return this.#status;
  }

  get reason(): TickroomError | null {
    return this.#reason;
  }

  get stats(): Stats {
    return this.#core.stats;
  }

  draw(): Scene {
    const scene = this.#core.draw()!;
    this.#schedule();
    return scene;
  }

  send(values: InputValues): void {
    this.#core.send(values);
    this.#schedule();
  }

  command(name: string, args: Fields = {}): Promise<unknown> {
    return this.#status === "closed" ? Promise.reject(this.#reason) : this.#core.session.command(name, args);
  }

  on<Name extends keyof RoomEvents>(name: Name, listener: (value: RoomEvents[Name]) => void): () => void {
    // A page loads its view after it has joined, and must not miss what it was told meanwhile.
    if (name === "buildError" && this.#buildError !== null) {
      queueMicrotask(() => this.#core.announce("buildError", this.#buildError));
    }
    if (name === "event" && this.#earlyEvents) queueMicrotask(() => this.#releaseEarlyEvents());
    return this.#events.on(name, listener);
  }

  predict<Effect>(predictor: AnyPredictor<Effect>): () => void {
    this.#predictors.set(predictor, this.#core.predict(predictor));
    return () => {
      this.#predictors.get(predictor)?.();
      this.#predictors.delete(predictor);
    };
  }

  watch(): RoomWatch {
    return watch(this);
  }

  fileUrl(path: string): string {
    const escaped = path.split("/").map(encodeURIComponent).join("/");
    return `${this.#gateways.current}/v1/builds/${this.game.build}/files/${escaped}`;
  }

  async leave(): Promise<void> {
    if (this.#status === "closed") return;
    this.#leaving = true;
    this.#wired.session.leave();
    const timer = setTimeout(() => this.abandon(new TickroomError("left", "You left the room.")), LEAVE_MS);
    await new Promise<void>((resolve) => this.#events.on("status", (status) => status === "closed" && resolve()));
    clearTimeout(timer);
  }

  disconnect(): void {
    this.abandon(new TickroomError("disconnected", "This client has disconnected."));
  }

  abandon(reason: TickroomError): void {
    this.#line.close(reason);
  }

  /** Each room has a core of its own, so that nothing numbered in one can be mistaken for the next's. */
  #newCore(): Core {
    const core: Core = new Core(
      (payload) => core === this.#wired && this.#line.send(payload),
      () => performance.now(),
    );
    core.on("game", () => core !== this.#core && this.#arrive(core));
    for (const name of RELAYED) core.on(name, (value) => core === this.#core && this.#events.emit(name, value));
    core.on("event", (event) => core === this.#core && this.#onEvent(event));
    return core;
  }

  #onEvent(event: GameEvent): void {
    guarded(() => this.#overhear?.(event));
    if (!this.#earlyEvents) this.#events.emit("event", event);
    else if (this.#earlyEvents.push(event) > MAX_EARLY_EVENTS) this.#earlyEvents.shift();
  }

  #releaseEarlyEvents(): void {
    const early = this.#earlyEvents ?? [];
    this.#earlyEvents = null;
    for (const event of early) this.#events.emit("event", event);
  }

  #onSeated(place: Place): void {
    const moved = place.room !== this.#place.room || place.seat !== this.#place.seat;
    [this.#place, this.#resume] = [place, place.resume];
    if (moved) {
      this.#origin = { owner: this.#origin.owner };
      this.#core.pause();
      this.#wired = this.#newCore();
      if (this.#leaving) this.#wired.session.leave();
    }
    this.#remember(null);
  }

  #arrive(core: Core): void {
    const left = this.#core;
    left.session.failCommands(new TickroomError("transferred", "You went to another room before it was answered."));
    left.close();
    [this.#core, this.id, this.seat, this.code] = [core, this.#place.room, this.#place.seat, null];
    for (const predictor of this.#predictors.keys()) this.#predictors.set(predictor, core.predict(predictor));
    this.#events.emit("transfer", undefined);
  }

  #connect(url: Grant["url"], keep: Admission["keep"]): Line {
    return new Line(this.#gateways, url, {
      token: () => this.token,
      renewed: (token) => {
        this.token = token;
        keep?.(token);
      },
      seated: (place) => this.#onSeated(place),
      message: (payload) => {
        this.#wired.receive(payload);
        this.#schedule();
      },
      beat: () => this.#wired.session.ping(performance.now()),
      paused: (reason) => {
        if (reason) this.#wired.pause();
        else this.#wired.resume();
        if (reason || this.#status === "paused") this.#setStatus(reason ? "paused" : "live", reason);
        this.#schedule();
      },
      lost: (reason) => {
        this.#wired.session.disconnected();
        this.#wired.pause();
        this.#setStatus("reconnecting", reason);
      },
      closed: (reason) => this.#onClosed(reason),
      built: (error) => this.#core.announce("buildError", (this.#buildError = error)),
    });
  }

  #watchCore(): Promise<void> {
    this.#events.on("game", (game) => void this.#loadEngine(game));
    return new Promise((resolve, reject) => {
      this.#events.on("status", (status) => status === "closed" && reject(this.#reason));
      this.#events.on("snapshot", () => {
        if (this.#status === "reconnecting") this.#setStatus("live", null);
        resolve();
      });
    });
  }

  async #loadEngine(game: GameInfo): Promise<void> {
    const wanted = () => this.game === game && this.#status !== "closed";
    const fileUrl = (path: string) => this.fileUrl(path);
    if (!wanted()) return;
    clearTimeout(this.#kernelRetry);
    try {
      const [engine, hitboxes] = await Promise.all([loadEngine(game, fileUrl), loadHitboxes(game, fileUrl)]);
      if (!wanted()) return;
      this.#core.useEngine(engine, hitboxes);
      void preload(game.preload ?? [], fileUrl);
    } catch (error) {
      if (!wanted()) return;
      // Before the warning, whose listener may close the seat.
      this.#kernelRetry = setTimeout(() => void this.#loadEngine(game), RELOAD_KERNEL_MS);
      this.#core.announce("warning", coded(error, "kernel_unavailable", "Your movement cannot be predicted"));
    }
  }

  /** Inputs go out on time even when no frame is drawn. */
  #schedule(): void {
    const { dueMs } = this.#core;
    if (dueMs === this.#timerMs) return;
    clearTimeout(this.#timer);
    this.#timerMs = dueMs;
    if (dueMs === null) return;
    this.#timer = setTimeout(
      () => {
        this.#timerMs = null;
        this.#core.advance();
        this.#schedule();
      },
      Math.ceil(dueMs - performance.now()),
    );
  }

  #setStatus(status: Status, reason: TickroomError | null): void {
    const changed = status !== this.#status;
    [this.#status, this.#reason] = [status, reason];
    if (changed) this.#core.announce("status", status);
  }

  #onClosed(reason: TickroomError): void {
    globalThis.removeEventListener?.("pagehide", this.#onPageHide);
    clearTimeout(this.#kernelRetry);
    if (this.#resume && !mayPass(reason)) this.#memory.set("seat", null);
    this.#core.session.disconnected();
    this.#core.session.failCommands(reason);
    this.#core.close();
    this.#setStatus("closed", reason);
    this.#schedule();
    // If a listener closed the seat, the core may have put this news off until its next call, and no other will come.
    queueMicrotask(() => {
      this.#core.advance();
      this.#schedule();
    });
  }

  readonly #onPageHide = () => this.#remember(this.#wired.session.eventCursor);

  /** Until a socket has opened, what the page before left is the only way back to the seat. */
  #remember(eventCursor: number | null): void {
    const [{ room, seat }, resume, page] = [this.#place, this.#resume, performance.timeOrigin];
    if (resume) this.#memory.set("seat", { room, seat, code: this.code, eventCursor, resume, page, ...this.#origin });
  }
}
