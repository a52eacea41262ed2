/**
 * One field for a code, a link or a room's name. It says where it leads before it goes there.
 *
 * Six characters that could be a code, or five to seven letters and digits with a digit among them, lead to a private
 * room. The name of one of the game's first 500 public rooms leads to it, in any case and spacing. Any other name opens
 * a public room, named in lower case, if the game lets anyone name one.
 */

import { playPath, withoutFullStop } from "./address.js";
import { type ListedGame, listRooms, type RoomPage } from "./directory.js";
import { element, form, link } from "./dom.js";

const MAX_ROOMS = 500; // the longest page that the gateway gives
const MAX_NAME = 128;
const FRESH_MS = 3000;
const CREATE = "Create a public room";
const JOIN = "Join the public room";
const CODE = /^[2-9A-HJKMNP-Z]{6}$/;
const MISTYPED_CODE = /^(?=.*\d)[A-Z\d]{5,7}$/; // as a room's name, it would all but publish the code

/** What a text could mean. With no `path`, it leads nowhere, and `about` says why. */
interface Way {
  /** Its first word goes on the button. */
  readonly label: string;
  readonly about: (string | Node)[];
  readonly path?: string;
}

export class Finder {
  readonly element: HTMLElement;
  readonly field = Object.assign(element("input"), { required: true, autocomplete: "off", spellcheck: false });
  readonly #game: ListedGame;
  readonly #go = element("button", "", "Go");
  readonly #hint = Object.assign(element("p", "quiet"), { role: "status" });
  #rooms: { page: Promise<RoomPage | null>; atMs: number } | null = null;
  #told: Way | null = null;

  constructor(game: ListedGame, text = "") {
    this.#game = game;
    const label = "Code, link or room name";
    Object.assign(this.field, { placeholder: label, ariaLabel: label, autocapitalize: "off", value: text });
    this.field.oninput = () => void this.#explain();
    this.element = form("finder", () => void this.#submit(), this.field, this.#go, this.#hint);
  }

  async #explain(): Promise<Way | null> {
    const text = this.field.value;
    const [way = null, other] = await this.#ways(text.trim());
    if (text !== this.field.value) return null;
    this.#told = way;
    this.#go.textContent = way?.label.split(" ")[0] ?? "Go";
    const instead = other?.path ? [" Or ", link("", other.path, other.label.toLowerCase()), "."] : [];
    this.#hint.replaceChildren(...(way?.about ?? []), ...instead);
    return way;
  }

  /** A public room is made only once the page has said so, however quick the typing or slow the list. */
  async #submit(): Promise<void> {
    const told = this.#told;
    const way = await this.#explain();
    if (way?.path && (way.label !== CREATE || (told?.label === CREATE && told.path === way.path))) {
      location.assign(way.path);
    }
  }

  /** The likeliest first. */
  async #ways(text: string): Promise<Way[]> {
    if (!text) return [];
    if (/:\/\/|\/play\//.test(text)) return [byLink(text)];
    const code = withoutFullStop(text)
      .toUpperCase()
      .replace(/^CODE\b:?|[\s-]/g, "");
    const { listed, way } = await this.#byName(text);
    if (!CODE.test(code) && !MISTYPED_CODE.test(code)) return [way];
    const about = [`Joins the private room with the code ${code}.`];
    const byCode = { label: "Join by code", about, path: this.#pathTo({ code }) };
    return listed ? [way, byCode] : [byCode, way];
  }

  async #byName(text: string): Promise<{ listed: boolean; way: Way }> {
    const page = await this.#list();
    const same = (page?.rooms ?? []).filter(({ name }) => name !== null && folded(name) === folded(text));
    const found = same.toSorted((a, b) => b.players - a.players)[0]?.name;
    const creates = this.#game.named_rooms === "anyone";
    const room = found ?? (creates ? folded(text) : text);
    const [name, path] = [element("bdi", "", `“${room}”`), this.#pathTo({ room })];
    const complete = page?.next === null;
    let way: Way = { label: JOIN, about: ["Joins the public room ", name, "."], path };
    if ([...room].length > MAX_NAME) {
      way = { label: "Go", about: [`A room's name has at most ${MAX_NAME} characters.`] };
    } else if (!found && creates) {
      const when = complete ? "" : ", unless it exists";
      way = { label: CREATE, about: ["Creates the public room ", name, `${when}. Anyone can see it and join.`], path };
    } else if (!found && complete) {
      way = { label: "Go", about: ["No room is named ", name, ". A code has six letters and digits."] };
    }
    return { listed: Boolean(found), way };
  }

  /** A name that this page's address gave goes along. */
  #pathTo(place: Record<string, string>): string {
    const name = new URLSearchParams(location.search).get("name");
    return playPath(this.#game.id, { ...place, ...(name && { name }) });
  }

  #list(): Promise<RoomPage | null> {
    if (!this.#rooms || performance.now() - this.#rooms.atMs > FRESH_MS) {
      this.#rooms = { page: listRooms(this.#game.id, null, MAX_ROOMS).catch(() => null), atMs: performance.now() };
    }
    return this.#rooms.page;
  }
}

/** Only the path is followed, so a pasted link never leads off this site. */
function byLink(text: string): Way {
  const path = /\/play\/[\w-]+(\?\S*)?/.exec(text)?.[0];
  if (!path) return { label: "Go", about: ["That link does not lead to a room."] };
  return { label: "Join", about: ["Joins the room that this link leads to."], path: withoutFullStop(path) };
}

/** The API tells names apart by case and spacing. Friends who agree on one aloud do not. */
function folded(name: string): string {
  return name.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");
}
