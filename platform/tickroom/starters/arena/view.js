// Arena's view: the default viewer, with shots, pickups, a round clock and chat.
//
// For an editor to know this game's types, run these in this folder:
//   tickroom types . --out game.d.ts
//   tickroom pack --install

/** @import { Vec3 } from "tickroom" */
/** @import { PageOf, View, ViewerOf, ViewRoom } from "tickroom/view" */
/** @import { Game } from "./game.js" */

const EYE_HEIGHT = 0.4; // as in rules.py
const PICKUP_REACH = 1.0;
const TRACER_S = 0.35;
const CHAT_LINES = 6;
const CHAT_LINE_MS = 15_000;
const CHAT_GAP_MS = 500; // as in rules.py

const STYLE = `
  .round { position: absolute; top: 12px; left: 12px; max-width: 50%; padding: 6px 14px; overflow: hidden; }
  .round b { display: block; font-size: 22px; font-variant-numeric: tabular-nums; }
  .chat { position: absolute; bottom: 12px; left: 12px; width: min(320px, 40%); }
  .chat p { width: fit-content; margin-bottom: 4px; padding: 3px 10px; overflow: hidden; overflow-wrap: anywhere; }
  .chat p :is(bdi:first-child, small) { margin-right: 6px; color: #ffd766; font-weight: 600; }
  .chat input { width: 170px; padding: 4px 10px; border: 0; background: rgb(16 22 36 / 0.72); }
  .chat input::placeholder { color: #dfe5f0; font-size: 12px; }
  .chat input:focus { width: 100%; }
  /* On a touch screen it stays left of the crosshair and above the stick, with the newest line first. */
  .tr-touch .chat, .tr-touch .chat div { display: flex; flex-direction: column-reverse; justify-content: start; }
  .tr-touch .chat { top: 84px; bottom: auto; gap: 4px; width: calc(50% - 28px); max-height: calc(100% - 240px); }
  .tr-touch .chat div { min-height: 0; overflow: hidden; }
  .tr-touch .chat :is(p, input) { flex: none; }
  .tr-touch .chat input:not(:focus) { width: 96px; }
`;

/** @type {View<Game>} */
export default async function (room, page) {
  const viewer = await page.viewer({ crosshair: room.snapshot.me !== null, eyeHeight: EYE_HEIGHT });
  viewer.hud.append(make("style", "", STYLE));
  showShots(room, viewer);
  predictPickups(room, viewer);
  showRound(room, viewer);
  showChat(room, viewer, page);
}

/**
 * Your own shot is drawn at once, and taken back if the server says that it never happened.
 * @param {ViewRoom<Game>} room
 * @param {ViewerOf<Game>} viewer
 */
function showShots(room, viewer) {
  const { Vector3 } = viewer.three;
  const eyeOf = (/** @type {Vec3} */ { x, y, z }) => new Vector3(x, y, z + EYE_HEIGHT);
  room.predict({
    event: "Shot",
    // The same test and the same ray as in rules.py: `time`, `moved` and `ray` are what the server will have.
    predict({ input, me, moved, time, ray }) {
      if (!input.fire || time < me.loaded_at) return undefined;
      const { reload_s: reloadS, shot_range: range } = room.game.tunables;
      const { yaw, pitch } = input;
      const start = eyeOf(moved.pos);
      const aim = new Vector3(Math.cos(yaw) * Math.cos(pitch), Math.sin(yaw) * Math.cos(pitch), Math.sin(pitch));
      const hit = ray(start, aim, range, { layers: ["level", "hitbox"] });
      const end = hit?.point ?? start.addScaledVector(aim, range);
      return { loadedAt: time + reloadS, tracer: addTracer(viewer, eyeOf(me.pos), end) };
    },
    provisional: (_, { loadedAt }) => ({ loaded_at: loadedAt }),
    withdraw: ({ tracer }) => tracer.remove(),
  });
  room.on("event", ({ name, data, tick, predicted }) => {
    const isOld = room.snapshot.tick - tick > room.game.tickHz; // such as one from while this view loaded
    if (name !== "Shot" || isOld) return;
    if (!predicted) addTracer(viewer, data.start, data.end);
    if (data.victim !== null && data.shooter === room.snapshot.me?.id) {
      const flash = { scale: 3, background: "#ff5a4d", offset: 0 };
      viewer.hud.querySelector(".tr-crosshair")?.animate([flash], 400);
    }
  });
}

/**
 * @param {ViewerOf<Game>} viewer
 * @param {Vec3} start
 * @param {Vec3} end
 */
