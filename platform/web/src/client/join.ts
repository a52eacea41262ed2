import { TickroomError } from "./errors.js";
import { Gateways, type Grant, RequestError } from "./gateways.js";
import { Memory } from "./memory.js";
import { JoinedRoom } from "./room.js";
import type { JoinOptions, Room } from "./types.js";

const JOIN_MS = 30_000;
const SOCKET_ATTEMPTS = 3;

/**
 * Takes a seat, and resolves once the room's state has arrived. `url` is a gateway, or several to choose from.
 * After a reload, the same call returns to the same seat. Rejects with a `TickroomError`.
 */
export async function join(url: string | readonly string[], game: string, options: JoinOptions = {}): Promise<Room> {
  const urls = typeof url === "string" ? [url] : url;
  const gateways = new Gateways(urls);
  const memory = await Memory.open(options.storage, urls, game);
  const deadlineMs = performance.now() + JOIN_MS;
  for (let attempt = 1; ; attempt++) {
    try {
      const [grant, token] = await askForSeat(gateways, memory, game, options);
      return await seated(new JoinedRoom(gateways, grant, token, memory));
    } catch (error) {
      const waitMs = retryAfterMs(error, attempt);
      if (waitMs === null || performance.now() + waitMs > deadlineMs) throw error;
      await new Promise((resolve) => setTimeout(resolve, waitMs));
    }
  }
}

function retryAfterMs(error: unknown, attempt: number): number | null {
  if (!(error instanceof TickroomError) || error.code === "build_failed") return null;
  if (["connection_lost", "seat_gone"].includes(error.code)) return attempt < SOCKET_ATTEMPTS ? 100 : null;
  return error instanceof RequestError && error.retryAfterMs !== null
    ? error.retryAfterMs * (1 + Math.random() / 4)
    : null;
}

async function seated(room: JoinedRoom): Promise<Room> {
  const timeout = new TickroomError("join_timeout", `The room sent nothing for ${JOIN_MS / 1000} seconds.`);
  const timer = setTimeout(() => room.abandon(timeout), JOIN_MS);
  await room.seated.finally(() => clearTimeout(timer));
  return room;
}

/** The grant, and the token that it was made to. A remembered guest that the gateway no longer knows is replaced. */
async function askForSeat(
  gateways: Gateways,
  memory: Memory,
  game: string,
  options: JoinOptions,
): Promise<[Grant, string]> {
  if (options.resume) return [await gateways.post<Grant>("/v1/resume", { resume: options.resume }), ""];
  const known = options.token ?? memory.get("guest");
  if (known !== null) {
    try {
      return [await requestSeat(gateways, memory, game, options, known), known];
    } catch (error) {
      if (options.token !== undefined || !(error instanceof RequestError) || error.status !== 401) throw error;
    }
  }
  const { token } = await gateways.post<{ token: string }>("/v1/guests", {});
  memory.set("guest", token);
  return [await requestSeat(gateways, memory, game, options, token), token];
}

async function requestSeat(gateways: Gateways, memory: Memory, game: string, wanted: JoinOptions, token: string) {
  const { room, id, code, kind, options, spectate, party } = wanted;
  const path = `/v1/games/${encodeURIComponent(game)}/join`;
  const resume = wasReloaded() ? memory.get("seat")?.resume : undefined;
  const beyond = resume && (await gateways.post<Grant>("/v1/resume", { resume }).catch(() => null));
  if (beyond && (await gateways.accountOf(token)) === beyond.account) return beyond;
  // The gateway finds an account's seat in any other room, but asking for a private one again would make a second.
  const earlierCode = wanted.private && wasReloaded() ? memory.get("seat")?.code : null;
  const earlier =
    earlierCode && (await gateways.post<Grant>(path, { code: earlierCode, options }, token).catch(() => null));
  if (earlier) return { ...earlier, code: earlierCode };
  return gateways.post<Grant>(path, { room, id, code, kind, options, spectate, party, private: wanted.private }, token);
}

function wasReloaded(): boolean {
  const [navigation] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  return navigation?.type === "reload";
}
