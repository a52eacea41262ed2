/** The home page: every game, with its open rooms. */

import { playPath } from "./address.js";
import { type ListedGame, type ListedKind, type ListedRoom, listGames, listRooms, REFRESH_MS } from "./directory.js";
import { button, element, link, messageOf, twoLines } from "./dom.js";
import { Finder } from "./finder.js";
import { boardList, myGames, queueList } from "./standings.js";
import { keep, recall } from "./stored.js";

const PAGE_ROOMS = 10;

class RoomList {
  readonly element = element("div", "rooms");
  readonly #game: ListedGame;
  #cursor: string | null = null;
  #shown = "";

  constructor(game: ListedGame) {
    this.#game = game;
  }

  async keepFresh(): Promise<void> {
    if (!document.hidden || !this.#shown) await this.#show(this.#cursor);
    setTimeout(() => void this.keepFresh(), REFRESH_MS);
  }

  async #show(cursor: string | null): Promise<void> {
    this.#cursor = cursor;
    const page = await listRooms(this.#game.id, cursor, PAGE_ROOMS).catch(messageOf);
    const shown = JSON.stringify([cursor, page]);
    if (cursor !== this.#cursor || shown === this.#shown) return; // drawing it again would take the focus away
    this.#shown = shown;
    if (typeof page === "string") return this.element.replaceChildren(element("p", "quiet", page));
    // Names that anyone can make pile up for ever. Those that a studio's backend made are its places, empty or not.
    const hidesEmpty = this.#game.named_rooms === "anyone";
    const rows = page.rooms.filter((room) => room.players || !hidesEmpty).map((room) => roomRow(this.#game, room));
    const restAreEmpty = hidesEmpty && page.rooms.at(-1)?.state === "asleep"; // rooms that are awake come first
    const first = cursor !== null && button("", "First page", () => void this.#show(null));
    const more = page.next !== null && !restAreEmpty && button("", "More rooms", () => void this.#show(page.next));
    const list = rows.length
      ? element("ul", "", ...rows)
      : element("p", "quiet", more ? "These rooms are empty." : "No public room is open. Play starts one.");
    this.element.replaceChildren(list, element("div", "actions", first, more));
  }
}

function roomRow(game: ListedGame, room: ListedRoom): HTMLElement {
  const facts = [...(game.kinds.length > 1 ? [room.kind] : []), ...Object.values({ ...room.options, ...room.listing })];
  const details = facts.map((fact) => (typeof fact === "string" ? fact : JSON.stringify(fact))).join(" · ");
  const where: Record<string, string> = room.name ? { room: room.name } : { id: room.id };
  const watchable = room.players > 0 && game.kinds.some(({ name, spectators }) => name === room.kind && spectators > 0);
  const closed = room.locked ? "Locked" : room.free <= 0 && "Full";
  return element(
    "li",
    "",
    twoLines(room.name ?? "Quick play", details),
    element("span", "quiet", `${room.players}/${room.seats}`),
    watchable && link("button", playPath(game.id, { ...where, spectate: "1" }), "Watch"),
    closed ? element("span", "quiet", closed) : link("button", playPath(game.id, where), "Join"),
  );
}

function gameCard(game: ListedGame): HTMLElement {
  const heading = [element("h2", "", game.title), element("p", "quiet", game.description)];
  if (!game.guests)
    return element("section", "card", ...heading, element("p", "", "Sign in at this game's own site to play."));
  const isDefault = ({ name }: ListedKind) => Number(name === game.default_kind);
  const kinds = game.kinds.toSorted((a, b) => isDefault(b) - isDefault(a));
  const starts = kinds.map(({ name }) => {
    const kind: Record<string, string> = game.kinds.length > 1 ? { kind: name } : {};
    const style = name === game.default_kind ? "button start primary" : "button start";
    const play = link(style, playPath(game.id, kind), kind.kind ? `Play ${name}` : "Play");
    return element(
      "div",
      "actions",
      play,
      link("button", playPath(game.id, { ...kind, private: "1" }), "Private room"),
    );
  });
  const rooms = new RoomList(game);
  void rooms.keepFresh();
  const lists = [queueList(game), new Finder(game).element, rooms.element, boardList(game)];
  return element("section", "card", ...heading, ...starts, ...lists);
}

async function showGames(area: HTMLElement): Promise<void> {
  const games = await listGames().catch(messageOf);
  if (typeof games !== "string" && games.length) return area.replaceChildren(myGames(games), ...games.map(gameCard));
  const text = typeof games === "string" ? games : "No game is deployed yet. `tickroom deploy DIR` adds one.";
  area.replaceChildren(element("p", "card", text));
  setTimeout(() => void showGames(area), REFRESH_MS);
}

const name = document.getElementById("name") as HTMLInputElement;
name.value = recall("localStorage", "name") ?? "";
name.oninput = () => keep("localStorage", "name", name.value.trim());
void showGames(document.getElementById("games")!);
