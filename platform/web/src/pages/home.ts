/** The home page: every game, with its open rooms. */

import { playPath } from "./address.js";
import { type ListedGame, type ListedRoom, listGames, listRooms } from "./directory.js";
import { button, element, link, messageOf } from "./dom.js";
import { keep, recall } from "./stored.js";

const REFRESH_MS = 5000;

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
    const page = await listRooms(this.#game.id, cursor).catch(messageOf);
    const shown = JSON.stringify([cursor, page]);
    if (cursor !== this.#cursor || shown === this.#shown) return; // drawing it again would take the focus away
    this.#shown = shown;
    if (typeof page === "string") return this.element.replaceChildren(element("p", "quiet", page));
    const rows = page.rooms.map((room) => roomRow(this.#game, room));
    const first = cursor !== null && button("", "First page", () => void this.#show(null));
    const more = page.next !== null && button("", "More rooms", () => void this.#show(page.next));
    const list = rows.length
      ? element("ul", "", ...rows)
      : element("p", "quiet", "No rooms are open. Play starts one.");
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
    element("div", "", element("bdi", "", room.name ?? "Quick play"), element("bdi", "quiet", details)),
    element("span", "quiet", `${room.players}/${room.seats}`),
    watchable && link("button", playPath(game.id, { ...where, spectate: "1" }), "Watch"),
    closed ? element("span", "quiet", closed) : link("button", playPath(game.id, where), "Join"),
  );
}

/** A field that opens the play page with one parameter. */
function openBy(game: ListedGame, key: "room" | "code", label: string): HTMLElement {
  const field = Object.assign(element("input"), {
    placeholder: label,
    ariaLabel: label,
    required: true,
    maxLength: 64,
  });
  const form = element("form", "", field, element("button", "", "Go"));
  form.onsubmit = (event) => {
    event.preventDefault();
    if (field.value.trim()) location.assign(playPath(game.id, { [key]: field.value.trim() }));
  };
  return form;
}

function gameCard(game: ListedGame): HTMLElement {
  const heading = [element("h2", "", game.title), element("p", "quiet", game.description)];
  if (!game.guests)
    return element("section", "card", ...heading, element("p", "", "Sign in at this game's own site to play."));
  const starts = game.kinds.map(({ name }) => {
    const kind: Record<string, string> = game.kinds.length > 1 ? { kind: name } : {};
    const play = link("button primary", playPath(game.id, kind), kind.kind ? `Play ${name}` : "Play");
    return element(
      "div",
      "actions",
      play,
      link("button", playPath(game.id, { ...kind, private: "1" }), "Private room"),
    );
  });
  const named = game.named_rooms === "anyone" && openBy(game, "room", "Room name");
  const rooms = new RoomList(game);
  void rooms.keepFresh();
  return element(
    "section",
    "card",
    ...heading,
    ...starts,
    element("div", "actions", named, openBy(game, "code", "Code")),
    rooms.element,
  );
}

async function showGames(area: HTMLElement): Promise<void> {
  const games = await listGames().catch(messageOf);
  if (typeof games !== "string" && games.length) return area.replaceChildren(...games.map(gameCard));
  const text = typeof games === "string" ? games : "No game is deployed yet. `tickroom deploy DIR` adds one.";
  area.replaceChildren(element("p", "card", text));
  setTimeout(() => void showGames(area), REFRESH_MS);
}

const name = document.getElementById("name") as HTMLInputElement;
name.value = recall("localStorage", "name") ?? "";
name.oninput = () => keep("localStorage", "name", name.value.trim());
void showGames(document.getElementById("games")!);
