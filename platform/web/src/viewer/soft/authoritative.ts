/** Draws the ropes and cloth that the server runs, between two of its snapshots like every other entity. */

import * as THREE from "three";
import type { Scene } from "../../client/types.js";
import { release } from "../stage.js";
import type { Appearance, SoftLayout } from "./layout.js";
import { makeSheet, makeTube, shapeSheet, shapeTube } from "./meshes.js";
import { type Outline, readOutline } from "./outline.js";

interface Drawn {
  readonly mesh: THREE.Mesh;
  readonly points: Float64Array;
  /** What the mesh was made for. */
  readonly key: string;
}

export class Authoritative {
  readonly object = new THREE.Group();
  readonly #classes: Map<string, Appearance>;
  readonly #drawn = new Map<number, Drawn>();

  constructor(layout: SoftLayout) {
    this.#classes = new Map(Object.entries(layout.drawn));
  }

  update(scene: Scene): void {
    for (const id of this.#drawn.keys()) if (!scene.entity(id)) this.#forget(id);
    for (const { id, kind, outline } of scene.entities) {
      const appearance = this.#classes.get(kind);
      const after = appearance && readOutline(outline);
      if (!after) continue;
      const { mesh, points } = this.#fitting(id, kind, after, appearance);
      blend(points, readOutline(scene.blend.before.entity(id)?.outline), after, scene.blend.share);
      if (after.rows === 1) shapeTube(mesh, points, after.torn, appearance.radius);
      else shapeSheet(mesh, points, 3);
    }
  }

  #fitting(id: number, kind: string, { cols, rows, torn }: Outline, { color }: Appearance): Drawn {
    const key = `${kind} ${cols} ${rows} ${torn}`;
    if (this.#drawn.get(id)?.key !== key) {
      this.#forget(id);
      const mesh = rows === 1 ? makeTube(cols, torn, color) : makeSheet(cols, rows, color);
      mesh.name = `soft:${id}`;
      this.object.add(mesh);
      this.#drawn.set(id, { mesh, points: new Float64Array(3 * cols * rows), key });
    }
    return this.#drawn.get(id)!;
  }

  #forget(id: number): void {
    const drawn = this.#drawn.get(id);
    if (drawn) release(drawn.mesh);
    this.#drawn.delete(id);
  }
}

function blend(into: Float64Array, before: Outline | null, after: Outline, share: number): void {
  const from = before?.points.length === into.length ? before.points : after.points;
  for (let at = 0; at < into.length; at++) into[at] = from[at] + (after.points[at] - from[at]) * share;
}
