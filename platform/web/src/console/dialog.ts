/** Every action asks first, in a form that stays open, with the cause, if the gateway refuses. */

import { button, element, messageOf } from "../pages/dom.js";
import { select } from "./widgets.js";

const DONE_MS = 6000;

export interface Field {
  /** As the route calls it, so that a refusal can be shown under its label. */
  readonly name: string;
  readonly label: string;
  readonly type?: "text" | "number" | "checkbox" | "file";
  /** Makes it a list to choose from: labels by value. */
  readonly choices?: Readonly<Record<string, string>>;
  readonly value?: string;
  readonly placeholder?: string;
  readonly required?: boolean;
  readonly maxLength?: number;
  readonly min?: string;
  readonly max?: string;
  readonly step?: string;
}

export type Form = Record<string, HTMLInputElement>;

export interface Action {
  readonly label: string;
  /** What it acts on, which the dialog's title names. */
  readonly on?: string;
  readonly about: string;
  readonly danger?: boolean;
  readonly fields?: () => readonly Field[] | Promise<readonly Field[]>;
  /** Resolves to a line that says what was done. */
  run(form: Form): Promise<string>;
}

let doneTimer: number | undefined;

export function actionButton(action: Action): HTMLButtonElement {
  const made = button(action.danger ? "danger" : "", action.label, async () => {
    try {
      const fields = (await action.fields?.()) ?? [];
      if (made.isConnected) open(action, fields);
    } catch (error) {
      report(messageOf(error), true);
    }
  });
  return made;
}

/** A dialog is about what was on screen when it opened, and must not outlive that. */
export function closeDialogs(): void {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

function open(action: Action, fields: readonly Field[]): void {
  closeDialogs();
  const inputs: Form = Object.fromEntries(fields.map((field) => [field.name, control(field)]));
  const labels = fields.map(({ name, type, label }) =>
    element("label", type, element("span", "", label), inputs[name]),
  );
  const refusal = Object.assign(element("p", "bad"), { role: "alert" });
  const submit = element("button", action.danger ? "danger" : "primary", action.label);
  const cancel = button("", "Cancel", () => dialog.close());
  const title = action.on ? `${action.label}: ${action.on}` : action.label;
  const form = element("form", "", element("h2", "", title), element("p", "quiet", action.about));
  form.append(...labels, refusal, element("div", "actions", cancel, submit));
  const dialog = document.body.appendChild(Object.assign(element("dialog", "", form), { ariaLabel: title }));
  dialog.onclose = () => dialog.remove();
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    refusal.textContent = "";
    try {
      report(await action.run(inputs));
      dialog.close();
    } catch (error) {
      refusal.textContent = labelled(messageOf(error), fields);
      if (!dialog.open) report(`${title}: ${refusal.textContent}`, true);
    }
    submit.disabled = false;
    dispatchEvent(new Event("stale"));
  };
  dialog.showModal();
}

/** A list is read by its `value`, as any input is. */
function control(field: Field): HTMLInputElement {
  const { choices } = field;
  if (!choices) return Object.assign(element("input"), { step: "any", autocomplete: "off" }, field);
  return Object.assign(select(choices), field) as HTMLElement as HTMLInputElement;
}

/** A route begins its refusal of a value with that value's name. */
function labelled(message: string, fields: readonly Field[]): string {
  const field = fields.find(({ name }) => message.startsWith(`${name}: `));
  return field ? field.label + message.slice(field.name.length) : message;
}

function report(text: string, failed = false): void {
  const done = Object.assign(document.getElementById("done")!, { textContent: text, hidden: false });
  done.classList.toggle("bad", failed);
  clearTimeout(doneTimer);
  doneTimer = setTimeout(() => (done.hidden = true), DONE_MS);
}
