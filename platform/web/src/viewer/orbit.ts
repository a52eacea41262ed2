/** The follow camera. It comes in at once when a wall is in the way, and eases back out. */

import * as THREE from "three";
import type { Vec3 } from "../client/types.js";
import type { DrawnLevel } from "./level.js";
import type { Orbit } from "./types.js";

const UP = new THREE.Vector3(0, 0, 1);
const MAX_PITCH = 1.4;
const CLEARANCE_M = 0.25; // more than the near plane's half diagonal, or a wall is cut open at the picture's edge
const RETURN_PER_S = 6;

export class FollowCamera implements Orbit {
  yaw = 0;
  pitch = -0.2;
  distance = 5;
  height = 1.1;
  /** The point that the camera turns about, and looks through. */
  readonly pivot = new THREE.Vector3();
  #gap = Infinity;

  get forward(): THREE.Vector3 {
    const level = Math.cos(this.pitch);
    return new THREE.Vector3(Math.cos(this.yaw) * level, Math.sin(this.yaw) * level, Math.sin(this.pitch));
  }

  turn(right: number, up: number): void {
    this.yaw = (this.yaw - right) % (2 * Math.PI);
    this.pitch = THREE.MathUtils.clamp(this.pitch + up, -MAX_PITCH, MAX_PITCH);
  }

  follow(camera: THREE.Camera, target: Vec3, level: DrawnLevel, seconds: number): void {
    const headroom = level.reach(this.pivot.copy(target), UP, this.height + CLEARANCE_M) - CLEARANCE_M;
    this.pivot.z += Math.min(this.height, Math.max(headroom, 0));
    const { forward } = this;
    const free = this.#freeDistance(level, forward.clone().negate());
    this.#gap = free <= this.#gap ? free : THREE.MathUtils.damp(this.#gap, free, RETURN_PER_S, seconds);
    camera.position.copy(this.pivot).addScaledVector(forward, -this.#gap);
    camera.lookAt(forward.add(camera.position));
  }

  /** Probes the line to the camera and four beside it, so that a wall which it only grazes counts too. */
  #freeDistance(level: DrawnLevel, back: THREE.Vector3): number {
    const side = new THREE.Vector3(-Math.sin(this.yaw), Math.cos(this.yaw), 0);
    const above = side.clone().cross(back);
    let free = level.reach(this.pivot, back, this.distance + CLEARANCE_M);
    for (const way of [side, side.clone().negate(), above, above.clone().negate()]) {
      const offset = level.reach(this.pivot, way, CLEARANCE_M) * 0.8;
      free = level.reach(this.pivot.clone().addScaledVector(way, offset), back, free);
    }
    return Math.max(free - CLEARANCE_M, 0);
  }
}
