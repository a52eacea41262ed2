/** The whole cluster: its charts, nodes, games with their builds, and rooms. */

import { element, link } from "../pages/dom.js";
import { drain, EXPORT, IMPORT } from "./actions/cluster.js";
import { at, get } from "./api.js";
import { Charts, SLOTS } from "./charts.js";
import { actionButton } from "./dialog.js";
import { gameButtons } from "./game.js";
import { Pager } from "./pager.js";
import type { Cluster, ClusterNode, Game, Room, Sample, Screen } from "./types.js";
import { badge, choice, Facts, panel, privateCode, shortBuild, Table } from "./widgets.js";

const STATES = { "": "Any state", awake: "Awake", resting: "At rest", aside: "Set aside" };

export class Overview implements Screen {
  readonly #facts = new Facts();
  readonly #charts = new Charts();
  readonly #nodes = nodeTable();
  readonly #games = gameTable();
  readonly #rooms = roomTable();
  readonly #pager = new Pager();
  readonly #game = choice("Game", { "": "All games" }, () => this.#pager.reset());
  readonly #state = choice("State", STATES, () => this.#pager.reset());
  readonly #search = Object.assign(element("input"), {
    type: "search",
    placeholder: "Name, code or id",
    ariaLabel: "Search rooms",
    maxLength: 128,
    oninput: () => this.#pager.reset(),
  });
  #samples: Sample[] = [];

  readonly root = element(
    "div",
    "screen",
    panel("Cluster", this.#facts.root, actionButton(EXPORT), actionButton(IMPORT)),
    this.#charts.root,
    panel("Nodes", this.#nodes.root),
    panel("Games and builds", this.#games.root),
    panel("Rooms", this.#rooms.root, this.#search, this.#game, this.#state, ...this.#pager.buttons),
  );

  async refresh(): Promise<void> {
    const asked = { game: this.#game.value, state: this.#state.value, search: this.#search.value.trim() };
    const filters = Object.entries({ ...asked, cursor: this.#pager.cursor });
    const [cluster, samples, page] = await Promise.all([
      get<Cluster>(at`cluster`),
      get<{ items: Sample[] }>(at`cluster/samples?after_ms=${this.#samples.at(-1)?.at_ms ?? 0}`),
      get<{ rooms: Room[]; next: string | null }>(at`rooms?` + new URLSearchParams(filters.filter(([, set]) => set))),
    ]);
    this.#showCluster(cluster);
    this.#samples = [...this.#samples, ...samples.items].slice(-SLOTS);
    this.#charts.show(this.#samples);
    this.#rooms.show(page.rooms, page.next === null ? undefined : "None so far. Next searches on.");
    this.#pager.found(page.next);
  }

  #showCluster({ games, nodes, warden, capacity, waiting, aside }: Cluster): void {
    const total = (key: "players" | "awake" | "resting") => games.reduce((sum, game) => sum + game[key], 0);
    this.#facts.set("Players", total("players"));
    this.#facts.set("Rooms awake", total("awake"));
    this.#facts.set("At rest", total("resting"));
    this.#facts.set("Set aside", aside, aside > 0);
    this.#facts.set("Waiting for a host", waiting, waiting > 0);
    this.#facts.set("Capacity", capacity, !["available", "starting"].includes(capacity));
    this.#facts.set("Warden", warden ? "leading" : "none", !warden);
    this.#nodes.show(nodes);
    this.#games.show(games);
    const offered = new Set([...this.#game.options].map(({ value }) => value));
    for (const { id } of games) if (!offered.has(id)) this.#game.add(new Option(id, id));
  }
}

function nodeTable(): Table<ClusterNode> {
  const state = ({ draining }: ClusterNode) => (draining ? "draining" : "in service");
  return new Table("No node is running.", (node) => node.name, [
    { heading: "Node", text: (node) => node.name },
    { heading: "State", text: state, draw: (node) => [badge(state(node))] },
    { heading: "Rooms", text: (node) => node.rooms },
    { heading: "Players", text: (node) => node.players },
    { heading: "Spares", text: (node) => node.spares },
    { heading: "", text: state, draw: (node) => [element("div", "actions", actionButton(drain(node)))] },
  ]);
}

function gameTable(): Table<Game> {
  const door = ({ closed }: Game) => (closed ? "closed" : "open");
  const builds = (game: Game) =>
    game.builds
      .map(({ id, rooms }, old) => `${shortBuild(id)} ${old ? "earlier" : "current"}, ${rooms} running`)
      .join("\n");
  const actions = (game: Game) => [link("button", `#/games/${game.id}`, "Builds and errors"), ...gameButtons(game)];
  return new Table("No game has been deployed.", (game) => game.id, [
    { heading: "Game", text: (game) => game.id },
    { heading: "Joins", text: door, draw: (game) => [badge(door(game))] },
    { heading: "Builds", text: builds, draw: (game) => [element("code", "", builds(game))] },
    { heading: "Awake", text: (game) => game.awake },
    { heading: "At rest", text: (game) => game.resting },
    { heading: "Players", text: (game) => game.players },
    { heading: "", text: door, draw: (game) => [element("div", "actions", ...actions(game))] },
  ]);
}

function roomTable(): Table<Room> {
  return new Table("There are no such rooms.", (room) => room.id, [
    { heading: "Room", text: (room) => room.id, draw: ({ id }) => [link("id", `#/rooms/${id}`, id)] },
    { heading: "Name", text: (room) => room.name },
    { heading: "Code", text: (room) => privateCode(room) },
    { heading: "Game", text: (room) => room.game },
    { heading: "Kind", text: (room) => room.kind },
    { heading: "State", text: (room) => room.state, draw: (room) => [badge(room.state)] },
    { heading: "Players", text: (room) => room.players },
    { heading: "Tick", text: (room) => room.tick },
    { heading: "Generation", text: (room) => room.generation },
    { heading: "Build", text: (room) => shortBuild(room.build) },
    { heading: "Node", text: (room) => room.node },
  ]);
}
