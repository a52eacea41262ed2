/** Touch controls: a stick on the left half, the camera on the right half, and a button for each input. */

import { element } from "../pages/dom.js";
import { CENTRED, type Devices, type Stick } from "./devices.js";

const STICK_RADIUS_PX = 48;
const TOUCH_RAD_PER_PX = 0.006;

interface Finger {
  readonly steers: boolean;
  x: number;
  y: number;
}

export class TouchControls {
  readonly #knob = element("div", "tr-knob");
  readonly #stick = element("div", "tr-stick", this.#knob);
  readonly #buttons = element("div", "tr-buttons");
  readonly #fingers = new Map<number, Finger>();
  readonly #devices: Devices;
  readonly #turned: (right: number, up: number) => void;

  constructor(canvas: HTMLElement, hud: HTMLElement, devices: Devices, turned: (right: number, up: number) => void) {
    this.#devices = devices;
    this.#turned = turned;
    hud.append(this.#stick, this.#buttons);
    hud.classList.toggle("tr-touch", matchMedia("(pointer: coarse)").matches);
    canvas.addEventListener("pointerdown", (event) => {
      hud.classList.toggle("tr-touch", event.pointerType === "touch");
      if (event.pointerType === "touch") this.#begin(event, canvas.getBoundingClientRect());
    });
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", (event) => this.#end(event));
    canvas.addEventListener("pointercancel", (event) => this.#end(event));
  }

  /** Takes each button's name among the devices, and its label. */
  setButtons(buttons: readonly (readonly [name: string, label: string])[]): void {
    this.#buttons.replaceChildren(...buttons.map(([name, label]) => this.#button(name, label)));
  }

  #button(name: string, label: string): HTMLElement {
    const button = element("button", "", label);
    button.onpointerdown = (event) => {
      event.preventDefault();
      this.#devices.set(name, true);
    };
    button.onpointerup = button.onpointercancel = button.onpointerleave = () => this.#devices.set(name, false);
    button.oncontextmenu = (event) => event.preventDefault();
    return button;
  }

  #begin(event: PointerEvent, area: DOMRect): void {
    event.preventDefault(); // or a tap would come again as a mouse click
    const { clientX: x, clientY: y } = event;
    const steers = x < area.left + area.width / 2 && ![...this.#fingers.values()].some((finger) => finger.steers);
    this.#fingers.set(event.pointerId, { steers, x, y });
    if (steers) Object.assign(this.#stick.style, { left: `${x - area.left}px`, top: `${y - area.top}px` });
  }

  #move({ pointerId, clientX, clientY }: PointerEvent): void {
    const finger = this.#fingers.get(pointerId);
    if (!finger) return;
    const [right, up] = [clientX - finger.x, finger.y - clientY];
    if (finger.steers) {
      const reach = Math.max(Math.hypot(right, up), STICK_RADIUS_PX);
      this.#steer({ x: right / reach, y: up / reach });
    } else {
      [finger.x, finger.y] = [clientX, clientY];
      this.#turned(right * TOUCH_RAD_PER_PX, up * TOUCH_RAD_PER_PX);
    }
  }

  #end({ pointerId }: PointerEvent): void {
    if (this.#fingers.get(pointerId)?.steers) {
      this.#steer(CENTRED);
      Object.assign(this.#stick.style, { left: "", top: "" });
    }
    this.#fingers.delete(pointerId);
  }

  #steer(stick: Stick): void {
    this.#knob.style.translate = `${stick.x * STICK_RADIUS_PX}px ${-stick.y * STICK_RADIUS_PX}px`;
    this.#devices.setTouchStick(stick);
  }
}
