/** One room: its charts, seats, errors, log, generations and whole state. */

import { element, setText } from "../pages/dom.js";
import { roomActions, seatActions } from "./actions/room.js";
import { at, get, Refusal } from "./api.js";
import { Charts, SLOTS } from "./charts.js";
import { actionButton, closeDialogs } from "./dialog.js";
import type { Generation, Inspected, Line, Sample, Screen, Seat } from "./types.js";
import { badge, Facts, moment, panel, privateCode, section, shortBuild, Table } from "./widgets.js";

const MAX_ENTITIES = 500;

function unlessGone<Answer>(path: string): Promise<Answer | null> {
  return get<Answer>(path).catch((error: unknown) => {
    if (error instanceof Refusal && error.status === 404) return null;
    throw error;
  });
}

/** The latest items of one of the room's streams. Each is fetched once. */
class Feed<Item> {
  #items: Item[] = [];
  #cursor = "";

  constructor(
    readonly path: string,
    readonly kept: number,
  ) {}

  async latest(): Promise<Item[]> {
    const page = await unlessGone<{ items: Item[]; cursor: string }>(`${this.path}?limit=500&cursor=${this.#cursor}`);
    this.#cursor = page?.cursor ?? "";
    return (this.#items = page ? [...this.#items, ...page.items].slice(-this.kept) : this.#items);
  }
}

export class RoomScreen implements Screen {
  readonly root: HTMLElement;
  readonly #id: string;
  readonly #path: string;
  readonly #feeds: [Feed<Sample>, Feed<Line>, Feed<Line>, Feed<Generation>];
  readonly #title = element("h2");
  readonly #actions = element("div", "actions");
  readonly #reason = element("p", "bad");
  readonly #facts = new Facts();
  readonly #charts = new Charts();
  readonly #seats = this.#seatTable();
  readonly #errors = lineTable("The rules have made no error.");
  readonly #log = lineTable("The rules have logged nothing.");
  readonly #generations = generationTable();
  readonly #source = element("span", "quiet");
  readonly #state = Object.assign(element("pre"), { tabIndex: 0 });
  #room: Inspected | null = null;
  #gone = false;

  constructor(id: string) {
    this.#id = this.#title.textContent = id;
    const path = (this.#path = at`rooms/${id}`);
    const feed = <Item>(name: string, kept: number) => new Feed<Item>(`${path}/${name}`, kept);
    this.#feeds = [feed("samples", SLOTS), feed("errors", 100), feed("log", 200), feed("generations", 50)];
    this.root = element(
      "div",
      "screen",
      section("Room", this.#title, this.#actions, this.#reason, this.#facts.root),
      this.#charts.root,
      panel("Seats", this.#seats.root),
      element("div", "pair", panel("Errors", this.#errors.root), panel("Log", this.#log.root)),
      element("div", "pair", panel("State", this.#state, this.#source), panel("Generations", this.#generations.root)),
    );
  }

  async refresh(): Promise<void> {
    const room = await unlessGone<Inspected>(this.#path);
    if (room) this.#show(room);
    else if (!this.#gone) this.#showGone();
    this.#gone = !room;
    const [samples, errors, log, generations] = this.#feeds;
    await Promise.all([
      samples.latest().then((items) => this.#charts.show(items)),
      errors.latest().then((items) => this.#errors.show(items.toReversed())),
      log.latest().then((items) => this.#log.show(items.toReversed())),
      generations.latest().then((items) => this.#generations.show(items.toReversed())),
    ]);
  }

  /** Its errors and log may outlive it. */
  #showGone(): void {
    closeDialogs();
    this.#title.replaceChildren(element("bdi", "", this.#room?.name ?? this.#id), " ", badge("gone"));
    this.#room = null;
    this.#actions.replaceChildren();
    setText(this.#reason, "There is no such room: it has been deleted, or ended a while ago.");
    this.#facts.root.hidden = true;
    this.#seats.show([]);
    setText(this.#source, "");
    setText(this.#state, "Nothing is left of it.");
  }

  #show(room: Inspected): void {
    if (room.state !== this.#room?.state) {
      this.#title.replaceChildren(element("bdi", "", room.name ?? room.id), " ", badge(room.state));
      this.#actions.replaceChildren(...roomActions(room, () => this.#room ?? room).map(actionButton));
    }
    this.#room = room;
    setText(this.#reason, room.reason ?? "");
    this.#facts.root.hidden = false;
    if (privateCode(room)) this.#facts.set("Private code", room.code);
    for (const key of ["id", "game", "kind", "build", "node", "generation", "tick", "players"] as const) {
      this.#facts.set(key, room[key]);
    }
    this.#seats.show(room.contents?.seats ?? []);
    this.#showState(room);
  }

  #showState({ contents, unreadable }: Inspected): void {
    if (!contents) return setText(this.#state, unreadable?.message ?? "The room has never run.");
    const selection = getSelection();
    if (selection?.type === "Range" && selection.containsNode(this.#state, true)) {
      return setText(this.#source, "Held still while its text is selected");
    }
    const { source, tick, tunables, room, entities } = contents;
    const lines = [`room ${JSON.stringify(room, null, 2)}`, `tunables ${JSON.stringify(tunables)}`, ""];
    lines.push(...entities.slice(0, MAX_ENTITIES).map((entity) => JSON.stringify(entity)));
    if (entities.length > MAX_ENTITIES) lines.push(`…and ${entities.length - MAX_ENTITIES} more entities`);
    setText(this.#source, `${source === "live" ? "Live" : "Last save"}, tick ${tick}, hidden fields included`);
    setText(this.#state, lines.join("\n"));
  }

  #seatTable(): Table<Seat> {
    const actions = (seat: Seat) => seatActions(this.#room!, seat).map(actionButton);
    return new Table("Nobody has a seat.", (seat) => seat.seat, [
      { heading: "Seat", text: (seat) => seat.seat },
      { heading: "Name", text: (seat) => seat.name },
      { heading: "Account", text: (seat) => seat.account, draw: (seat) => [element("code", "", seat.account)] },
      { heading: "Entity", text: (seat) => seat.entity ?? "spectator" },
      { heading: "Connected", text: (seat) => (seat.connected ? "yes" : "no") },
      { heading: "", text: (seat) => seat.account, draw: (seat) => [element("div", "actions", ...actions(seat))] },
    ]);
  }
}

function lineTable(empty: string): Table<Line> {
  const text = (line: Line) => (line.file ? `${line.file}:${line.line} in ${line.handler}: ` : "") + line.message;
  return new Table(empty, (line) => `${line.at_ms} ${line.tick}`, [
    { heading: "Time", text: (line) => moment(line.at_ms) },
    { heading: "Gen.", text: (line) => line.generation },
    { heading: "Tick", text: (line) => line.tick },
    { heading: "Text", text, draw: (line) => [element("code", line.level === "info" ? "" : "bad", text(line))] },
  ]);
}

function generationTable(): Table<Generation> {
  const cause = ({ from }: Generation) => ({ new: "created", asleep: "woken", waiting: "moved" })[from] ?? "taken over";
  return new Table("None in the last day.", (each) => each.generation, [
    { heading: "Gen.", text: (each) => each.generation },
    { heading: "Started", text: (each) => moment(each.at_ms) },
    { heading: "How", text: cause },
    { heading: "At tick", text: (each) => each.tick },
    { heading: "Node", text: (each) => each.node },
    { heading: "Build", text: (each) => shortBuild(each.build) },
  ]);
}
