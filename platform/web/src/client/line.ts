/** A seat's socket, replaced through any gateway whenever it is lost. */

import { parseJson, type Payload } from "./binary.js";
import { coded, TickroomError } from "./errors.js";
import { type Gateways, type Grant, RequestError } from "./gateways.js";
import { openSocket } from "./socket.js";

const BEAT_MS = 2000;
const SILENT_BEATS = 4; // counted in beats, not time, so that a tab which was frozen first reads what is waiting
const SILENT_BEATS_PAUSED = 15; // a paused room answers no pings
const RESUME_MS = 5000;
const MAX_BACKOFF_MS = 3000;

export interface Place {
  readonly room: string;
  readonly seat: number;
  readonly resume: string;
}

type Notice =
  | ({ type: "seat" } & Place)
  | { type: "status"; state: "paused" | "live"; reason?: string }
  | { type: "error"; error: { code: string; message: string }; retry: boolean }
  | { type: "build"; error: string | null };

export interface LineListener {
  /** The player's token, which a resume may renew. */
  token(): string;
  renewed(token: string): void;
  /** Whose messages follow: said when a socket opens, after each portal, and with each new resume token. */
  seated(place: Place): void;
  message(payload: Uint8Array): void;
  /** Time to ping. */
  beat(): void;
  paused(reason: TickroomError | null): void;
  lost(reason: TickroomError): void;
  closed(reason: TickroomError): void;
  built(error: string | null): void;
}

export class Line {
  readonly #gateways: Gateways;
  readonly #listener: LineListener;
  readonly #beat = setInterval(() => this.#onBeat(), BEAT_MS);
  #socket: WebSocket | null = null;
  #resumeToken: string | null = null;
  #retry: ReturnType<typeof setTimeout> | undefined;
  #backoffMs = 0;
  #silentBeats = 0;
  #paused = false;
  #closed = false;

  constructor(gateways: Gateways, url: Grant["url"], listener: LineListener) {
    this.#gateways = gateways;
    this.#listener = listener;
    this.#open(url);
  }

  send(payload: Payload): void {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(payload);
  }

  close(reason: TickroomError): void {
    if (this.#closed) return;
    this.#closed = true;
    clearInterval(this.#beat);
    clearTimeout(this.#retry);
    this.#hangUp();
    this.#listener.closed(reason);
  }

  #open(url: Grant["url"]): void {
    const { socket, early } = typeof url === "string" ? { socket: openSocket(url), early: [] } : url;
    this.#socket = socket;
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => this.#onMessage(data);
    const lose = () => this.#lose(new RequestError("connection_lost", "The connection to the room was lost."));
    socket.onclose = socket.onerror = lose; // in Node 20, a socket that cannot be opened never closes
    queueMicrotask(() => {
      for (const event of early) {
        if (event.type === "message") socket.onmessage?.(event as MessageEvent);
        else socket.onclose?.(event as CloseEvent);
      }
    });
    this.#silentBeats = 0;
    this.#paused = false;
  }

  #hangUp(): void {
    if (!this.#socket) return;
    this.#socket.onmessage = this.#socket.onclose = this.#socket.onerror = null;
    this.#socket.close();
    this.#socket = null;
  }

  #onMessage(data: string | ArrayBuffer): void {
    this.#silentBeats = 0;
    try {
      if (typeof data === "string") return this.#onNotice(parseJson(data));
      this.#listener.message(new Uint8Array(data));
    } catch (error) {
      this.close(coded(error, "bad_message", "A message cannot be read"));
    }
  }

  #onNotice(notice: Notice): void {
    if (notice.type === "seat") {
      this.#resumeToken = notice.resume;
      this.#listener.seated(notice);
    } else if (notice.type === "status") {
      this.#paused = notice.state === "paused";
      this.#listener.paused(this.#paused ? new TickroomError(notice.reason || "paused", "The room is paused.") : null);
    } else if (notice.type === "build") {
      this.#listener.built(notice.error);
    } else if (notice.type === "error") {
      const { code, message } = notice.error;
      this.#lose(notice.retry ? new RequestError(code, message) : new TickroomError(code, message));
    }
  }

  #onBeat(): void {
    if (!this.#socket) return;
    if (this.#silentBeats === 0) this.#backoffMs = 0;
    if (++this.#silentBeats <= (this.#paused ? SILENT_BEATS_PAUSED : SILENT_BEATS)) this.#listener.beat();
    else this.#lose(new RequestError("connection_lost", "The room has stopped answering."));
  }

  #lose(reason: TickroomError): void {
    if (this.#closed) return;
    if (!(reason instanceof RequestError && reason.temporary)) return this.close(reason);
    if (this.#socket) this.#gateways.rotate(); // a request that fails has moved on by itself
    const token = this.#resumeToken;
    if (!token) return this.close(reason);
    this.#hangUp();
    const waitMs = Math.max(reason.retryAfterMs ?? 0, this.#backoffMs * (0.5 + Math.random() / 2));
    this.#backoffMs = Math.min(MAX_BACKOFF_MS, this.#backoffMs * 2 + 100);
    this.#retry = setTimeout(() => void this.#resume(token), waitMs);
    this.#listener.lost(reason);
  }

  async #resume(token: string): Promise<void> {
    try {
      const grant = await this.#gateways.resume(token, this.#listener.token(), RESUME_MS);
      if (grant.token) this.#listener.renewed(grant.token);
      if (!this.#closed) this.#open(grant.url);
    } catch (error) {
      this.#lose(coded(error, "connection_lost", "The room's socket cannot be opened"));
    }
  }
}
