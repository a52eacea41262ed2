/** An entity's `look`, as an object. */

import * as THREE from "three";
import type { Entity, EntitySchema, Look } from "../client/types.js";
import { type Shape, shapeGeometry, sizeOf } from "./shapes.js";

const THING_COLOR = "#b9c2cf";
const GOLDEN_ANGLE = 137.508; // hues this far apart stay distinct, however many there are
const TEAM_HUES = new Map(Object.entries({ red: 2, orange: 28, yellow: 50, green: 130, blue: 215, purple: 275 }));

/** Only players have a `name`. */
export function isPlayer({ name, connected }: Entity): boolean {
  return name !== undefined && connected !== undefined;
}

/** A class that gives no look is drawn as its collider, or else as a capsule or a small box. */
export function lookOf({ look, collider, player }: EntitySchema): Look {
  if (look) return look;
  const fallback: Shape = player
    ? { shape: "capsule", radius: 0.35, height: 1.35 }
    : { shape: "box", size: [0.5, 0.5, 0.5] };
  const shape = (collider as Shape | null) ?? fallback;
  return { shape: shape.shape, size: sizeOf(shape), color: null, model: null };
}

/** Without a color in its look, an entity has its team's, and a player with no team has one of their own. */
export function colorOf(entity: Entity, look: Look): string {
  if (look.color) return look.color;
  if (!entity.team && !isPlayer(entity)) return THING_COLOR;
  const number = entity.team ? Array.from(entity.team).reduce((sum, each) => sum + each.charCodeAt(0), 0) : entity.id;
  return `hsl(${TEAM_HUES.get(entity.team) ?? Math.round(number * GOLDEN_ANGLE) % 360}, 75%, 58%)`;
}

/** Makes shapes that share their geometry and materials. */
export class Looks {
  readonly #geometries = new Map<string, THREE.BufferGeometry>();
  readonly #materials = new Map<string, THREE.Material>();
  readonly #disc = new THREE.CircleGeometry(0.5, 16);
  readonly #shade = new THREE.MeshBasicMaterial({ color: 0, transparent: true, opacity: 0.25, depthWrite: false });

  body(entity: Entity, look: Look): THREE.Object3D {
    if (look.shape === "none") return new THREE.Group();
    const body = this.#mesh(look.shape, look.size, colorOf(entity, look), look.shape === "coin" ? 0.35 : 0.08);
    if (isPlayer(entity) && look.shape === "capsule") {
      const [width, , height] = look.size;
      const visor = this.#mesh("sphere", [width * 0.56, width * 0.72, width * 0.36], "#1c2434", 0);
      visor.position.set(width * 0.25, 0, height / 2 - width * 0.48);
      body.add(visor);
    }
    return body;
  }

  /** A blot on the ground, which tells the eye how high something is. */
  shadow(): THREE.Mesh {
    return new THREE.Mesh(this.#disc, this.#shade);
  }

  #mesh(shape: Exclude<Look["shape"], "none">, size: Look["size"], color: string, glow: number): THREE.Mesh {
    const [form, paint] = [`${shape} ${size}`, `${color} ${glow}`];
    if (!this.#geometries.has(form)) this.#geometries.set(form, shapeGeometry(shape, size));
    if (!this.#materials.has(paint)) {
      this.#materials.set(paint, new THREE.MeshLambertMaterial({ color, emissive: color, emissiveIntensity: glow }));
    }
    return new THREE.Mesh(this.#geometries.get(form), this.#materials.get(paint));
  }
}

/** Scales a model to a look's height, and centres it. */
export function fitModel(model: THREE.Object3D, look: Look): THREE.Object3D {
  const bounds = new THREE.Box3().setFromObject(model);
  const scale = look.size[2] / (bounds.max.z - bounds.min.z || 1);
  model.scale.setScalar(scale);
  bounds.getCenter(model.position).multiplyScalar(-scale);
  return new THREE.Group().add(model);
}
