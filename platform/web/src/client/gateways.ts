/** Requests to whichever of several gateways answers. */

import { TickroomError } from "./errors.js";

const REQUEST_MS = 20_000; // longer than a gateway's own deadline for a join

/** A gateway's refusal. `status` is the HTTP status, or 0 if none answered. */
export class RequestError extends TickroomError {
  readonly status: number;
  readonly retryAfterMs: number | null;

  constructor(code: string, message: string, status = 0, retryAfterMs: number | null = null) {
    super(code, message);
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }

  get temporary(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export interface Grant {
  readonly room: string;
  readonly seat: number;
  readonly url: string;
  readonly account: string;
  readonly code?: string | null;
}

export class Gateways {
  readonly #urls: string[];

  constructor(urls: readonly string[]) {
    if (urls.length === 0) throw new TickroomError("invalid_url", "At least one gateway's URL is needed.");
    this.#urls = urls.map((url) => url.replace(/\/+$/, ""));
  }

  get current(): string {
    return this.#urls[0];
  }

  /** Puts the gateway in use last in line. */
  rotate(): void {
    this.#urls.push(...this.#urls.splice(0, 1));
  }

  async accountOf(token: string): Promise<string> {
    return (await this.post<{ account: string }>("/v1/account", null, token)).account;
  }

  /** Without a body, it is a GET. */
  async post<Reply>(path: string, body: object | null, token?: string, timeoutMs = REQUEST_MS): Promise<Reply> {
    const headers = { "Content-Type": "application/json", ...(token ? { Authorization: `Bearer ${token}` } : {}) };
    const request = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
    for (let left = this.#urls.length; left > 0; left--) {
      const response = await fetch(this.current + path, { ...request, signal: AbortSignal.timeout(timeoutMs) }).catch(
        () => null,
      );
      if (response) return read(response);
      this.rotate();
    }
    const hint = "It is down, or does not allow this page's origin.";
    throw new RequestError("gateway_unreachable", `No gateway answered at ${this.#urls.join(" or ")}. ${hint}`);
  }
}

async function read<Reply>(response: Response): Promise<Reply> {
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  const retryAfter = response.headers.get("Retry-After") ?? "";
  throw new RequestError(
    body?.error?.code ?? "bad_response",
    body?.error?.message ?? `${response.url} answered ${response.status}, and not as a Tickroom gateway.`,
    response.status,
    /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : null,
  );
}
