/** The strip above every game: its title, the ping, the share link and a way out. */

import type { Room } from "../client/types.js";
import { button, element, setText } from "./dom.js";
import type { Notices } from "./notices.js";

const PING_EVERY_MS = 500;

export function fillBar(bar: HTMLElement, room: Room, place: string, address: string, notices: Notices): void {
  const ping = element("span", "ping");
  ping.title = "The round trip to the room";
  const showPing = () => {
    const { pingMs } = room.stats;
    setText(ping, room.status === "live" && pingMs !== null ? `${Math.round(pingMs)} ms` : "– ms");
  };
  showPing();
  setInterval(showPing, PING_EVERY_MS);
  const invite = button("", "Invite", () => {
    invite.blur(); // or the next jump would press it again
    void share(address, notices);
  });
  const leave = button("", "Leave", () => void room.leave().finally(() => location.assign("/")));
  const where = element("bdi", "place", place);
  room.on("transfer", () => setText(where, room.game.kind));
  bar.append(element("h1", "", room.game.title), where, ping, invite, leave);
}

async function share(address: string, notices: Notices): Promise<void> {
  const field = Object.assign(element("input"), { value: address, readOnly: true, ariaLabel: "Link to this room" });
  const copied = await navigator.clipboard?.writeText(address).then(
    () => true,
    () => false,
  );
  const done = button("primary", "Done", () => notices.clear("share"));
  notices.card("share", copied ? "Link copied" : "Copy this link", field, done);
  field.select();
}
