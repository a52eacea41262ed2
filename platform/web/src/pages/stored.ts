/** Web storage, which a browser may refuse. The pages work without it. */

type Area = "localStorage" | "sessionStorage";

export function recall(area: Area, key: string): string | null {
  try {
    return window[area].getItem(`tickroom.page.${key}`);
  } catch {
    return null;
  }
}

export function keep(area: Area, key: string, value: string): void {
  try {
    window[area].setItem(`tickroom.page.${key}`, value);
  } catch {
    // The value is not kept, and `recall` gives null.
  }
}
