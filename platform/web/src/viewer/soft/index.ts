/** Ropes and cloth in the default viewer. */

import type * as THREE from "three";
import type { Scene } from "../../client/types.js";
import { messageOf } from "../../pages/dom.js";
import { download } from "../files.js";
import { release } from "../stage.js";
import type { SystemHost } from "../systems.js";
import { Authoritative } from "./authoritative.js";
import type { SoftFiles, SoftLayout } from "./layout.js";
import { Solver } from "./solver.js";
import { Wardrobe } from "./wardrobe.js";

interface Part {
  readonly object: THREE.Object3D;
  update(scene: Scene, seconds: number): void;
}

export async function attach(host: SystemHost): Promise<void> {
  const { viewer, room, signal } = host;
  let parts: Part[] = [];
  let shown = "";

  const show = (next: Part[]) => {
    for (const { object } of parts) release(object);
    parts = next;
    for (const { object } of parts) viewer.scene.add(object);
  };
  const follow = async () => {
    const wanted = `${room.game.build} ${room.game.level?.name}`;
    if (wanted === shown) return;
    shown = wanted;
    const loaded = await load(host);
    if (wanted === shown && !signal.aborted) show(loaded);
  };
  const failed = (error: unknown) => host.warn(`Ropes and cloth cannot be drawn: ${messageOf(error)}`);

  viewer.onFrame((scene, seconds) => {
    for (const part of parts) part.update(scene, seconds);
  });
  const stop = room.on("game", () => void follow().catch(failed));
  signal.addEventListener("abort", stop);
  signal.addEventListener("abort", () => show([]));
  await follow();
}

/** The solver is fetched only by a game that has cosmetic cloth. */
async function load(host: SystemHost): Promise<Part[]> {
  const { systems, level } = host.room.game;
  const files = systems.soft as SoftFiles | undefined;
  if (!files) return [];
  const layout: SoftLayout = await (await download(host.room, files.layout)).json();
  const garments = Object.values(layout.worn).flat();
  if (!garments.length) return [new Authoritative(layout)];
  const image = garments.some((each) => each.hits_level) ? level?.image : null;
  const [wasm, bytes] = await Promise.all([bytesOf(host, files.wasm), image ? bytesOf(host, image) : null]);
  return [new Authoritative(layout), new Wardrobe(host, layout, await Solver.load(wasm, layout, bytes))];
}

async function bytesOf(host: SystemHost, path: string): Promise<Uint8Array<ArrayBuffer>> {
  return new Uint8Array(await (await download(host.room, path)).arrayBuffer());
}
