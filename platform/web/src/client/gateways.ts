/**
 * Requests to whichever of several gateways answers.
 *
 * The next one is asked if a gateway is silent, answers 503 or cuts its reply short, or if a proxy answers in its
 * place. A refusal by the game's rules is never retried, whatever its code.
 */

import { TickroomError } from "./errors.js";
import { joinBySocket, type SeatedSocket } from "./socket.js";

const REQUEST_MS = 20_000; // longer than a gateway's own deadline for a join
const ROOM_REFUSED = 409;
const NOT_REFUSALS = ["bad_response", "connection_lost"];

/** A gateway's refusal. `status` is the HTTP status, or 0 if none answered. */
export class RequestError extends TickroomError {
  readonly status: number;
  readonly retryAfterMs: number | null;

  constructor(code: string, message: string, status = 0, retryAfterMs: number | null = null) {
    super(code, message);
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }

  /** Only a gateway can refuse for good. A proxy's page says nothing of the seat, whatever its status. */
  get temporary(): boolean {
    return [0, 408, 429].includes(this.status) || this.status >= 500 || ownCode(this) === "bad_response";
  }
}

/** A room said no. A game's rules may choose any code, even one of ours, so nothing may act on it. */
class RoomRefusal extends RequestError {}

/** The code of an error, if it is certainly Tickroom's. */
export function ownCode(error: unknown): string | null {
  return error instanceof TickroomError && !(error instanceof RoomRefusal) ? error.code : null;
}

/** Whether a failure leaves it open that the seat is there. */
export function mayPass(error: unknown): boolean {
  if (error instanceof RequestError) return error.temporary;
  return ownCode(error) === "join_timeout";
}

export interface Grant {
  readonly room: string;
  readonly seat: number;
  readonly url: string | SeatedSocket;
  readonly account: string;
  readonly code?: string | null;
  /** A guest's token, renewed. */
  readonly token?: string;
}

interface Asked {
  readonly method?: string;
  /** Without one, it is a GET. */
  readonly body?: object;
  readonly token?: string;
  /** A key of the reply, by which a gateway's is told from a proxy's. */
  readonly expected: string;
  readonly timeoutMs?: number;
  /** For a join: the path of a socket that is asked first. */
  readonly socket?: string;
}

export function withoutEndSlash(url: string): string {
  return url.replace(/\/+$/, "");
}

export class Gateways {
  readonly #urls: string[];

  constructor(urls: readonly string[]) {
    if (urls.length === 0) throw new TickroomError("invalid_url", "At least one gateway's URL is needed.");
    this.#urls = urls.map(withoutEndSlash);
  }

  get current(): string {
    return this.#urls[0];
  }

  /** Puts the gateway in use last in line. */
  rotate(): void {
    this.#urls.push(...this.#urls.splice(0, 1));
  }

  async newGuest(): Promise<string> {
    return (await this.request<{ token: string }>("/v1/guests", { body: {}, expected: "token" })).token;
  }

  async accountOf(token: string): Promise<string> {
    return (await this.request<{ account: string }>("/v1/account", { token, expected: "account" })).account;
  }

  join(game: string, body: object, token: string): Promise<Grant> {
    const path = `/v1/games/${encodeURIComponent(game)}`;
    return this.request(`${path}/join`, { body, token, expected: "url", socket: `${path}/socket` });
  }

  /** The player's `token` is not needed, but a guest's may be renewed. */
  resume(resume: string, token = "", timeoutMs = REQUEST_MS): Promise<Grant> {
    return this.request("/v1/resume", { body: { resume }, token, expected: "url", timeoutMs });
  }

  /** Asks each gateway in turn, while the fault may be that gateway's own. All these requests are safe to repeat. */
  async request<Reply>(path: string, asked: Asked): Promise<Reply> {
    const { method = "POST", body, token, expected, socket, timeoutMs = REQUEST_MS } = asked;
    const headers = { "Content-Type": "application/json", ...(token ? { Authorization: `Bearer ${token}` } : {}) };
    const request = body ? { method, headers, body: JSON.stringify(body) } : { headers };
    const deadlineMs = performance.now() + timeoutMs;
    let failure: RequestError | undefined;
    for (let left = this.#urls.length; left > 0; left--) {
      try {
        const [url, signal] = [this.current, AbortSignal.timeout(timeoutMs)];
        const bySocket = socket && (await joinBySocket(url + socket, { token, join: body }, signal).catch(() => null));
        const answer = bySocket || (await fetch(url + path, { ...request, signal }));
        return answer instanceof Response ? await read(answer, expected) : (answer as Reply);
      } catch (error) {
        if (error instanceof RequestError) {
          if (!error.temporary || error.code.startsWith("too_many_")) throw error;
          if (!failure || NOT_REFUSALS.includes(failure.code)) failure = error; // a gateway's own word says most
        }
      }
      this.rotate();
      if (failure && performance.now() > deadlineMs) break;
    }
    if (failure) throw failure;
    const hint = "It is down, or does not allow this page's origin.";
    throw new RequestError("gateway_unreachable", `No gateway answered at ${this.#urls.join(" or ")}. ${hint}`);
  }
}

async function read<Reply>(response: Response, expected: string): Promise<Reply> {
  const body = await response.json().catch((error: unknown) => {
    const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
    if (error instanceof SyntaxError && !isJson) return null;
    throw new RequestError("connection_lost", `The reply from ${response.url} was cut short.`);
  });
  if (response.ok && body?.[expected]) return body;
  const stranger = {
    code: "bad_response",
    message: `${response.url} answered ${response.status}, and not as a Tickroom gateway.`,
  };
  const { code, message } = typeof body?.error?.code === "string" ? body.error : stranger;
  if (response.status === ROOM_REFUSED && code === body?.error?.code) {
    throw new RoomRefusal(code, message, ROOM_REFUSED);
  }
  const retryAfter = response.headers.get("Retry-After") ?? "";
  throw new RequestError(code, message, response.status, /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : null);
}