function addTracer(viewer, start, end) {
  const { BoxGeometry, Mesh, MeshBasicMaterial, Vector3 } = viewer.three;
  const [from, to] = [new Vector3().copy(start), new Vector3().copy(end)];
  const material = new MeshBasicMaterial({ color: "#ff5a4d", transparent: true });
  const beam = new Mesh(new BoxGeometry(0.05, 0.05, from.distanceTo(to)), material);
  beam.name = "tracer";
  beam.position.lerpVectors(from, to, 0.5);
  beam.lookAt(to);
  viewer.scene.add(beam);
  const fade = viewer.onFrame((_, seconds) => (material.opacity -= seconds / TRACER_S));
  const remove = () => {
    fade();
    beam.removeFromParent();
    beam.geometry.dispose();
  };
  setTimeout(remove, TRACER_S * 1000); // not from a frame: a hidden tab draws none, and its tracers would pile up
  return { remove };
}

/**
 * A coin vanishes as you touch it, and comes back if the server did not give it to you.
 * @param {ViewRoom<Game>} room
 * @param {ViewerOf<Game>} viewer
 */
function predictPickups(room, viewer) {
  /** @type {(id: number, visible: boolean) => void} */
  const show = (id, visible) => Object.assign(viewer.figure(id) ?? {}, { visible });
  /** @type {(a: Vec3, b: Vec3) => boolean} */
  const isInReach = (a, b) => Math.hypot(a.x - b.x, a.y - b.y, a.z - b.z) <= PICKUP_REACH;
  room.predict({
    event: "Collected",
    predict({ snapshot, me }) {
      const coin = snapshot.entities.find(
        (each) => each.kind === "Coin" && viewer.figure(each.id)?.visible && isInReach(each.pos, me.pos),
      );
      if (coin) show(coin.id, false);
      return coin?.id;
    },
    matches: (id, { data }) => data.coin === id,
    withdraw: (id) => show(id, true),
  });
}

/**
 * @param {ViewRoom<Game>} room
 * @param {ViewerOf<Game>} viewer
 */
function showRound(room, viewer) {
  const [clock, line] = [make("b"), make("span")];
  viewer.hud.append(make("div", "tr-panel round", clock, line));
  viewer.onFrame(({ room: state, entities, me }) => {
    if (state.round_ends === null) {
      if (clock.textContent !== "Round over") line.replaceChildren(...result(state.winners));
      setText(clock, "Round over");
      return;
    }
    const left = Math.max(0, Math.ceil(state.round_ends - room.time));
    const coins = entities.filter(({ kind }) => kind === "Coin").length;
    setText(clock, `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`);
    setText(line, `Coins ${coins}${me ? ` · Purse ${me.purse}` : ""}`);
  });
}

/**
 * Each name goes in a <bdi>, so that its direction cannot turn the sentence round.
 * @param {readonly string[]} winners
 */
function result(winners) {
  if (winners.length === 0) return ["Nobody scored"];
  const names = winners.flatMap((name) => [" and ", make("bdi", "", name)]).slice(1);
  return [...names, winners.length > 1 ? " tie" : " wins"];
}

/**
 * @param {ViewRoom<Game>} room
 * @param {ViewerOf<Game>} viewer
 * @param {PageOf<Game>} page
 */
function showChat(room, viewer, page) {
  const lines = Object.assign(make("div"), { role: "log" });
  const placeholder = matchMedia("(pointer: coarse)").matches ? "Chat" : "Chat (Enter)";
  const field = Object.assign(make("input"), { maxLength: 200, placeholder, ariaLabel: "Chat" });
  const form = make("form", "chat", lines, field);
  /** @type {Promise<unknown>} */
  let sending = Promise.resolve();
  viewer.hud.append(form);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") field.blur();
    if (event.key !== "Enter" || event.target !== document.body) return;
    event.preventDefault();
    field.focus();
  });
  form.onsubmit = (event) => {
    event.preventDefault();
    const text = field.value.trim();
    const giveBack = (/** @type {Error} */ error) => {
      page.notice(error.message);
      field.value ||= text;
    };
    if (text) sending = sending.then(() => say(room, text)).catch(giveBack);
    field.value = "";
    field.blur();
  };
  room.on("event", ({ name, data }) => {
    if (name !== "Said") return;
    const speaker = [make("bdi", "", data.name), data.watching ? make("small", "", "watching") : ""];
    const line = lines.appendChild(make("p", "tr-panel", ...speaker, make("bdi", "", data.text)));
    setTimeout(() => line.remove(), CHAT_LINE_MS);
    if (lines.children.length > CHAT_LINES) lines.firstChild?.remove();
  });
}

/**
 * A message that comes too soon after the last waits its turn.
 * @param {ViewRoom<Game>} room
 * @param {string} text
 * @returns {Promise<unknown>}
 */
function say(room, text) {
  return room.command("say", { text }).catch(async (error) => {
    if (error.code !== "too_fast") throw error;
    await new Promise((resolve) => setTimeout(resolve, CHAT_GAP_MS));
    return say(room, text);
  });
}

/**
 * Strings become text, never markup: names and chat come from other players.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {(Node | string)[]} children
 */
function make(tag, className = "", ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/**
 * @param {Element} element
 * @param {string} text
 */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
