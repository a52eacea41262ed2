/** A game's queues and leaderboards, with the way to remove a cheat's entry. */

import { element, form, messageOf } from "../pages/dom.js";
import type { Leaderboard, LeaderboardEntry, LeaderboardPage, Queue } from "../ranking/types.js";
import { ask, at, get } from "./api.js";
import { type Action, actionButton } from "./dialog.js";
import { choice, isolated, panel, Table } from "./widgets.js";

const ENTRIES = 50;

type Row = LeaderboardEntry & Pick<LeaderboardPage, "board" | "season">;

/** Each panel is hidden in a game that declares nothing for it. */
export class RankingPanels {
  readonly roots: readonly HTMLElement[];
  readonly #game: string;
  readonly #queues = queueTable();
  readonly #entries = this.#entryTable();
  readonly #choice = choice("Leaderboard", {}, () => void this.#showChosen());
  readonly #account = Object.assign(element("input"), { ariaLabel: "Round an account", placeholder: "Account" });
  #listed = "";

  constructor(game: string) {
    this.#game = game;
    const finder = form("actions", () => void this.#showChosen(), this.#account, element("button", "", "Find"));
    this.roots = [panel("Queues", this.#queues.root), panel("Leaderboards", this.#entries.root, this.#choice, finder)];
    for (const root of this.roots) root.hidden = true;
  }

  async refresh(): Promise<void> {
    const [{ queues }, { leaderboards }] = await Promise.all([
      get<{ queues: Queue[] }>(at`games/${this.#game}/queues`),
      get<{ leaderboards: Leaderboard[] }>(at`games/${this.#game}/leaderboards`),
    ]);
    this.#queues.show(queues);
    this.#offer(leaderboards);
    this.roots[0].hidden = queues.length === 0;
    this.roots[1].hidden = leaderboards.length === 0;
    if (leaderboards.length) await this.#showChosen();
  }

  #offer(boards: readonly Leaderboard[]): void {
    const options = boards.flatMap(({ name, title, season, seasons }) =>
      [...new Set([season, ...seasons])].map((each) => [each ? `${title}: ${each}` : title, `${name} ${each ?? ""}`]),
    );
    if (this.#listed === JSON.stringify(options)) return;
    this.#listed = JSON.stringify(options);
    const chosen = this.#choice.value;
    this.#choice.replaceChildren(...options.map(([text, value]) => new Option(text, value, false, value === chosen)));
  }

  async #showChosen(): Promise<void> {
    const [chosen, around] = [this.#choice.value, this.#account.value.trim()];
    const [board, season] = chosen.split(" ");
    const query = new URLSearchParams({ limit: String(ENTRIES), ...(season && { season }), ...(around && { around }) });
    try {
      const page = await get<LeaderboardPage>(`${at`games/${this.#game}/leaderboards/${board}`}?${query}`);
      const rows = page.entries.map((entry) => ({ ...entry, board, season: page.season }));
      if (chosen === this.#choice.value) this.#entries.show(rows, around ? "That account has no entry." : undefined);
    } catch (error) {
      this.#entries.show([], messageOf(error));
    }
  }

  #entryTable(): Table<Row> {
    const remove = (row: Row) => [element("div", "actions", actionButton(removeEntry(this.#game, row)))];
    return new Table("Nobody is on it yet.", (row) => `${row.board} ${row.season} ${row.account}`, [
      { heading: "Rank", text: (row) => row.rank },
      { heading: "Name", text: (row) => row.name, draw: (row) => [element("bdi", "", row.name)] },
      { heading: "Account", text: (row) => row.account, draw: (row) => [element("code", "", row.account)] },
      { heading: "Score", text: (row) => Number(row.score.toFixed(3)) },
      { heading: "", text: (row) => row.name, draw: remove },
    ]);
  }
}

function removeEntry(game: string, { board, season, account, name }: Row): Action {
  const path = at`games/${game}/leaderboards/${board}/${account}` + (season ? `?season=${season}` : "");
  const effect = season ? "Its next score enters it again" : "It loses its rating, and starts again as a newcomer";
  return {
    label: "Remove",
    on: `${isolated(name)} from ${board}`,
    about: `Deletes this account's entry. ${effect}, unless you ban it.`,
    danger: true,
    run: () => ask("DELETE", path).then(() => "The entry is removed."),
  };
}

function queueTable(): Table<Queue> {
  return new Table("The game has no queue.", (queue) => queue.name, [
    { heading: "Queue", text: (queue) => queue.name },
    { heading: "Teams", text: (queue) => `${queue.teams} of ${queue.team_size}` },
    { heading: "Ladder", text: (queue) => queue.ladder },
    { heading: "Waiting", text: (queue) => queue.waiting },
    { heading: "Usual wait", text: ({ estimate_s }) => (estimate_s === null ? null : `${estimate_s.toFixed(1)} s`) },
  ]);
}
