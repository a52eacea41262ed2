/** What drives each of a game's inputs: the `[controls]` of game.toml, or a default by the input's name and type. */

import type { ControlSchema } from "../client/types.js";

const SOURCES = {
  axis: ["move.x", "move.y", "stick.x", "stick.y"],
  angle: ["camera.yaw", "camera.pitch", "aim.pitch"],
  point: ["aim"],
  int: ["digits"],
  held: [],
  press: [],
} as const;

export type Source = (typeof SOURCES)[keyof typeof SOURCES][number];

export type Binding = { readonly control: ControlSchema } & (
  | { readonly source: Source }
  | { readonly source: "buttons"; readonly buttons: readonly string[] }
  | { readonly source: "pair"; readonly minus: readonly string[]; readonly plus: readonly string[] }
);

export const MOUSE_BUTTONS = ["MouseLeft", "MouseMiddle", "MouseRight"];
/** In the order of the standard gamepad. */
export const PAD_BUTTONS = "A B X Y LB RB LT RT Back Start LS RS Up Down Left Right"
  .split(" ")
  .map((name) => `Pad${name}`);
const KEY = new RegExp(
  "^(Key[A-Z]|Digit\\d|F\\d\\d?|Numpad\\w+|Arrow(Up|Down|Left|Right)|(Shift|Control|Alt|Bracket)(Left|Right)|" +
    "Space|Enter|Tab|Backspace|Backquote|Backslash|Comma|Period|Slash|Semicolon|Quote|Minus|Equal|" +
    "Home|End|PageUp|PageDown|Insert|Delete)$",
);

const FIRE = ["MouseLeft", "KeyF", "PadRT"];
const SPRINT = ["ShiftLeft", "PadLS"];
const DEFAULTS = new Map<string, unknown>(
  Object.entries({
    "axis x": "move.x",
    "axis y": "move.y",
    "angle yaw": "camera.yaw",
    "angle heading": "camera.yaw",
    "angle pitch": "aim.pitch",
    "button jump": ["Space", "PadA"],
    "button fire": FIRE,
    "button shoot": FIRE,
    "button sprint": SPRINT,
    "button run": SPRINT,
    "button crouch": ["KeyC", "PadRS"],
  }),
);
const SPARE_BUTTONS = [
  ["KeyE", "PadX"],
  ["KeyQ", "PadB"],
  ["KeyR", "PadY"],
  ["KeyZ", "PadLB"],
  ["KeyX", "PadRB"],
];

/** A binding that makes no sense is reported, and its input stays at rest. */
export function bind(
  controls: readonly ControlSchema[],
  written: Readonly<Record<string, unknown>>,
  warn: (message: string) => void,
): Binding[] {
  const taken = new Set(Object.values(written).flatMap((each) => (isTable(each) ? Object.values(each).flat() : each)));
  const spares = SPARE_BUTTONS.filter((buttons) => !buttons.some((name) => taken.has(name)));
  const digits = taken.has("digits") ? [] : ["digits"];
  const byType = { axis: [], angle: [], int: digits, held: spares, press: spares };
  return controls.flatMap((control) => {
    const { name, type } = control;
    const usual = DEFAULTS.get(`${isButton(type) ? "button" : type} ${name}`);
    const value = Object.hasOwn(written, name)
      ? written[name]
      : (usual ?? (type === "point" ? "aim" : byType[type].shift()));
    if (value === undefined || value === "none") return [];
    const binding = parse(control, value);
    if (!binding)
      warn(`game.toml: the ${type} input "${name}" cannot be bound to ${JSON.stringify(value)}. ${hint(control)}`);
    return binding ? [binding] : [];
  });
}

function parse(control: ControlSchema, value: unknown): Binding | null {
  const source = SOURCES[control.type].find((each) => each === value);
  if (source) return { control, source };
  if (control.type === "axis" && isTable(value)) {
    const [minus, plus] = [buttonsOf(value.minus), buttonsOf(value.plus)];
    return minus && plus && { control, source: "pair", minus, plus };
  }
  const buttons = isButton(control.type) ? buttonsOf(value) : null;
  return buttons && { control, source: "buttons", buttons };
}

function buttonsOf(value: unknown): string[] | null {
  const names = [value].flat().map(String);
  return names.every((name) => KEY.test(name) || MOUSE_BUTTONS.includes(name) || PAD_BUTTONS.includes(name))
    ? names
    : null;
}

function isButton(type: ControlSchema["type"]): type is "held" | "press" {
  return type === "held" || type === "press";
}

function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function hint({ type }: ControlSchema): string {
  if (isButton(type)) return 'Use buttons such as "Space", "KeyE", "MouseLeft" or "PadA".';
  const pair = type === "axis" ? ' or { minus = "KeyQ", plus = "KeyE" }' : "";
  return `Use ${SOURCES[type].map((source) => `"${source}"`).join(", ")}${pair}.`;
}
