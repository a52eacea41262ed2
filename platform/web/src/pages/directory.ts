/** The gateway's public lists. */

export interface ListedKind {
  readonly name: string;
  readonly seats: number;
  readonly spectators: number;
}

export interface ListedGame {
  readonly id: string;
  readonly title: string;
  readonly description: string;
  readonly guests: boolean;
  readonly named_rooms: "backend" | "anyone";
  readonly default_kind: string;
  readonly kinds: readonly ListedKind[];
  readonly queues: readonly string[];
  readonly leaderboards: readonly string[];
}

export interface ListedRoom {
  readonly id: string;
  readonly name: string | null;
  readonly kind: string;
  readonly state: string;
  readonly players: number;
  readonly seats: number;
  readonly free: number;
  readonly locked: boolean;
  readonly options: Readonly<Record<string, unknown>> | null;
  readonly listing: Readonly<Record<string, unknown>> | null;
}

export interface RoomPage {
  readonly rooms: readonly ListedRoom[];
  readonly next: string | null;
}

/** How often the home page reads a list again. */
export const REFRESH_MS = 5000;
const TIMEOUT_MS = 10_000;

export async function listGames(): Promise<readonly ListedGame[]> {
  return (await get<{ games: ListedGame[] }>("/v1/games")).games;
}

export function listRooms(game: string, cursor: string | null, limit: number): Promise<RoomPage> {
  const query = new URLSearchParams({ limit: String(limit), ...(cursor && { cursor }) });
  return get(`/v1/games/${encodeURIComponent(game)}/rooms?${query}`);
}

async function get<Reply>(path: string): Promise<Reply> {
  const response = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => null);
  const body = await response?.json().catch(() => null);
  if (!response?.ok || !body) throw new Error(body?.error?.message ?? "The server cannot be reached.");
  return body;
}
