/** The play page: takes a seat, says what is going on, and hands the room to the game's view. */

import { join } from "../client/index";
import type { PageJoinOptions } from "../client/join.js";
import type { GameEvent, JoinOptions, Room } from "../client/types.js";
import type { Viewer, ViewerOptions } from "../viewer/types.js";
import { placeOf, settleAddress, wantedGame, wantedSeat } from "./address.js";
import { fillBar, showTitle } from "./bar.js";
import { element, messageOf } from "./dom.js";
import { causeOf, showEnding, showRefusal } from "./endings.js";
import { offerNewName, withName } from "./naming.js";
import { Notices } from "./notices.js";
import { reloadButton } from "./ways.js";

/** The second argument of a view. */
export interface Page {
  /** The empty area under the page's bar. */
  readonly root: HTMLElement;
  /** Loads three.js and starts the default viewer in `root`. */
  viewer(options?: ViewerOptions): Promise<Viewer>;
  /** Shows a line of text for a few seconds. */
  notice(text: string): void;
}

const BUILD_RETRY_MS = 1000;
const BRIEF_PAUSE_MS = 300; // a failover is over sooner, and a notice would only flicker

const notices = new Notices(document.getElementById("notices")!);
const exposed: { room?: Room; viewer?: Viewer } = {};
const isReplay = document.body.classList.contains("replay"); // as `tickroom replay --view` serves it

async function play(wanted: JoinOptions): Promise<void> {
  notices.hold("status", "Joining…");
  const queue = wanted.queue ? await import("./waiting.js") : null;
  const asking = queue?.withWaitShown(wanted, notices) ?? wanted;
  const room = await takeSeat(wantedGame(), asking).finally(() => notices.clear("status"));
  Object.assign(window, { tickroom: Object.assign(exposed, { room }) });
  queue?.waitAgainIfCancelled(room);
  document.title = room.game.title;
  settleAddress(room);
  const bar = document.getElementById("bar")!;
  const place = wanted.resume || queue || isReplay ? null : placeOf(room, wanted);
  if (isReplay) showTitle(bar, room, "Replay");
  else fillBar(bar, room, place, notices);
  if (place) offerNewName(room, wanted, place, notices);
  watch(room, place);
  await runView(room).catch((error: unknown) => {
    console.error(error);
    notices.card("view", "The game cannot be shown", messageOf(error), reloadButton("Try again"));
  });
}

/** Under `tickroom dev`, waits for rules that do not build to be mended. */
async function takeSeat(game: string, wanted: JoinOptions): Promise<Room> {
  const onPutOff = () => notices.hold("status", "The game is busy. Still trying to join…");
  const options: PageJoinOptions = { ...wanted, onPutOff, overhear: showOperatorsNotice };
  for (;;) {
    try {
      const room = await join(location.origin, game, options);
      showBuildError(null);
      return room;
    } catch (error) {
      const { code, ours } = causeOf(error);
      if (!ours || code !== "build_failed") throw error;
      notices.clear("status");
      showBuildError(messageOf(error));
      await new Promise((resolve) => setTimeout(resolve, BUILD_RETRY_MS));
    }
  }
}

async function runView(room: Room): Promise<void> {
  const root = document.getElementById("root")!;
  const notice = (text: string) => notices.pass(String(text));
  const viewer = async (options?: ViewerOptions) => {
    notices.hold("loading", "Loading the level…");
    try {
      const { createViewer } = await import("../viewer/index");
      return (exposed.viewer = await createViewer(room, root, { onWarning: notice, ...options }));
    } finally {
      notices.clear("loading");
    }
  };
  const { view } = room.game;
  if (view === null) return void (await viewer());
  const module: { default?: unknown } = await import(room.fileUrl(view));
  if (typeof module.default !== "function") throw new Error(`${view} must have a function as its default export.`);
  await module.default(room, { root, viewer, notice } satisfies Page);
}

function watch(room: Room, place: Record<string, string> | null): void {
  const loaded = room.game.scripts;
  let timer: number | undefined;
  room.on("status", (status) => {
    clearTimeout(timer);
    const text = status === "paused" ? "The room is paused. It will go on by itself." : "Reconnecting…";
    if (status === "paused" || status === "reconnecting")
      timer = setTimeout(() => notices.hold("status", text), BRIEF_PAUSE_MS);
    else notices.clear("status");
    if (status === "closed") showEnding(room, place, notices);
  });
  if (!isReplay) room.on("reset", () => notices.pass("The room went back to an earlier moment."));
  room.on("warning", ({ message }) => notices.pass(message));
  room.on("buildError", showBuildError);
  // A page cannot unload scripts, so a build that changes them gets a new page, in the same seat.
  room.on("game", ({ scripts }) => scripts !== loaded && location.reload());
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}

/** Given to `room.on`, this would take the events that are kept for the view while it loads. */
function showOperatorsNotice({ name, data }: GameEvent): void {
  if (name === "Notice") notices.pass(String(data.text));
}

function showBuildError(error: string | null): void {
  if (error === null) return notices.clear("build");
  const detail = element("div", "", element("pre", "", error), element("p", "", "Save a fix, and this page goes on."));
  notices.card("build", "The game does not build", detail);
}

const asked = await withName(wantedSeat(), notices);
await play(asked).catch((error: unknown) => {
  notices.clear("build");
  return showRefusal(error, asked, notices);
});
