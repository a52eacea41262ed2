/** What an operator can do, and the request that does it. */

import { element } from "../pages/dom.js";
import { ask, at, send } from "./api.js";
import type { Action, Field, Form } from "./dialog.js";
import type { ClusterNode, Contents, Game, Inspected, Seat, Swept } from "./types.js";

const REASON: Field = { name: "reason", label: "Reason, shown to players" };
const TEXT: Field = { name: "text", label: "Text", required: true };
const HOURS: Field = { name: "hours", label: "Hours (empty: for good)", type: "number" };

const reasonOf = (form: Form) => ({ reason: form.reason.value || null });
const plural = (count: number) => `${count} room${count === 1 ? "" : "s"}`;

async function post(path: string, done: string, body?: object): Promise<string> {
  await ask("POST", path, body);
  return done;
}

function changed({ rooms, failed }: Swept): string {
  const errors = Object.values(failed);
  if (errors.length) throw new Error(`Done in ${plural(rooms.length)}; ${errors.length} refused: ${errors[0].message}`);
  return plural(rooms.length);
}

export function roomActions(room: Inspected, contents: () => Contents | null): Action[] {
  const path = at`rooms/${room.id}`;
  const plain = (label: string, name: string, about: string, danger = false): Action => ({
    label,
    about,
    danger,
    run: () => post(`${path}/${name}`, "Done."),
  });
  const erase: Action = {
    label: "Delete",
    about: "Ends the room, and erases its save, journal and log. This cannot be undone.",
    danger: true,
    async run() {
      await ask("DELETE", path);
      location.hash = "#/";
      return "The room is deleted.";
    },
  };
  if (room.state === "ended") return [erase];
  if (room.state === "aside") {
    const release = "Ends the room, and frees its characters as they were before they entered it.";
    const resume = "Runs the room again, from its last verified tick.";
    return [plain("Resume", "resume", resume), plain("Release characters", "release", release, true), erase];
  }
  const resting = ["asleep", "new"].includes(room.state);
  const rest = resting ? [plain("Wake", "wake", "Starts the room.")] : room.sleeps ? [sleep(path)] : [];
  return [
    spectate(path),
    message(path, "Shown to everyone in the room."),
    tune(path, contents),
    ...rest,
    end(path),
    erase,
  ];
}

function spectate(path: string): Action {
  return {
    label: "Spectate",
    about: "Takes a spectator's seat, in a new tab.",
    async run() {
      const seat = await ask<{ path: string }>("POST", `${path}/spectate`);
      Object.assign(element("a"), { href: seat.path, target: "_blank", rel: "noopener" }).click();
      return "The room is open in a new tab.";
    },
  };
}

function message(path: string, about: string, seat?: number): Action {
  return {
    label: "Message",
    about,
    fields: () => [TEXT],
    run: ({ text }) => post(`${path}/message`, "Sent.", { text: text.value, seat }),
  };
}

function tune(path: string, contents: () => Contents | null): Action {
  let shown: Record<string, string> = {};
  return {
    label: "Tune",
    about: "Changes this room's tunables. An empty one takes its build's value again.",
    fields() {
      shown = Object.fromEntries(Object.entries(contents()?.tunables ?? {}).map(([name, value]) => [name, `${value}`]));
      return Object.entries(shown).map(([name, value]) => ({ name, label: name, value }));
    },
    async run(form) {
      const edited = Object.entries(form).filter(([name, input]) => input.value !== shown[name]);
      const tunables = Object.fromEntries(edited.map(([name, input]) => [name, tunable(input.value)]));
      return edited.length ? post(`${path}/tune`, "Tuned.", { tunables }) : "Nothing was changed.";
    },
  };
}

function tunable(text: string): unknown {
  if (text === "true" || text === "false") return text === "true";
  return text.trim() === "" ? null : Number.isFinite(Number(text)) ? Number(text) : text;
}

function sleep(path: string): Action {
  return {
    label: "Sleep",
    about: "Saves the room and frees its process.",
    fields: () => [{ name: "force", label: "First remove its players", type: "checkbox" }],
    run: ({ force }) => post(`${path}/sleep`, "The room is saved.", { force: force.checked }),
  };
}

function end(path: string): Action {
  return {
    label: "End",
    about: "Ends the room for good. Its characters go home.",
    danger: true,
    fields: () => [REASON],
    run: (form) => post(`${path}/end`, "The room has ended.", reasonOf(form)),
  };
}

