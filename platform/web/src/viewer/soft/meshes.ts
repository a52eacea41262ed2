/** The meshes of ropes and cloth. Each lies at its first point, so that it stays exact far from the origin. */

import * as THREE from "three";

const SIDES = 6;
const RING = Array.from({ length: SIDES }, (_, side) => (2 * Math.PI * side) / SIDES);

const [along, out, round, ray] = Array.from({ length: 4 }, () => new THREE.Vector3());

function makeMesh(vertices: number, triangles: number[], color: string): THREE.Mesh {
  const geometry = new THREE.BufferGeometry().setIndex(triangles);
  for (const name of ["position", "normal"]) {
    const values = new THREE.BufferAttribute(new Float32Array(3 * vertices), 3);
    geometry.setAttribute(name, values.setUsage(THREE.DynamicDrawUsage));
  }
  const mesh = new THREE.Mesh(geometry, new THREE.MeshLambertMaterial({ color, side: THREE.DoubleSide }));
  mesh.frustumCulled = false; // its bounds change with every frame
  mesh.receiveShadow = true;
  return mesh;
}

export function makeSheet(cols: number, rows: number, color: string): THREE.Mesh {
  const triangles: number[] = [];
  for (let corner = 0; corner < cols * (rows - 1); corner++) {
    if (corner % cols === cols - 1) continue;
    triangles.push(corner, corner + cols, corner + 1, corner + 1, corner + cols, corner + cols + 1);
  }
  return makeMesh(cols * rows, triangles, color);
}

/** Each vertex is the first three of every `stride` numbers. Without `normals`, they are worked out here. */
export function shapeSheet(mesh: THREE.Mesh, points: Float64Array, stride: number, normals?: Float64Array): void {
  const { position, normal } = mesh.geometry.attributes;
  const { x, y, z } = mesh.position.fromArray(points);
  for (let vertex = 0, at = 0; vertex < position.count; vertex++, at += stride) {
    position.setXYZ(vertex, points[at] - x, points[at + 1] - y, points[at + 2] - z);
  }
  if (normals) normal.array.set(normals);
  else mesh.geometry.computeVertexNormals();
  position.needsUpdate = normal.needsUpdate = true;
}

export function makeTube(points: number, torn: readonly number[], color: string): THREE.Mesh {
  const triangles: number[] = [];
  for (let link = 0; link < points - 1; link++) {
    if (torn.includes(link)) continue;
    for (let side = 0; side < SIDES; side++) {
      const [a, b] = [link * SIDES + side, link * SIDES + ((side + 1) % SIDES)];
      triangles.push(a, b, a + SIDES, b, b + SIDES, a + SIDES);
    }
  }
  return makeMesh(points * SIDES, triangles, color);
}

/** Each ring is the one before it, turned as little as will do, so that the tube never twists. */
export function shapeTube(mesh: THREE.Mesh, points: Float64Array, torn: readonly number[], radius: number): void {
  const { position, normal } = mesh.geometry.attributes;
  const last = points.length / 3 - 1;
  mesh.position.fromArray(points);
  out.set(0, 0, 1);
  for (let point = 0; point <= last; point++) {
    const before = point === 0 || torn.includes(point - 1) ? point : point - 1;
    const after = point === last || torn.includes(point) ? point : point + 1;
    along.fromArray(points, 3 * after).sub(ray.fromArray(points, 3 * before));
    turnRing();
    for (let side = 0; side < SIDES; side++) {
      ray.copy(out).multiplyScalar(Math.cos(RING[side])).addScaledVector(round, Math.sin(RING[side]));
      ray.toArray(normal.array, 3 * (point * SIDES + side));
      ray.multiplyScalar(radius).sub(mesh.position);
      const [x, y, z] = [points[3 * point], points[3 * point + 1], points[3 * point + 2]];
      position.setXYZ(point * SIDES + side, x + ray.x, y + ray.y, z + ray.z);
    }
  }
  position.needsUpdate = normal.needsUpdate = true;
}

function turnRing(): void {
  if (along.lengthSq() === 0) along.set(0, 0, 1);
  round.crossVectors(along.normalize(), out);
  if (round.lengthSq() < 1e-6) round.crossVectors(along, out.set(out.z, out.x, -out.y));
  out.crossVectors(round.normalize(), along);
}
