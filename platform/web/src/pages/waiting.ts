/** The play page's wait for a match. The page fetches this only when its address names a queue. */

import type { JoinOptions, Room, Waiting } from "../client/types.js";
import { link } from "./dom.js";
import type { Notices } from "./notices.js";

const SLOW_START = "It starts when everyone is ready and a server has room.";

/** Leaving the page leaves the queue. */
export function withWaitShown(wanted: JoinOptions, notices: Notices): JoinOptions {
  const onWait = ({ state, estimate_s }: Waiting) => {
    const cancel = link("button", "/", "Cancel");
    // The gateway holds its answer while a match starts, so this state is heard only when that is slow.
    if (state === "accepted") return notices.card("status", "Match found", SLOW_START, cancel);
    if (state !== "waiting") return notices.hold("status", "Match found…");
    const text = estimate_s === null ? "Waiting for other players." : `It usually takes ${Math.ceil(estimate_s)} s.`;
    notices.card("status", "Finding a match", text, cancel);
  };
  return { ...wanted, onWait };
}

/** The gateway has kept this player a place at the front. */
export function waitAgainIfCancelled(room: Room): void {
  const look = () => room.reason?.code === "match_cancelled" && location.reload();
  room.on("status", look);
  look();
}
