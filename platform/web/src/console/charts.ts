/** Five minutes of tick time, budget, players and traffic. */

import { element, setText } from "../pages/dom.js";
import type { Sample } from "./types.js";

const SLOT_MS = 2000;
/** How many samples a chart shows. */
export const SLOTS = 150;
const HEIGHT = 100;

type Measure = (sample: Sample) => number;

const CHARTS: readonly [title: string, unit: string, series: Record<string, Measure>][] = [
  ["Tick time", " ms", { mean: (s) => s.tick_us / (s.ticks || 1) / 1000, worst: (s) => s.max_tick_us / 1000 }],
  ["Budget", "%", { mean: (s) => s.budget_ppm / (s.ticks || 1) / 1e4, worst: (s) => s.max_budget_ppm / 1e4 }],
  ["Players", "", { seated: (s) => s.players }],
  ["Traffic", " kB/s", { out: (s) => s.bytes_out / SLOT_MS, in: (s) => s.bytes_in / SLOT_MS }],
];

export class Charts {
  readonly #charts = CHARTS.map((declared) => new Chart(...declared));
  readonly root = element("div", "charts", ...this.#charts.map(({ root }) => root));

  /** Oldest first. The last is drawn at the right edge. */
  show(samples: readonly Sample[]): void {
    const end = samples.at(-1)?.at_ms ?? 0;
    const recent = samples.filter(({ at_ms }) => at_ms > end - SLOTS * SLOT_MS);
    for (const chart of this.#charts) chart.show(recent, end);
  }
}

class Chart {
  readonly root: HTMLElement;
  readonly #unit: string;
  readonly #top = element("span");
  readonly #span = element("span");
  readonly #lines: { name: string; measure: Measure; path: SVGElement; legend: HTMLElement }[];

  constructor(title: string, unit: string, series: Record<string, Measure>) {
    this.#unit = unit;
    this.#lines = Object.entries(series).map(([name, measure], place) => ({
      name,
      measure,
      path: drawing("path", { class: `series${place}` }),
      legend: element("span", `series${place}`),
    }));
    const plot = drawing("svg", {
      viewBox: `0 0 ${SLOTS} ${HEIGHT}`,
      preserveAspectRatio: "none",
      "aria-hidden": "true",
    });
    plot.append(...this.#lines.map(({ path }) => path).reverse());
    const caption = element("figcaption", "", element("h2", "", title), ...this.#lines.map(({ legend }) => legend));
    this.root = element(
      "figure",
      "",
      caption,
      element("div", "axis", this.#top),
      plot,
      element("div", "axis", this.#span),
    );
  }

  show(samples: readonly Sample[], endMs: number): void {
    const top = roundUp(Math.max(0, ...this.#lines.flatMap(({ measure }) => samples.map(measure))));
    setText(this.#top, figure(top) + this.#unit);
    setText(this.#span, samples.length ? `5 minutes to ${new Date(endMs).toLocaleTimeString()}` : "No samples yet");
    for (const { name, measure, path, legend } of this.#lines) {
      const last = samples.at(-1);
      setText(legend, last ? `${name} ${figure(measure(last))}${this.#unit}` : name);
      const points = samples.map((sample, place) => {
        const joined = place > 0 && sample.at_ms - samples[place - 1].at_ms <= 2 * SLOT_MS; // a sleep leaves a gap
        const point = `${SLOTS - (endMs - sample.at_ms) / SLOT_MS} ${(HEIGHT * (1 - measure(sample) / top)).toFixed(1)}`;
        return joined ? `L${point}` : `M${point}h0`;
      });
      path.setAttribute("d", points.join(""));
    }
  }
}

function drawing(tag: string, attributes: Record<string, string>): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** To 1, 2 or 5 times a power of ten. */
function roundUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * ([1, 2, 5].find((step) => step * power >= value) ?? 10);
}

function figure(value: number): string {
  return value.toLocaleString(undefined, value < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 });
}
