/** The simple shapes of looks, colliders and game.toml, centred and with Z up. */

import * as THREE from "three";

export type Size = readonly [number, number, number];

export interface Shape {
  readonly shape: "box" | "sphere" | "capsule";
  readonly size?: Size;
  readonly radius?: number;
  readonly height?: number;
}

export function sizeOf({ size, radius = 0.5, height = 2 * radius }: Shape): Size {
  return size ?? [2 * radius, 2 * radius, height];
}

export function shapeGeometry(shape: Shape["shape"] | "coin", [x, y, z]: Size): THREE.BufferGeometry {
  switch (shape) {
    case "box":
      return new THREE.BoxGeometry(x, y, z);
    case "sphere":
      return new THREE.SphereGeometry(0.5, 24, 16).scale(x, y, z);
    case "capsule":
      return new THREE.CapsuleGeometry(x / 2, Math.max(z - x, 0), 6, 16).rotateX(Math.PI / 2);
    case "coin":
      return new THREE.CylinderGeometry(z / 2, z / 2, z / 7, 20);
  }
}
