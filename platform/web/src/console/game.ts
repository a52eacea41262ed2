/** One game: the errors of all its rooms, its builds with the way back to an earlier one, and its ranking. */

import { element, link, setText } from "../pages/dom.js";
import { gameActions, outcomeOf, rollBack } from "./actions/game.js";
import { at, get } from "./api.js";
import { actionButton } from "./dialog.js";
import { RankingPanels } from "./ranking.js";
import type { Cluster, Deploys, ErrorGroup, Game, Screen } from "./types.js";
import { badge, Facts, moment, panel, section, shortBuild, Table } from "./widgets.js";

interface Build {
  id: string;
  place: "current" | "earlier" | "retired";
  rooms: number;
}

export function gameButtons(game: Game): HTMLElement[] {
  return [link("button", `#/bans/${game.id}`, "Bans"), ...gameActions(game).map(actionButton)];
}

export class GameScreen implements Screen {
  readonly root: HTMLElement;
  readonly #id: string;
  readonly #title = element("h2");
  readonly #actions = element("div", "actions");
  readonly #facts = new Facts();
  readonly #builds = this.#buildTable();
  readonly #errors = errorTable();
  readonly #deploy = element("p");
  readonly #ranking: RankingPanels;
  #closed: string | null | undefined;

  constructor(id: string) {
    this.#id = this.#title.textContent = id;
    this.#ranking = new RankingPanels(id);
    this.root = element(
      "div",
      "screen",
      section("Game", this.#title, this.#actions, this.#facts.root),
      panel("Errors", this.#errors.root),
      panel("Builds", element("div", "screen", this.#deploy, this.#builds.root)),
      ...this.#ranking.roots,
    );
  }

  async refresh(): Promise<void> {
    const [deploys, { errors }, cluster] = await Promise.all([
      get<Deploys>(at`games/${this.#id}/deploys`),
      get<{ errors: ErrorGroup[] }>(at`games/${this.#id}/errors`),
      get<Cluster>(at`cluster`),
    ]);
    const game = cluster.games.find(({ id }) => id === this.#id);
    if (game) this.#showGame(game);
    this.#errors.show(errors);
    this.#showBuilds(deploys, new Map(game?.builds.map(({ id, rooms }) => [id, rooms])));
    await this.#ranking.refresh();
  }

  #showGame(game: Game): void {
    if (game.closed !== this.#closed) {
      this.#title.replaceChildren(game.id, " ", badge(game.closed ? "closed" : "open"));
      this.#actions.replaceChildren(...gameButtons(game));
    }
    this.#closed = game.closed;
    this.#facts.set("Players", game.players);
    this.#facts.set("Rooms awake", game.awake);
    this.#facts.set("At rest", game.resting);
  }

  /** A retired build cannot be rolled back to, and is listed while rooms still run it. */
  #showBuilds({ current, earlier, deploy }: Deploys, running: Map<string, number>): void {
    const ids = new Set([...(current ? [current] : []), ...earlier, ...running.keys()]);
    const placeOf = (id: string) => (id === current ? "current" : earlier.includes(id) ? "earlier" : "retired");
    this.#builds.show([...ids].map((id) => ({ id, place: placeOf(id), rooms: running.get(id) ?? 0 })));
    setText(this.#deploy, deploy ? `Last deploy, to ${shortBuild(deploy.build)}: ${outcomeOf(deploy)}` : "");
    this.#deploy.className = deploy?.error || deploy?.refused ? "bad" : "quiet";
  }

  #buildTable(): Table<Build> {
    const back = ({ id, place }: Build) => (place === "earlier" ? [actionButton(rollBack(this.#id, id))] : []);
    return new Table("No build has been deployed.", (build) => build.id, [
      { heading: "Build", text: (build) => build.id, draw: (build) => [element("code", "", build.id)] },
      { heading: "State", text: (build) => build.place, draw: (build) => [badge(build.place)] },
      { heading: "Rooms running", text: (build) => build.rooms },
      { heading: "", text: (build) => build.place, draw: (build) => [element("div", "actions", ...back(build))] },
    ]);
  }
}

function errorTable(): Table<ErrorGroup> {
  const place = ({ file, line }: ErrorGroup) => `${file}:${line}`;
  const text = ({ handler, message }: ErrorGroup) => `In ${handler}: ${message}`;
  const rooms = (group: ErrorGroup) => group.rooms.map((id) => element("div", "", link("id", `#/rooms/${id}`, id)));
  return new Table("The rules have made no error in the last week.", place, [
    { heading: "Where", text: place, draw: (group) => [element("code", "", place(group))] },
    { heading: "Times", text: (group) => group.count },
    { heading: "Last", text: (group) => moment(group.last_ms) },
    { heading: "Latest text", text, draw: (group) => [element("code", "bad", text(group))] },
    { heading: "Build", text: (group) => shortBuild(group.build) },
    { heading: "Latest rooms", text: (group) => group.rooms.join(), draw: rooms },
  ]);
}
