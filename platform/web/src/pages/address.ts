/** What a play page's address asks for. docs/views.md lists the parameters. */

import type { JoinOptions, Room } from "../client/types.js";
import { keep, recall } from "./stored.js";

const OPTION = "option.";

export function playPath(game: string, query: Record<string, string> = {}): string {
  const search = String(new URLSearchParams(query));
  return `/play/${encodeURIComponent(game)}${search && `?${search}`}`;
}

export function wantedGame(): string {
  return decodeURIComponent(location.pathname.split("/")[2]);
}

export function wantedSeat(): JoinOptions {
  const query = new URLSearchParams(location.search);
  const text = (key: string) => query.get(key) || undefined;
  const flag = (key: string) => (query.has(key) && !["0", "false"].includes(query.get(key)!)) || undefined;
  const given = [...query].filter(([key]) => key.startsWith(OPTION));
  const options = Object.fromEntries(given.map(([key, value]) => [key.slice(OPTION.length), jsonOrText(value)]));
  const name = text("name") ?? recall("localStorage", "name");
  return {
    room: text("room"),
    id: text("id"),
    code: text("code"),
    kind: text("kind"),
    private: flag("private"),
    spectate: flag("spectate"),
    options: { ...options, ...(name && { name }) },
    resume: new URLSearchParams(location.hash.slice(1)).get("resume") ?? undefined,
    token: takeToken(),
  };
}

/** The address that brings a friend to this very room. */
export function shareLink(room: Room, wanted: JoinOptions): string {
  const code = room.code ?? wanted.code;
  const query: Record<string, string> = code ? { code } : wanted.room ? { room: wanted.room } : { id: room.id };
  if (wanted.room && wanted.kind) query.kind = wanted.kind;
  return location.origin + playPath(room.game.id, query);
}

/** A private room that was just made is from now on asked for by its code. */
export function settleAddress({ code }: Room): void {
  const address = new URL(location.href);
  if (!code || !address.searchParams.has("private")) return;
  address.searchParams.delete("private");
  address.searchParams.set("code", code);
  history.replaceState(null, "", address);
}

/** A studio's token comes in the fragment, which no server logs. It leaves the address bar at once. */
function takeToken(): string | undefined {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    keep("sessionStorage", "token", given);
    history.replaceState(null, "", location.pathname + location.search);
  }
  return given ?? recall("sessionStorage", "token") ?? undefined;
}

function jsonOrText(value: string): unknown {
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}
