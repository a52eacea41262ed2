/** Who is playing: names over heads, and the scoreboard. */

import * as THREE from "three";
import type { Entity, Snapshot } from "../client/types.js";
import { element, setText } from "../pages/dom.js";
import type { Figure } from "./figures.js";
import type { DrawnLevel } from "./level.js";
import { colorOf } from "./looks.js";

const MAX_ROWS = 10;
const NAME_REACH_M = 60;

export class Names {
  readonly #layer = element("div", "tr-names");
  readonly #tags = new Map<number, HTMLElement>();

  constructor(hud: HTMLElement) {
    hud.append(this.#layer);
  }

  update(others: readonly Figure[], camera: THREE.Camera, level: DrawnLevel, size: THREE.Vector2): void {
    const gone = new Map(this.#tags);
    for (const figure of others) {
      const at = onScreen(figure, camera, level);
      if (!at) continue;
      const { id } = figure.entity;
      const tag = this.#tags.get(id) ?? this.#layer.appendChild(element("bdi", "tr-name"));
      this.#tags.set(id, tag);
      gone.delete(id);
      setText(tag, titleOf(figure.entity));
      tag.style.translate = `${Math.round(((1 + at.x) * size.x) / 2)}px ${Math.round(((1 - at.y) * size.y) / 2)}px`;
    }
    for (const [id, tag] of gone) {
      tag.remove();
      this.#tags.delete(id);
    }
  }
}

/** Null for a player who is out of sight, so that a name gives nobody away through a wall. */
function onScreen({ object, look }: Figure, camera: THREE.Camera, level: DrawnLevel): THREE.Vector3 | null {
  const head = object.position.clone().add({ x: 0, y: 0, z: look.size[2] / 2 });
  const distance = head.distanceTo(camera.position);
  if (!object.visible || distance > NAME_REACH_M) return null;
  if (level.reach(camera.position, head.clone().sub(camera.position).normalize(), distance) < distance) return null;
  head.project(camera);
  return Math.max(Math.abs(head.x), Math.abs(head.y), Math.abs(head.z)) <= 1 ? head : null;
}

function titleOf({ name, bot, connected }: Entity): string {
  if (bot) return `${name} (bot)`;
  return connected === false ? `${name} (away)` : `${name}`;
}

export class Scoreboard {
  readonly #list = element("ol", "tr-scores");
  readonly #field: string;
  #shown = "";

  constructor(hud: HTMLElement, field: string) {
    this.#field = field;
    this.#list.ariaLabel = "Scoreboard";
    hud.append(this.#list);
  }

  /** The leaders, and you wherever you stand. */
  update(players: readonly Figure[], { me }: Snapshot): void {
    const rows = players
      .map(({ entity, look }) => {
        const score = entity[this.#field];
        return {
          id: entity.id,
          title: titleOf(entity),
          color: colorOf(entity, look),
          score: typeof score === "number" ? score : null,
        };
      })
      .sort((a, b) => (b.score ?? 0) - (a.score ?? 0) || a.id - b.id)
      .filter(({ id }, rank) => rank < MAX_ROWS || id === me?.id);
    const shown = JSON.stringify([rows, me?.id]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    const items = rows.map(({ id, title, color, score }) => {
      const dot = element("i");
      dot.style.background = color;
      const points = score === null ? "" : String(Math.round(score * 100) / 100);
      return element("li", id === me?.id ? "tr-me" : "", dot, element("bdi", "", title), element("b", "", points));
    });
    this.#list.replaceChildren(...items);
  }
}
