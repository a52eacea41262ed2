/**
 * The player's name, which a room takes once, as it gives out the seat.
 *
 * So a player who comes back under another name is asked whether to keep the seat, or to leave and join again.
 */

import { Memory } from "../client/memory.js";
import type { JoinOptions, Room } from "../client/types.js";
import { addressFor, isInvitation, wantedGame } from "./address.js";
import { button, element, form } from "./dom.js";
import type { Notices } from "./notices.js";
import { keep, recall } from "./stored.js";

const MAX_NAME = 24; // as on the home page

/** Asks an invited guest who has no name, once in a tab. A studio's token brings its own. */
export async function withName(wanted: JoinOptions, notices: Notices): Promise<JoinOptions> {
  const known = wanted.options?.name || wanted.token || wanted.resume;
  if (known || !isInvitation() || hasBeenSeated()) return wanted;
  const field = Object.assign(element("input"), { maxLength: MAX_NAME, autocomplete: "nickname" });
  Object.assign(field, { placeholder: "Your name", ariaLabel: "Your name" });
  await new Promise<void>((resolve) => {
    notices.card("name", "What is your name?", form("finder", resolve, field, element("button", "primary", "Join")));
    field.focus();
  });
  notices.clear("name");
  const name = field.value.trim();
  keep("localStorage", "name", name);
  return name ? { ...wanted, options: { ...wanted.options, name } } : wanted;
}

/** A page of release 0.1.0 left only the client's own record of its seat. */
function hasBeenSeated(): boolean {
  const memory = new Memory(undefined, [location.origin], wantedGame());
  return Boolean(recall("sessionStorage", "seated") || memory.get("seat"));
}

/** Only a new seat goes through the rules' `on_join`, and so takes a new name. The player may prefer the old. */
export function offerNewName(room: Room, wanted: JoinOptions, place: Record<string, string>, notices: Notices): void {
  const [seat, name] = [`${room.id} ${room.seat} `, String(wanted.options?.name ?? "")];
  const before = recall("sessionStorage", "seated");
  keep("sessionStorage", "seated", seat + name);
  const shown = room.snapshot.me?.name;
  if (!name || !shown || shown === name || !before?.startsWith(seat) || before === seat + name) return;
  const question = element(
    "p",
    "",
    "You still have your seat here as ",
    element("bdi", "", shown),
    ". To play as ",
    element("bdi", "", name),
    ", you leave and join again, which may reset your score.",
  );
  const rejoin = () => void room.leave().finally(() => location.assign(addressFor(place)));
  const stay = button("", "Keep my seat", () => notices.clear("name"));
  notices.offer("name", "Use your new name?", question, button("primary", "Join again", rejoin), stay);
}
