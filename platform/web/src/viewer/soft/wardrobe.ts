/** Dresses entities in the cosmetic cloth of their classes. */

import * as THREE from "three";
import type { Entity, Snapshot, Vec3 } from "../../client/types.js";
import { boneOf } from "../animation/bones.js";
import { release } from "../stage.js";
import type { SystemHost } from "../systems.js";
import { Cosmetic } from "./cosmetic.js";
import type { Garment, SoftLayout } from "./layout.js";
import { makeSheet, shapeSheet } from "./meshes.js";
import type { Solver } from "./solver.js";

const MAX_STEPPED = 64; // in a frame
const SEEN_WITHIN_M = 60;
const TURN_BASED_HZ = 30;

interface Worn {
  readonly cloth: Cosmetic;
  readonly mesh: THREE.Mesh;
}

const [position, rotation] = [new THREE.Vector3(), new THREE.Quaternion()];

export class Wardrobe {
  readonly object = new THREE.Group();
  readonly #host: SystemHost;
  readonly #solver: Solver;
  readonly #classes: Map<string, readonly Garment[]>;
  readonly #weather: { gravity: readonly number[]; wind: number[]; tickHz: number };
  readonly #worn = new Map<number, Worn[]>();

  constructor(host: SystemHost, layout: SoftLayout, solver: Solver) {
    this.#host = host;
    this.#solver = solver;
    this.#classes = new Map(Object.entries(layout.worn));
    this.#weather = { gravity: layout.gravity, wind: [0, 0, 0], tickHz: host.room.game.tickHz || TURN_BASED_HZ };
  }

  update(snapshot: Snapshot, seconds: number): void {
    for (const [id, worn] of this.#worn) {
      if (snapshot.entity(id)) continue;
      for (const { mesh } of worn) release(mesh);
      this.#worn.delete(id);
    }
    let left = MAX_STEPPED;
    const dress = (entity: Entity) => {
      for (const { cloth, mesh } of this.#wornBy(entity)) {
        mesh.visible = left > 0 && this.#isSeen(entity) && this.#pose(entity, cloth);
        if (mesh.visible) this.#step(snapshot, entity, cloth, mesh, seconds);
        else cloth.reset();
        left -= Number(mesh.visible);
      }
    };
    if (snapshot.me && this.#classes.has(snapshot.me.kind)) dress(snapshot.me);
    for (const entity of snapshot.entities) {
      if (entity.id !== snapshot.me?.id && this.#classes.has(entity.kind)) dress(entity);
    }
  }

  #wornBy({ id, kind }: Entity): Worn[] {
    if (!this.#worn.has(id)) {
      const worn = this.#classes.get(kind)!.map((garment) => {
        const mesh = makeSheet(garment.cols, garment.rows, garment.color);
        mesh.name = `soft:${id}:${garment.name}`;
        this.object.add(mesh);
        return { cloth: new Cosmetic(garment), mesh };
      });
      this.#worn.set(id, worn);
    }
    return this.#worn.get(id)!;
  }

  #isSeen({ id, pos }: Entity): boolean {
    const { viewer, body } = this.#host;
    const shown = viewer.figure(id)?.visible && body(id)?.visible;
    return Boolean(shown) && viewer.camera.position.distanceTo(pos) < SEEN_WITHIN_M;
  }

  /** False while a bone's model is still loading. */
  #pose({ id }: Entity, { bones, poses }: Cosmetic): boolean {
    const figure = this.#host.viewer.figure(id)!;
    return bones.every((bone, frame) => {
      position.copy(figure.position);
      rotation.copy(figure.quaternion);
      if (bone !== null && !boneOf(this.#host.body(id), bone, position, rotation)) return false;
      position.toArray(poses[frame]);
      rotation.toArray(poses[frame], 3);
      return true;
    });
  }

  #step({ room }: Snapshot, entity: Entity, cloth: Cosmetic, mesh: THREE.Mesh, seconds: number): void {
    const { wind } = cloth.garment;
    if (typeof wind === "string") position.copy((entity[wind] ?? room[wind]) as Vec3);
    else position.fromArray(wind);
    position.toArray(this.#weather.wind);
    cloth.step(this.#solver, seconds, this.#weather);
    shapeSheet(mesh, cloth.state, 6, cloth.normals);
  }
}
