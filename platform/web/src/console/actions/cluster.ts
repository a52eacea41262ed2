/** What an operator can do to the nodes and the stored data, and the request that does it. */

import { element } from "../../pages/dom.js";
import { ask, at, send } from "../api.js";
import type { Action } from "../dialog.js";
import type { ClusterNode } from "../types.js";
import { plural } from "../widgets.js";

export function drain({ name, draining }: ClusterNode): Action {
  return {
    label: draining ? "Undrain" : "Drain",
    on: name,
    about: draining ? `Puts ${name} back in service.` : `Moves every room off ${name}, and places no more there.`,
    async run() {
      const { rooms } = await ask<ClusterNode>(draining ? "DELETE" : "PUT", at`nodes/${name}/drain`);
      return draining ? `${name} is back in service.` : `${name} is draining, with ${plural(rooms, "room")} to move.`;
    },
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
  about: "Loads an export into a cluster that has no rooms, characters or ratings.",
  fields: () => [{ name: "file", label: "Export", type: "file", required: true }],
  run: async ({ file }) =>
    `Imported ${plural((await ask<{ rooms: number }>("POST", at`import`, file.files![0])).rooms, "room")}.`,
};
