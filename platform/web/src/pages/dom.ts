/** Elements are only ever built from here, so a string is always text and never markup. */

type Child = Node | string | null | false;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== null && child !== false));
  return made;
}

export function link(className: string, href: string, ...children: Child[]): HTMLAnchorElement {
  return Object.assign(element("a", className, ...children), { href });
}

export function button(className: string, label: string, onClick: () => void): HTMLButtonElement {
  return Object.assign(element("button", className, label), { type: "button", onclick: onClick });
}

/** A row's name, over a quieter line. Either may be a player's text. */
export function twoLines(name: string, details: string): HTMLElement {
  return element("div", "", element("bdi", "", name), element("bdi", "quiet", details));
}

/** Writes only a change, since a write makes the browser lay the page out again. */
export function setText(target: HTMLElement, text: string): void {
  if (target.textContent !== text) target.textContent = text;
}

export function form(className: string, onSubmit: () => void, ...children: Child[]): HTMLFormElement {
  const made = element("form", className, ...children);
  made.onsubmit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  return made;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
