/** Every action asks first, in a form that stays open, with the cause, if the gateway refuses. */

import { button, element, messageOf } from "../pages/dom.js";

const DONE_MS = 6000;

export interface Field {
  readonly name: string;
  readonly label: string;
  readonly type?: "text" | "number" | "checkbox" | "file";
  readonly value?: string;
  readonly required?: boolean;
}

export type Form = Record<string, HTMLInputElement>;

export interface Action {
  readonly label: string;
  readonly about: string;
  readonly danger?: boolean;
  readonly fields?: () => readonly Field[];
  /** Resolves to a line that says what was done. */
  run(form: Form): Promise<string>;
}

let doneTimer: number | undefined;

export function actionButton(action: Action): HTMLButtonElement {
  return button(action.danger ? "danger" : "", action.label, () => open(action));
}

function open(action: Action): void {
  const inputs: Form = {};
  const labels = (action.fields?.() ?? []).map(({ label, ...field }) => {
    inputs[field.name] = Object.assign(element("input"), { step: "any", autocomplete: "off" }, field);
    return element("label", field.type ?? "", element("span", "", label), inputs[field.name]);
  });
  const refusal = Object.assign(element("p", "bad"), { role: "alert" });
  const submit = element("button", action.danger ? "danger" : "primary", action.label);
  const buttons = element(
    "div",
    "actions",
    button("", "Cancel", () => dialog.close()),
    submit,
  );
  const form = element("form", "", element("h2", "", action.label), element("p", "quiet", action.about));
  form.append(...labels, refusal, buttons);
  const dialog = document.body.appendChild(element("dialog", "", form));
  dialog.onclose = () => dialog.remove();
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      report(await action.run(inputs));
      dialog.close();
    } catch (error) {
      refusal.textContent = messageOf(error);
      if (!dialog.open) report(messageOf(error));
    }
    submit.disabled = false;
    dispatchEvent(new Event("stale"));
  };
  dialog.showModal();
}

function report(text: string): void {
  const done = Object.assign(document.getElementById("done")!, { textContent: text, hidden: false });
  clearTimeout(doneTimer);
  doneTimer = setTimeout(() => (done.hidden = true), DONE_MS);
}
