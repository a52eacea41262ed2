/** What `tickroom/ranking` takes and gives. Replies are the routes' JSON. */

export interface TokenOptions {
  /** As for `join`. Without it, this tab's guest, if it has played. */
  readonly token?: string | (() => string | Promise<string>);
}

export interface LeaderboardOptions extends TokenOptions {
  /** By default, the one that it is now. */
  readonly season?: string;
  readonly limit?: number;
  readonly offset?: number;
  /** An account, or "me". */
  readonly around?: string;
  readonly accounts?: readonly string[];
}

export interface LeaderboardEntry {
  readonly rank: number;
  readonly account: string;
  /** A player's own text: never show it as markup. */
  readonly name: string;
  readonly score: number;
}

export interface LeaderboardPage {
  readonly board: string;
  readonly season: string | null;
  readonly total: number;
  readonly entries: readonly LeaderboardEntry[];
}

export interface Leaderboard {
  readonly name: string;
  readonly title: string;
  readonly ladder: boolean;
  readonly order: "high" | "low";
  readonly season: string | null;
  readonly seasons: readonly string[];
}

export interface Queue {
  readonly name: string;
  readonly title: string;
  readonly kind: string;
  readonly ladder: string | null;
  readonly teams: number;
  readonly team_size: number;
  readonly waiting: number;
  readonly estimate_s: number | null;
}

export interface Rating {
  readonly mu: number;
  readonly sigma: number;
  readonly ordinal: number;
  readonly matches: number;
}

export interface Profile {
  readonly name: string | null;
  readonly counters: Readonly<Record<string, number>>;
  readonly unlocks: readonly string[];
  readonly ratings: Readonly<Record<string, Rating>>;
}

export interface HeldSeat {
  /** Give it to `join` as `id`. */
  readonly room: string;
  readonly game: string;
  readonly kind: string;
  readonly name: string | null;
  readonly state: string;
  readonly players: number;
  readonly status: string;
  readonly changed_ms: number;
}
