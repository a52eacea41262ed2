/** Leaderboards, queues, a profile and "my games". It is apart from the client, which a game must load first. */

import { Gateways, withoutEndSlash } from "../client/gateways.js";
import { listedGuests } from "../client/guests.js";
import { Memory } from "../client/memory.js";
import { browserStorage } from "../client/storage.js";
import type {
  HeldSeat,
  Leaderboard,
  LeaderboardOptions,
  LeaderboardPage,
  Profile,
  Queue,
  TokenOptions,
} from "./types.js";

export type * from "./types.js";

type Url = string | readonly string[];

/** The top of a leaderboard or a ladder, or the entries `around` an account, or those of `accounts`. */
export async function leaderboard(
  url: Url,
  game: string,
  board: string,
  options: LeaderboardOptions = {},
): Promise<LeaderboardPage> {
  const { season, limit, offset, around } = options;
  const accounts = options.accounts && (options.accounts.join() || ","); // an empty list must not ask for the top
  const given = Object.entries({ season, limit, offset, around, accounts }).filter(([, value]) => value !== undefined);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const needsGuest = around === "me" || options.accounts?.includes("me");
  const token = await tokenOf(url, options, Boolean(needsGuest));
  return get(url, `${gamePath(game)}/leaderboards/${encodeURIComponent(board)}?${query}`, "entries", token);
}

export async function leaderboards(url: Url, game: string, options: TokenOptions = {}): Promise<readonly Leaderboard[]> {
  const [path, token] = [`${gamePath(game)}/leaderboards`, await tokenOf(url, options, false)];
  return (await get<{ leaderboards: Leaderboard[] }>(url, path, "leaderboards", token)).leaderboards;
}

export async function queues(url: Url, game: string): Promise<readonly Queue[]> {
  return (await get<{ queues: Queue[] }>(url, `${gamePath(game)}/queues`, "queues")).queues;
}

/** Null for a browser that has no token, and has never played. */
export async function profile(url: Url, game: string, options: TokenOptions = {}): Promise<Profile | null> {
  const token = await tokenOf(url, options, true);
  return token ? get(url, `${gamePath(game)}/profile`, "ratings", token) : null;
}

/** Every room in which the player holds a seat, the latest change first. */
export async function myRooms(url: Url, options: TokenOptions = {}): Promise<readonly HeldSeat[]> {
  const token = await tokenOf(url, options, true);
  return token ? (await get<{ rooms: HeldSeat[] }>(url, "/v1/account/rooms", "rooms", token)).rooms : [];
}

/** The guest is the one that `join` would try first. */
async function tokenOf(url: Url, { token }: TokenOptions, orGuest: boolean): Promise<string | undefined> {
  if (token !== undefined) return typeof token === "string" ? token : token();
  if (!orGuest || typeof document === "undefined") return undefined;
  const sites = [url].flat().map(withoutEndSlash);
  const own = new Memory(undefined, [url].flat(), "").get("guest");
  return own ?? listedGuests(browserStorage("localStorage"), sites)[0]?.token;
}

function gamePath(game: string): string {
  return `/v1/games/${encodeURIComponent(game)}`;
}

function get<Reply>(url: Url, path: string, expected: string, token?: string): Promise<Reply> {
  return new Gateways([url].flat()).request(path, { expected, token });
}