export function seatActions(room: string, game: string, { seat, name, account }: Seat): Action[] {
  const path = at`rooms/${room}`;
  const kick: Action = {
    label: "Kick",
    about: `Removes ${name}, who may join again.`,
    fields: () => [REASON],
    run: (form) => post(`${path}/kick`, `${name} is removed.`, { seat, ...reasonOf(form) }),
  };
  const recall: Action = {
    label: "Recall",
    about: `Brings the character of ${name} home.`,
    run: () => post(at`games/${game}/recall`, "The character is home.", { account }),
  };
  return [message(path, `Shown to ${name} alone.`, seat), kick, recall, ban(game, account)];
}

export function ban(game: string, account = ""): Action {
  return {
    label: "Ban",
    about: `Keeps an account out of ${game}, and removes it from the rooms that are awake.`,
    danger: true,
    fields: () => [{ name: "account", label: "Account", value: account, required: true }, REASON, HOURS],
    async run(form) {
      const seconds = form.hours.value ? Math.round(form.hours.valueAsNumber * 3600) : null;
      const path = at`games/${game}/bans/${form.account.value}`;
      return `Banned, and removed from ${changed(await ask("PUT", path, { for_s: seconds, ...reasonOf(form) }))}.`;
    },
  };
}

export function unban(game: string, account: string): Action {
  return {
    label: "Lift",
    about: `Lets ${account} join ${game} again.`,
    run: () => ask("DELETE", at`games/${game}/bans/${account}`).then(() => "The ban is lifted."),
  };
}

export function gameActions({ id, closed }: Game): Action[] {
  const path = at`games/${id}`;
  const door: Action = closed
    ? { label: "Open", about: `${id} takes joins again.`, run: () => post(`${path}/open`, `${id} is open.`) }
    : {
        label: "Close",
        about: `${id} refuses every join. Those who have a seat play on.`,
        fields: () => [REASON],
        run: (form) => post(`${path}/close`, `${id} is closed to joins.`, reasonOf(form)),
      };
  const announce: Action = {
    label: "Message",
    about: `Shown in every room of ${id} that is awake.`,
    fields: () => [TEXT],
    run: async ({ text }) => `Sent to ${changed(await ask("POST", `${path}/message`, { text: text.value }))}.`,
  };
  return [door, announce, expire(id)];
}

function expire(game: string): Action {
  return {
    label: "Expire",
    about: `Ends the rooms of ${game} that have slept for long, and have no alarm set.`,
    danger: true,
    fields: () => [
      { name: "days", label: "Days asleep", type: "number", value: "30", required: true },
      { name: "real", label: "End them, and not only count them", type: "checkbox" },
    ],
    async run({ days, real }) {
      const body = { idle_s: Math.round(days.valueAsNumber * 86_400), dry_run: !real.checked };
      const all: Swept = { rooms: [], failed: {} };
      for (let cursor: string | null = ""; cursor !== null;) {
        const page: Swept & { next: string | null } = await ask("POST", at`games/${game}/expire`, { ...body, cursor });
        all.rooms.push(...page.rooms);
        Object.assign(all.failed, page.failed);
        cursor = page.next;
      }
      return `${changed(all)} ${body.dry_run ? "would expire" : "expired"}.`;
    },
  };
}

export function drain({ name, draining }: ClusterNode): Action {
  return {
    label: draining ? "Undrain" : "Drain",
    about: draining ? `Puts ${name} back in service.` : `Moves every room off ${name}, and places no more there.`,
    run: () => ask(draining ? "DELETE" : "PUT", at`nodes/${name}/drain`).then(() => "Done."),
  };
}

export const EXPORT: Action = {
  label: "Export",
  about: "Downloads all stored data, secrets included. For a large store, use the command tickroom export.",
  async run() {
    const href = URL.createObjectURL(await (await send("POST", at`export`)).blob());
    Object.assign(element("a"), { href, download: `${new Date().toISOString().slice(0, 10)}.tickroom` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    return "Exported.";
  },
};

export const IMPORT: Action = {
  label: "Import",
  about: "Loads an export into a cluster that has no rooms or characters.",
  fields: () => [{ name: "file", label: "Export", type: "file", required: true }],
  run: async ({ file }) =>
    `Imported ${plural((await ask<{ rooms: number }>("POST", at`import`, file.files![0])).rooms)}.`,
};
