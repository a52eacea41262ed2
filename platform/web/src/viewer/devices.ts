/** Keyboard, mouse and gamepad, as a set of named buttons, a stick, and turns of the camera. */

import { MOUSE_BUTTONS, PAD_BUTTONS } from "./bindings.js";

const MOUSE_RAD_PER_PX = 0.0025;
const TURN_RAD_PER_S = 2.6;
const DEAD_ZONE = 0.15;
const STICK_KEYS = {
  right: ["KeyD", "ArrowRight", "PadRight"],
  left: ["KeyA", "ArrowLeft", "PadLeft"],
  forward: ["KeyW", "ArrowUp", "PadUp"],
  back: ["KeyS", "ArrowDown", "PadDown"],
};

/** x is to the right, and y is forward or up. */
export interface Stick {
  readonly x: number;
  readonly y: number;
}

export const CENTRED: Stick = { x: 0, y: 0 };

export interface DeviceListener {
  /** Called at once, with the button if one went down, so that a tap between two frames is not lost. */
  changed(pressed?: string): void;
  turned(right: number, up: number): void;
  /** Whether the game uses a key, so that the browser should not. */
  uses(key: string): boolean;
  /** Whether the mouse points at the picture, as in a 2D game, and so is never captured. */
  points(): boolean;
}

export class Devices {
  readonly #listener: DeviceListener;
  readonly #down = new Set<string>();
  /** Where the mouse last was on the picture, from -1 to 1 each way. */
  pointer = CENTRED;
  #padStick = CENTRED;
  #touchStick = CENTRED;

