/** Gathers flat pictures and colours into one mesh for each texture. */

import * as THREE from "three";
import type { Picture } from "./atlas.js";

/** The bits of a tile's flips. */
export const [HORIZONTAL, VERTICAL, DIAGONAL] = [4, 2, 1];
const INSET_PX = 0.02; // or a tile's edge samples its neighbour in the sheet
const WHITE = new THREE.Color(1, 1, 1);
const SQUARE = [
  [0, 0],
  [1, 0],
  [1, 1],
  [0, 1],
] as const;

/** Top left, top right, bottom right and bottom left. */
export type Corners = readonly (readonly [number, number])[];

export function upright(x: number, y: number, width: number, height: number): Corners {
  return SQUARE.map(([right, down]) => [x + right * width, y + (1 - down) * height]);
}

export class Quads {
  readonly #byTexture = new Map<THREE.Texture | null, Record<"position" | "uv" | "color", number[]>>();

  add(corners: Corners, look: Picture | THREE.Color, flips = 0): void {
    const [picture, color] = look instanceof THREE.Color ? [null, look] : [look, WHITE];
    const lists = this.#byTexture.get(picture?.texture ?? null) ?? { position: [], uv: [], color: [] };
    this.#byTexture.set(picture?.texture ?? null, lists);
    for (const corner of [0, 3, 2, 0, 2, 1]) {
      lists.position.push(...corners[corner], 0);
      lists.uv.push(...(picture ? uvOf(picture, corner, flips) : [0, 0]));
      lists.color.push(color.r, color.g, color.b);
    }
  }

  /** They ignore depth, and are drawn with what is opaque, so that `order` alone puts them under or over the figures. */
  meshes(opacity: number, order: number): THREE.Group {
    const group = new THREE.Group();
    for (const [map, { position, uv, color }] of this.#byTexture) {
      const geometry = new THREE.BufferGeometry()
        .setAttribute("position", new THREE.Float32BufferAttribute(position, 3))
        .setAttribute("uv", new THREE.Float32BufferAttribute(uv, 2))
        .setAttribute("color", new THREE.Float32BufferAttribute(color, 3));
      const flat = { depthTest: false, depthWrite: false, fog: false, blending: THREE.CustomBlending };
      const mesh = new THREE.Mesh(geometry, new THREE.MeshBasicMaterial({ map, opacity, vertexColors: true, ...flat }));
      mesh.renderOrder = order;
      group.add(mesh);
    }
    return group;
  }
}

/** Tiled flips along the diagonal first, so reading a flipped tile back undoes that last. */
function uvOf({ texture, x, y, width, height }: Picture, corner: number, flips: number): [number, number] {
  let [right, down]: number[] = [...SQUARE[corner]];
  if (flips & HORIZONTAL) right = 1 - right;
  if (flips & VERTICAL) down = 1 - down;
  if (flips & DIAGONAL) [right, down] = [down, right];
  const along = (start: number, length: number, share: number) => start + INSET_PX + share * (length - 2 * INSET_PX);
  return [along(x, width, right) / texture.image.width, 1 - along(y, height, down) / texture.image.height];
}

/** Leaves the textures, which other patches share. */
export function discard(group: THREE.Group): void {
  group.removeFromParent();
  for (const mesh of group.children as THREE.Mesh<THREE.BufferGeometry, THREE.Material>[]) {
    mesh.geometry.dispose();
    mesh.material.dispose();
  }
}
