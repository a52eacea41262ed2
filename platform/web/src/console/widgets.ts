/** Parts that keep their elements between refreshes, so that a click or a selection is never lost to one. */

import { element, setText } from "../pages/dom.js";

export interface Column<Row> {
  readonly heading: string;
  readonly text: (row: Row) => string | number | null;
  /** Draws the cell whenever its text changes, if plain text will not do. */
  readonly draw?: (row: Row) => Node[];
}

export class Table<Row> {
  readonly root: HTMLElement;
  readonly #body = element("tbody");
  readonly #table: HTMLElement;
  readonly #empty = element("p", "quiet");
  readonly #whenEmpty: string;
  readonly #columns: readonly Column<Row>[];
  readonly #key: (row: Row) => string | number;
  readonly #drawn = new WeakMap<HTMLElement, string>();
  #rows = new Map<string, HTMLTableRowElement>();

  constructor(empty: string, key: (row: Row) => string | number, columns: readonly Column<Row>[]) {
    const headings = element("tr", "", ...columns.map(({ heading }) => element(heading ? "th" : "td", "", heading)));
    this.#table = element("table", "", element("thead", "", headings), this.#body);
    this.#whenEmpty = empty;
    this.#table.hidden = this.#empty.hidden = true;
    this.root = Object.assign(element("div", "table", this.#table, this.#empty), { tabIndex: 0 }); // it scrolls
    this.#columns = columns;
    this.#key = key;
  }

  show(rows: readonly Row[], whenEmpty = this.#whenEmpty): void {
    setText(this.#empty, whenEmpty);
    const shown = new Map<string, HTMLTableRowElement>();
    for (const row of rows) {
      let key = String(this.#key(row));
      while (shown.has(key)) key += "+";
      shown.set(key, this.#fill(this.#rows.get(key) ?? element("tr"), row));
    }
    for (const [key, line] of this.#rows) if (!shown.has(key)) line.remove();
    [...shown.values()].forEach((line, place) => {
      if (this.#body.rows[place] !== line) this.#body.insertBefore(line, this.#body.rows[place] ?? null);
    });
    this.#rows = shown;
    this.#table.hidden = rows.length === 0;
    this.#empty.hidden = rows.length > 0;
  }

  #fill(line: HTMLTableRowElement, row: Row): HTMLTableRowElement {
    this.#columns.forEach((column, place) => {
      const cell = line.cells[place] ?? line.insertCell();
      if (!this.#drawn.has(cell)) cell.dataset.heading = column.heading; // a phone shows it beside the cell
      const text = String(column.text(row) ?? "–");
      if (this.#drawn.get(cell) !== text) cell.replaceChildren(...(column.draw?.(row) ?? [text]));
      this.#drawn.set(cell, text);
    });
    return line;
  }
}

export class Facts {
  readonly root = element("dl", "facts");
  readonly #values = new Map<string, HTMLElement>();

  set(name: string, value: string | number | null, alarming = false): void {
    const shown = this.#values.get(name) ?? element("dd");
    if (!this.#values.has(name)) this.root.append(element("div", "", element("dt", "", name), shown));
    this.#values.set(name, shown);
    setText(shown, String(value ?? "–"));
    shown.classList.toggle("bad", alarming);
  }
}

export function panel(title: string, body: HTMLElement, ...controls: HTMLElement[]): HTMLElement {
  return section(title, element("h2", "", title), element("div", "actions", ...controls), body);
}

/** A panel whose heading and controls are the caller's to redraw. */
export function section(label: string, heading: Node, controls: Node, ...body: Node[]): HTMLElement {
  const head = element("div", "head", heading, controls);
  return Object.assign(element("section", "", head, ...body), { ariaLabel: label });
}

/** Takes labels by value. */
export function select(options: Readonly<Record<string, string>>): HTMLSelectElement {
  return element("select", "", ...Object.entries(options).map(([value, text]) => new Option(text, value)));
}

export function choice(label: string, options: Record<string, string>, onChange: () => void): HTMLSelectElement {
  return Object.assign(select(options), { ariaLabel: label, onchange: onChange });
}

export function badge(state: string): HTMLElement {
  const made = element("span", "badge", state);
  made.dataset.state = state;
  return made;
}

/** A player's text for use inside a sentence, whose direction it then cannot change. */
export function isolated(text: string): string {
  return `\u2068${text.replace(/\p{Bidi_Control}/gu, "")}\u2069`;
}

/** A backend's match has a code too, which no player can give. */
export function privateCode({ code }: { code: string | null }): string | null {
  return code?.startsWith("match:") ? null : code;
}

export function shortBuild(id: string): string {
  return id.slice(0, 8);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function moment(atMs: number): string {
  const date = new Date(atMs);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString();
}
