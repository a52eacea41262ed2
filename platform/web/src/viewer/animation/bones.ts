/** Bones as they are drawn, for whatever hangs from them. */

import type * as THREE from "three";

/** Kept on the body, where every chunk of the viewer finds it, but out of the way of `clone`, which copies userData. */
type Boned = THREE.Object3D & { tickroomBones?: ReadonlyMap<string, THREE.Object3D> };

export function nameBones(body: Boned, bones: ReadonlyMap<string, THREE.Object3D>): void {
  body.tickroomBones = bones;
}

/** Undefined until the figure's model has loaded and been posed. */
export function boneIn(body: Boned | undefined, name: string): THREE.Object3D | undefined {
  return body?.tickroomBones?.get(name);
}

/** Fills in a bone's place in the world, as the server's `bone` gives it. False if there is no such bone yet. */
export function boneOf(
  body: THREE.Object3D | undefined,
  name: string,
  position: THREE.Vector3,
  rotation: THREE.Quaternion,
): boolean {
  const bone = boneIn(body, name);
  if (!bone) return false;
  position.set(0, 0, 0);
  rotation.identity();
  for (let link: THREE.Object3D | null = bone; link; link = link.parent) {
    position.multiply(link.scale).applyQuaternion(link.quaternion).add(link.position);
    rotation.premultiply(link.quaternion);
  }
  return true;
}
