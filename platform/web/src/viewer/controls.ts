/** Turns the devices into the game's inputs. Only changes are sent, so a view may send inputs of its own. */

import type { InputValues, Room, Vec3 } from "../client/types.js";
import { element } from "../pages/dom.js";
import { type Binding, bind } from "./bindings.js";
import { CENTRED, Devices, type Stick } from "./devices.js";
import type { FollowCamera } from "./orbit.js";
import { TouchControls } from "./touch.js";

const TOUCH = "Touch "; // begins the name of a button on the screen

type Value = InputValues[string];

export interface Aim {
  /** What lies under the crosshair. */
  readonly point: Vec3;
  /** From the eye to that point. */
  readonly pitch: number;
}

export interface ControlsHost {
  readonly room: Room;
  readonly orbit: FollowCamera;
  readonly canvas: HTMLElement;
  readonly hud: HTMLElement;
  aim(): Aim;
  /** In a 2D game, the point under a place on the screen. Null in 3D. */
  pointAt(screen: Stick): Vec3 | null;
  /** A button went down while you have no body. */
  spectate(button: string): void;
  warn(message: string): void;
}

export class Controls {
  readonly #host: ControlsHost;
  readonly #devices: Devices;
  readonly #touch: TouchControls;
  readonly #help = element("div", "tr-help");
  readonly #sent = new Map<string, string>();
  #bindings: Binding[] = [];
  #body: number | undefined;

  constructor(host: ControlsHost, signal: AbortSignal) {
    this.#host = host;
    const listener = {
      changed: (pressed?: string) => this.#send(pressed),
      turned: (right: number, up: number) => host.orbit.turn(right, up),
      uses: (key: string) => this.#bindings.some((binding) => buttonsOf(binding).includes(key)),
      points: () => host.pointAt(CENTRED) !== null,
    };
    this.#devices = new Devices(host.canvas, listener, signal);
    this.#touch = new TouchControls(host.canvas, host.hud, this.#devices, listener.turned);
    host.hud.append(this.#help);
  }

  rebind(): void {
    const { schema, controls } = this.#host.room.game;
    this.#bindings = bind(schema.input, controls, this.#host.warn).map(withTouch);
    this.#sent.clear();
    this.#describe();
  }

  update(seconds: number): void {
    this.#devices.poll(seconds);
    this.#send();
  }

  #send(pressed?: string): void {
    const { room, orbit } = this.#host;
    const { me } = room.snapshot;
    if (me?.id !== this.#body) {
      this.#body = me?.id;
      orbit.yaw = me?.heading ?? orbit.yaw;
      this.#describe();
    }
    if (!me && pressed) this.#host.spectate(pressed);
    if (!me || room.status === "closed") return;
    const changes: Record<string, Value> = {};
    for (const binding of this.#bindings) {
      const { name, type } = binding.control;
      const value = this.#read(binding, pressed);
      const momentary = type === "press" || type === "int";
      if (value === undefined || (!momentary && this.#sent.get(name) === JSON.stringify(value))) continue;
      this.#sent.set(name, JSON.stringify(value));
      changes[name] = value;
    }
    if (Object.keys(changes).length) room.send(changes);
  }

  /** Undefined when there is nothing to say. */
  #read(binding: Binding, pressed = ""): Value | undefined {
    const { yaw, pitch } = this.#host.orbit;
    const { x: right, y: forward } = this.#devices.stick;
    const pointed = this.#host.pointAt(this.#devices.pointer);
    switch (binding.source) {
      case "move.x":
        return pointed ? right : forward * Math.cos(yaw) + right * Math.sin(yaw);
      case "move.y":
        return pointed ? forward : forward * Math.sin(yaw) - right * Math.cos(yaw);
      case "stick.x":
        return right;
      case "stick.y":
        return forward;
      case "camera.yaw":
        return pointed ? headingTo(pointed, this.#host.pointAt(CENTRED)!) : yaw;
      case "camera.pitch":
        return pitch;
      case "aim.pitch":
        return this.#host.aim().pitch;
      case "aim":
        return pointed ?? this.#host.aim().point;
      case "digits":
        return /^Digit\d$/.test(pressed) ? Number(pressed.at(-1)) : undefined;
      case "pair":
        return this.#devices.axis(binding.minus, binding.plus);
      case "buttons":
        if (binding.control.type === "held") return this.#devices.holds(binding.buttons);
        return binding.buttons.includes(pressed) || undefined;
    }
  }

  #describe(): void {
    const watching = !this.#host.room.snapshot.me;
    const bindings = watching ? [] : this.#bindings;
    const lines = watching ? [["Space", "next player"]] : bindings.flatMap(helpFor);
    const walks = (axis: string) => bindings.some(({ source }) => source.endsWith(axis));
    if (walks(".x") && !walks(".y")) lines.unshift(["A D", "move"]);
    if (!this.#host.pointAt(CENTRED)) lines.push(["Mouse", "look"]);
    else if (bindings.some(({ source }) => source === "aim" || source === "camera.yaw")) lines.push(["Mouse", "aim"]);
    const items = lines.map(([keys, does]) => element("span", "", element("kbd", "", keys), does));
    this.#help.replaceChildren(...items);
    const names = bindings.flatMap(buttonsOf).filter((name) => name.startsWith(TOUCH));
    const buttons = names.map((name) => [name, name.slice(TOUCH.length)] as const);
    this.#touch.setButtons(watching ? [["Space", "next"]] : buttons);
  }
}

function headingTo(point: Vec3, from: Vec3): number {
  return Math.atan2(point.y - from.y, point.x - from.x);
}

function withTouch(binding: Binding): Binding {
  const name = TOUCH + binding.control.name;
  if (binding.source === "buttons") return { ...binding, buttons: [...binding.buttons, name] };
  if (binding.source !== "pair") return binding;
  return { ...binding, minus: [...binding.minus, `${name} −`], plus: [...binding.plus, `${name} +`] };
}

function buttonsOf(binding: Binding): readonly string[] {
  if (binding.source === "pair") return [...binding.minus, ...binding.plus];
  return binding.source === "buttons" ? binding.buttons : [];
}

function helpFor(binding: Binding): string[][] {
  const label = (name: string) =>
    name.replace(/^(?:Key|Digit|(Shift|Control|Alt)Left)/, "$1").replace("MouseLeft", "Click");
  const { name } = binding.control;
  if (binding.source === "move.y" || binding.source === "stick.y") return [["WASD", "move"]];
  if (binding.source === "digits") return [["0–9", name]];
  if (binding.source === "pair") return [[`${label(binding.minus[0])} ${label(binding.plus[0])}`, name]];
  return binding.source === "buttons" ? [[label(binding.buttons[0]), name]] : [];
}
