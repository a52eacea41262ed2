/**
 * From a queue to a seat. `join` fetches this only when it is given a `queue`, and lends it its own `Gateways`, so it
 * imports nothing: a copy of the client's error classes would not be the client's.
 */

import type { Gateways, Grant, RequestError } from "../client/gateways.js";
import type { AnyJoinOptions, Room, Waiting } from "../client/types.js";

const PATIENCE_MS = 120_000; // with no gateway answering
const RETRY_MS = 500;
const ROOM_GONE = [404, 410]; // statuses, since a game's rules may refuse with any code
const MATCH_LOST = ["match_cancelled", "room_ended", "room_not_found", "seat_gone"]; // as a granted seat closes

type Ticket = Waiting & { readonly room: string | null };

/** A match that is cancelled before this player has its first frame is not an error: it waits again. */
export async function seatFromQueue(
  gateways: Gateways,
  game: string,
  first: string,
  wanted: AnyJoinOptions,
  enter: (grant: Grant) => Promise<Room>,
): Promise<Room> {
  const token = renewing(first, wanted.token);
  for (;;) {
    const id = await waitForRoom(gateways, game, token, wanted);
    const grant = await insist(async () => gateways.join(game, { id, options: wanted.options }, await token())).catch(
      nullIf(({ status }) => ROOM_GONE.includes(status)),
    );
    const room = grant && (await enter(grant).catch(nullIf(({ code }) => MATCH_LOST.includes(code))));
    if (room) return room;
  }
}

/** A wait may outlast a token. If the function fails or gives none, the last token stays in use. */
function renewing(first: string, source: AnyJoinOptions["token"]): () => Promise<string> {
  let last = first;
  return async () => {
    try {
      if (typeof source === "function") last = (await source()) || last;
    } catch {
      // The gateway says so if that token has expired.
    }
    return last;
  };
}

function nullIf(isExpected: (error: RequestError) => boolean): (error: RequestError) => null {
  return (error) => {
    if (!isExpected(error)) throw error;
    return null;
  };
}

async function waitForRoom(gateways: Gateways, game: string, token: () => Promise<string>, wanted: AnyJoinOptions) {
  const { queue, options, party, onWait, signal, room, id, code, kind, spectate } = wanted;
  const path = `/v1/games/${encodeURIComponent(game)}/tickets/${newId()}`;
  let lastToken = "";
  const ask = (method: string, to: string, body: object) =>
    insist(async () => {
      lastToken = await token();
      return gateways.request<Ticket>(to, { method, body, token: lastToken, expected: "ticket" });
    }, signal);
  const cancel = () => {
    const headers = { Authorization: `Bearer ${lastToken}` };
    // If this fails, the ticket is soon abandoned.
    fetch(gateways.current + path, { method: "DELETE", headers, keepalive: true }).catch(() => {});
  };
  globalThis.addEventListener?.("pagehide", cancel);
  try {
    // A queue chooses the room, so the gateway refuses any other choice, and names it.
    const choices = { room, id, code, kind, spectate: spectate || undefined, private: wanted.private || undefined };
    for (let ticket = await ask("PUT", path, { queue, options, party, ...choices }); ; ) {
      onWait?.(ticket);
      if (ticket.room) return ticket.room;
      ticket = await ask("POST", `${path}/wait`, {});
    }
  } catch (error) {
    cancel();
    throw error;
  } finally {
    globalThis.removeEventListener?.("pagehide", cancel);
  }
}

async function insist<Reply>(attempt: () => Promise<Reply>, signal?: AbortSignal): Promise<Reply> {
  const deadlineMs = performance.now() + PATIENCE_MS;
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await unlessAborted(attempt(), signal);
    } catch (error) {
      const { temporary, retryAfterMs } = error as RequestError;
      const waitMs = (retryAfterMs ?? RETRY_MS) * (1 + Math.random() / 4);
      if (!temporary || performance.now() + waitMs > deadlineMs) throw error;
      await unlessAborted(new Promise((resolve) => setTimeout(resolve, waitMs)), signal);
    }
  }
}

function unlessAborted<Value>(work: Promise<Value>, signal?: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}

/** `randomUUID` is missing from a page that is served without TLS. */
function newId(): string {
  return [...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("-");
}
