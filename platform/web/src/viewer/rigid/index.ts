/** The viewer draws a rigid body like any other entity. This gives a hull its own shape. */

import * as THREE from "three";
import { ConvexGeometry } from "three/addons/geometries/ConvexGeometry.js";
import type { EntitySchema } from "../../client/types.js";
import type { SystemHost } from "../systems.js";

type Point = [number, number, number];

export function attach({ viewer, room, signal, body }: SystemHost): void {
  let classes: readonly EntitySchema[] = [];
  let hulls = new Map<string, THREE.BufferGeometry>();
  const release = () => hulls.forEach((geometry) => geometry.dispose());
  signal.addEventListener("abort", release);
  viewer.onFrame(({ entities }) => {
    if (classes !== room.game.schema.entities) {
      release();
      hulls = hullsOf((classes = room.game.schema.entities));
    }
    for (const { id, kind } of hulls.size ? entities : []) {
      const [hull, mesh] = [hulls.get(kind), body(id)];
      if (hull && mesh instanceof THREE.Mesh && mesh.geometry instanceof THREE.BoxGeometry) mesh.geometry = hull;
    }
  });
}

/** A hull is drawn in place of a box, in the box's color. Any other look is drawn as it says. */
function hullsOf(classes: readonly EntitySchema[]): Map<string, THREE.BufferGeometry> {
  const hulls = new Map<string, THREE.BufferGeometry>();
  for (const { name, collider, look } of classes) {
    const points = (collider?.hull as Point[] | undefined)?.map((point) => new THREE.Vector3(...point));
    if (points && (look?.shape ?? "box") === "box") hulls.set(name, new ConvexGeometry(points));
  }
  return hulls;
}
