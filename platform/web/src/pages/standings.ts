/** The home page's "my games", queues and leaderboards. */

import { leaderboard, leaderboards, myRooms, queues } from "../ranking/index.js";
import type { HeldSeat, Leaderboard, LeaderboardEntry, Queue } from "../ranking/types.js";
import { playPath } from "./address.js";
import { type ListedGame, REFRESH_MS } from "./directory.js";
import { element, link, twoLines } from "./dom.js";
import { recall } from "./stored.js";

const TOP = 5;

/** A studio's token, if the play page was given one in this tab. Otherwise the guest asks. */
const asker = () => ({ token: recall("sessionStorage", "token") ?? undefined });

/** Hidden until the player has a seat somewhere. */
export function myGames(games: readonly ListedGame[]): HTMLElement {
  const card = Object.assign(element("section", "card"), { hidden: true, ariaLabel: "My games" });
  const row = (seat: HeldSeat) => {
    const title = [games.find(({ id }) => id === seat.game)?.title ?? seat.game, seat.name].filter(Boolean).join(" · ");
    const lines = twoLines(title, seat.status);
    return element("li", "", lines, link("button", playPath(seat.game, { id: seat.room }), "Open"));
  };
  keepFresh(
    () => myRooms(location.origin, asker()),
    (seats) => {
      card.hidden = seats.length === 0;
      if (card.hidden) return card.replaceChildren();
      card.replaceChildren(element("h2", "", "My games"), element("div", "rooms", element("ul", "", ...seats.map(row))));
    },
  );
  return card;
}

export function queueList(game: ListedGame): HTMLElement | null {
  if (!game.queues.length) return null;
  const list = element("ul");
  const row = ({ name, title, waiting, estimate_s }: Queue) => {
    const facts = [`${waiting} waiting`, estimate_s !== null && `about ${Math.ceil(estimate_s)} s`].filter(Boolean);
    const lines = twoLines(title, facts.join(" · "));
    return element("li", "", lines, link("button", playPath(game.id, { queue: name }), "Find a match"));
  };
  keepFresh(
    () => queues(location.origin, game.id),
    (found) => list.replaceChildren(...found.map(row)),
  );
  return element("div", "rooms", list);
}

export function boardList(game: ListedGame): HTMLElement | null {
  if (!game.leaderboards.length) return null;
  const area = element("div", "lines");
  void leaderboards(location.origin, game.id).then(
    (boards) => area.replaceChildren(...boards.map((board, place) => boardPanel(game.id, board, place === 0))),
    () => area.remove(),
  );
  return area;
}

/** The top, and the player's own entry. A closed one asks for nothing. */
function boardPanel(game: string, board: Leaderboard, open: boolean): HTMLElement {
  const list = element("ul");
  const panel = Object.assign(element("details", "rooms", element("summary", "", board.title), list), { open });
  const read = async () => {
    const [top, own] = await Promise.all([
      leaderboard(location.origin, game, board.name, { limit: TOP }),
      leaderboard(location.origin, game, board.name, { ...asker(), accounts: ["me"] }).catch(() => null),
    ]);
    return { entries: top.entries, own: own?.entries.at(0) };
  };
  const draw = ({ entries, own }: Awaited<ReturnType<typeof read>>) => {
    const shown = own && !entries.some(({ account }) => account === own.account) ? [...entries, own] : entries;
    const rows = shown.map((entry) => entryRow(board, entry, entry.account === own?.account));
    list.replaceChildren(...(rows.length ? rows : [element("li", "quiet", "Nobody is here yet.")]));
  };
  const refresh = keepFresh(read, draw, () => panel.open);
  panel.ontoggle = () => void refresh();
  return panel;
}

function entryRow(board: Leaderboard, { rank, name, score }: LeaderboardEntry, isOwn: boolean): HTMLElement {
  const figure = score.toLocaleString(undefined, { maximumFractionDigits: board.ladder ? 1 : 3 });
  const who = element("div", "", element("bdi", "", name));
  const own = isOwn && element("span", "quiet", "you");
  return element("li", "", element("span", "quiet", `${rank}.`), who, own, element("b", "", figure));
}

/** Draws only a change, since drawing takes the focus away. What was last shown stays through a failure. */
function keepFresh<Value>(read: () => Promise<Value>, draw: (value: Value) => void, isWanted = () => true) {
  let shown = "";
  const refresh = async () => {
    const value = isWanted() && (!document.hidden || !shown) ? await read().catch(() => null) : null;
    if (value === null || JSON.stringify(value) === shown) return;
    shown = JSON.stringify(value);
    draw(value);
  };
  const repeat = () => void refresh().then(() => setTimeout(repeat, REFRESH_MS));
  repeat();
  return refresh;
}