  constructor(canvas: HTMLElement, listener: DeviceListener, signal: AbortSignal) {
    this.#listener = listener;
    addEventListener("keydown", (event) => this.#onKeyDown(event), { signal });
    // macOS sends no keyup for keys that were let go while Command was held.
    addEventListener("keyup", ({ code, key }) => (key === "Meta" ? this.#releaseAll() : this.set(code, false)), {
      signal,
    });
    addEventListener("blur", () => this.#releaseAll(), { signal });
    addEventListener("focusin", ({ target }) => isField(target) && this.#releaseAll(), { signal });
    document.addEventListener("visibilitychange", () => this.#releaseAll(), { signal });
    this.#watchMouse(canvas, signal);
  }

  /** Never longer than 1. */
  get stick(): Stick {
    const x = this.axis(STICK_KEYS.left, STICK_KEYS.right) + this.#padStick.x + this.#touchStick.x;
    const y = this.axis(STICK_KEYS.back, STICK_KEYS.forward) + this.#padStick.y + this.#touchStick.y;
    const length = Math.max(Math.hypot(x, y), 1);
    return { x: x / length, y: y / length };
  }

  holds(buttons: readonly string[]): boolean {
    return buttons.some((name) => this.#down.has(name));
  }

  axis(minus: readonly string[], plus: readonly string[]): number {
    return Number(this.holds(plus)) - Number(this.holds(minus));
  }

  set(name: string, down: boolean): void {
    if (this.#down.has(name) === down) return;
    this.#down[down ? "add" : "delete"](name);
    this.#listener.changed(down ? name : undefined);
  }

  setTouchStick(stick: Stick): void {
    this.#touchStick = stick;
    this.#listener.changed();
  }

  /** Gamepads send no events. */
  poll(seconds: number): void {
    const pads = document.hasFocus() ? connectedPads() : [];
    const stickAt = (axis: number) =>
      pads.map((pad) => padStick(pad, axis)).find((each) => each !== CENTRED) ?? CENTRED;
    this.#padStick = stickAt(0);
    PAD_BUTTONS.forEach((name, index) =>
      this.set(
        name,
        pads.some((pad) => pad.buttons[index]?.pressed),
      ),
    );
    const look = stickAt(2);
    const [right, up] = [look.x + this.#spareKeys("KeyJ", "KeyL"), look.y + this.#spareKeys("KeyK", "KeyI")];
    if (right || up) this.#listener.turned(right * TURN_RAD_PER_S * seconds, up * TURN_RAD_PER_S * seconds * 0.6);
  }

  #spareKeys(minus: string, plus: string): number {
    return this.#listener.uses(minus) || this.#listener.uses(plus) ? 0 : this.axis([minus], [plus]);
  }

  #onKeyDown(event: KeyboardEvent): void {
    const { code, target } = event;
    const activates = target instanceof HTMLElement && target.matches("button, a") && ["Space", "Enter"].includes(code);
    const shortcut = event.metaKey || (event.ctrlKey && !this.#listener.uses("ControlLeft"));
    if (isField(target) || activates || shortcut) return;
    if (this.#listener.uses(code) || Object.values(STICK_KEYS).flat().includes(code)) event.preventDefault();
    this.set(code, true);
  }

  /** A click captures the mouse, and does no more. Where that is never allowed, clicks count and dragging turns. */
  #watchMouse(canvas: HTMLElement, signal: AbortSignal): void {
    let [everCaptured, refused] = [false, !canvas.requestPointerLock];
    let dragging = false;
    const isCaptured = () => document.pointerLockElement === canvas;
    const onDown = ({ button }: MouseEvent) => {
      if (this.#listener.points()) return this.set(mouseButton(button), true);
      dragging = true;
      if (isCaptured() || (refused && !everCaptured)) this.set(mouseButton(button), true);
      if (!isCaptured()) Promise.resolve(canvas.requestPointerLock?.()).catch(() => (refused = true));
    };
    const onUp = ({ button, buttons }: MouseEvent) => {
      dragging &&= buttons !== 0;
      this.set(mouseButton(button), false);
    };
    const onMove = ({ movementX, movementY, buttons }: MouseEvent) => {
      if (!isCaptured() && !(dragging && buttons)) return;
      this.#listener.turned(movementX * MOUSE_RAD_PER_PX, -movementY * MOUSE_RAD_PER_PX);
    };
    document.addEventListener("pointerlockchange", () => (everCaptured ||= isCaptured()), { signal });
    document.addEventListener("pointerlockerror", () => (refused = true), { signal });
    const onPoint = ({ offsetX, offsetY }: PointerEvent) => {
      this.pointer = { x: (2 * offsetX) / canvas.clientWidth - 1, y: 1 - (2 * offsetY) / canvas.clientHeight };
    };
    canvas.addEventListener("pointermove", onPoint, { signal });
    canvas.addEventListener("pointerdown", onPoint, { signal });
    canvas.addEventListener("mousedown", onDown, { signal });
    canvas.addEventListener("contextmenu", (event) => event.preventDefault(), { signal });
    addEventListener("mousemove", onMove, { signal });
    addEventListener("mouseup", onUp, { signal });
  }

  #releaseAll(): void {
    this.#down.clear();
    this.#padStick = this.#touchStick = CENTRED;
    this.#listener.changed();
  }
}

function mouseButton(button: number): string {
  return MOUSE_BUTTONS[button] ?? "MouseOther";
}

function isField(target: EventTarget | null): boolean {
  return target instanceof HTMLElement && (target.isContentEditable || target.matches("input, textarea, select"));
}

function connectedPads(): Gamepad[] {
  try {
    return navigator.getGamepads().filter((pad) => pad !== null);
  } catch {
    return []; // an insecure page, or a frame that is not allowed gamepads
  }
}

function padStick({ axes }: Gamepad, first: number): Stick {
  const [x, y] = [axes[first] ?? 0, -(axes[first + 1] ?? 0)];
  const length = Math.hypot(x, y);
  if (length < DEAD_ZONE) return CENTRED;
  const scale = Math.min((length - DEAD_ZONE) / (1 - DEAD_ZONE), 1) / length;
  return { x: x * scale, y: y * scale };
}
