/** The shapes, layers and hits of `tickroom/physics/shapes.py`. */

import type { Vec3 } from "./instance.js";

export const LEVEL = 1;
export const SOLID = 2;
export const HITBOX = 4;
export const PICKUP = 8;
export const ONE_WAY = 16;
export const ALL_LAYERS = 0x7fffffff;

/** Every point within `radius` of a box with these half sizes. */
export interface Shape {
  readonly half: Vec3;
  readonly radius: number;
}

export interface Quat extends Vec3 {
  readonly w: number;
}

export interface QueryOptions {
  readonly layers?: number;
  /** The id of an entity to pass through. */
  readonly exclude?: number;
  readonly rotation?: Quat;
}

export interface Hit {
  readonly point: Vec3;
  readonly normal: Vec3;
  /** Travelled before touching; from an overlap, minus its depth. */
  readonly distance: number;
  readonly fraction: number;
  /** 0 for the level. */
  readonly entity: number;
}

export function box({ x, y, z }: Vec3): Shape {
  return { half: { x: x / 2, y: y / 2, z: z / 2 }, radius: 0 };
}

export function sphere(radius: number): Shape {
  return capsule(radius, 2 * radius);
}

/** Upright. The height includes both caps. */
export function capsule(radius: number, height: number): Shape {
  return { half: { x: 0, y: 0, z: height / 2 - radius }, radius };
}
