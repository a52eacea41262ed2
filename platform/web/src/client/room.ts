/** The handle that a game's page holds: the core, given a socket, timers and downloads. */

import { Core } from "./core.js";
import { coded, TickroomError } from "./errors.js";
import type { Gateways, Grant } from "./gateways.js";
import { loadEngine } from "./kernels.js";
import { Line } from "./line.js";
import type { Memory } from "./memory.js";
import type {
  Fields,
  GameInfo,
  InputValues,
  Predictor,
  Room,
  RoomEvents,
  Scene,
  Snapshot,
  Stats,
  Status,
} from "./types.js";

const LEAVE_MS = 3000;
const RELOAD_KERNEL_MS = 5000;
const MAX_EARLY_EVENTS = 1024;

export class JoinedRoom implements Room {
  readonly id: string;
  readonly seat: number;
  readonly account: string;
  readonly code: string | null;
  readonly token: string;
  /** Settles when the first state has arrived, or the seat has closed without any. */
  readonly seated: Promise<void>;
  readonly #gateways: Gateways;
  readonly #memory: Memory;
  readonly #core = new Core(
    (payload) => this.#line.send(payload),
    () => performance.now(),
  );
  readonly #line: Line;
  #status: Status = "reconnecting";
  #reason: TickroomError | null = null;
  #buildError: string | null = null;
  #earlyEvents: RoomEvents["event"][] | null = [];
  #timer: ReturnType<typeof setTimeout> | undefined;
  #timerMs: number | null = null;

  constructor(gateways: Gateways, grant: Grant, token: string, memory: Memory) {
    ({ room: this.id, seat: this.seat, account: this.account } = grant);
    this.code = grant.code ?? null;
    this.token = token;
    this.#gateways = gateways;
    this.#memory = memory;
    this.#line = this.#connect(grant.url);
    this.seated = this.#watchCore();
    const earlier = memory.get("seat");
    if (earlier?.room === this.id && earlier.seat === this.seat) this.#core.session.eventCursor = earlier.eventCursor;
    this.#remember(null);
    globalThis.addEventListener?.("pagehide", this.#onPageHide);
  }

  get game(): GameInfo {
    return this.#core.game!;
  }

  get snapshot(): Snapshot {
    return this.#core.snapshot!;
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
    if (name === "event" && this.#earlyEvents) {
      const early = this.#earlyEvents;
      this.#earlyEvents = null;
      queueMicrotask(() => early.forEach((event) => this.#core.announce("event", event)));
    }
    return this.#core.on(name, listener);
  }

  predict<Effect>(predictor: Predictor<Effect>): () => void {
    return this.#core.predict(predictor);
  }

  fileUrl(path: string): string {
    const escaped = path.split("/").map(encodeURIComponent).join("/");
    return `${this.#gateways.current}/v1/builds/${this.game.build}/files/${escaped}`;
  }

  async leave(): Promise<void> {
    if (this.#status === "closed") return;
    this.#core.session.leave();
    const timer = setTimeout(() => this.abandon(new TickroomError("left", "You left the room.")), LEAVE_MS);
    await new Promise<void>((resolve) => this.#core.on("status", (status) => status === "closed" && resolve()));
    clearTimeout(timer);
  }

  abandon(reason: TickroomError): void {
    this.#line.close(reason);
  }

  #connect(url: string): Line {
    const core = this.#core;
    return new Line(this.#gateways, url, {
      message: (payload) => {
        core.receive(payload);
        this.#schedule();
      },
      beat: () => core.session.ping(performance.now()),
      paused: (reason) => {
        if (reason) core.pause();
        if (reason || this.#status === "paused") this.#setStatus(reason ? "paused" : "live", reason);
      },
      lost: (reason) => {
        core.session.disconnected();
        core.pause();
        this.#setStatus("reconnecting", reason);
      },
      closed: (reason) => this.#onClosed(reason),
      built: (error) => core.announce("buildError", (this.#buildError = error)),
    });
  }

  #watchCore(): Promise<void> {
    const core = this.#core;
    core.on("game", (game) => void this.#loadEngine(game));
    core.on("event", (event) => {
      if (this.#earlyEvents && this.#earlyEvents.push(event) > MAX_EARLY_EVENTS) this.#earlyEvents.shift();
    });
    return new Promise((resolve, reject) => {
      core.on("status", (status) => status === "closed" && reject(this.#reason));
      core.on("snapshot", () => {
        if (this.#status === "reconnecting") this.#setStatus("live", null);
        resolve();
      });
    });
  }

  async #loadEngine(game: GameInfo): Promise<void> {
    const wanted = () => this.game === game && this.#status !== "closed";
    try {
      const engine = wanted() ? await loadEngine(game, (path) => this.fileUrl(path)) : null;
      if (wanted()) this.#core.useEngine(engine);
    } catch (error) {
      if (!wanted()) return;
      this.#core.announce("warning", coded(error, "kernel_unavailable", "Your movement cannot be predicted"));
      setTimeout(() => void this.#loadEngine(game), RELOAD_KERNEL_MS);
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
    this.#memory.set("seat", null);
    this.#core.session.disconnected();
    this.#core.session.failCommands(reason);
    this.#core.close();
    this.#setStatus("closed", reason);
    this.#schedule();
  }

  readonly #onPageHide = () => this.#remember(this.#core.session.eventCursor);

  #remember(eventCursor: number | null): void {
    this.#memory.set("seat", { room: this.id, seat: this.seat, code: this.code, eventCursor });
  }
}
