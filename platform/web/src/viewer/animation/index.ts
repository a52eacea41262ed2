/** Poses each animated figure on every frame, with the kernel that the server uses for its hitboxes. */

import type * as THREE from "three";
import type { Room, Scene } from "../../client/types.js";
import { Poser } from "../../engine/poser.js";
import { messageOf } from "../../pages/dom.js";
import { download } from "../files.js";
import type { SystemHost } from "../systems.js";
import { Puppet } from "./puppet.js";

type Files = Readonly<Record<"wasm" | "layout" | "image", string>>;

export async function attach({ viewer, room, body, warn, signal }: SystemHost): Promise<void> {
  let build = "";
  let poser: Poser | null = null;
  let puppets = new WeakMap<THREE.Object3D, Puppet | null>();

  /** Another build may number its states otherwise, so figures hold their pose until its kernel is here. */
  async function follow(): Promise<void> {
    if (room.game.build === build) return;
    const wanted = (build = room.game.build);
    poser = null;
    const loaded = await load(room).catch((error: unknown) => {
      if (build === wanted) build = ""; // so that the next change of the game tries again
      warn(`Animation cannot be drawn: ${messageOf(error)}`);
      return null;
    });
    if (build === wanted) [poser, puppets] = [loaded, new WeakMap()];
  }

  /** The later tick's state covers every moment since the earlier one. */
  function draw({ blend, tick }: Scene): void {
    for (const { id, kind, animation } of blend.after.entities) {
      const rig = poser?.rigs.get(kind);
      const object = rig && body(id);
      if (!poser || !rig || !object) continue;
      if (!puppets.has(object)) puppets.set(object, Puppet.of(object, poser, rig));
      puppets.get(object)?.pose(animation as Uint8Array, tick);
    }
  }

  signal.addEventListener(
    "abort",
    room.on("game", () => void follow()),
  );
  viewer.onFrame(draw);
  await follow();
}

async function load(room: Room): Promise<Poser | null> {
  const files = room.game.systems.animation as Files | undefined;
  if (!files) return null;
  const [wasm, layout, image] = await Promise.all([
    download(room, files.wasm),
    download(room, files.layout),
    download(room, files.image),
  ]);
  return Poser.load(await wasm.arrayBuffer(), await layout.json(), new Uint8Array(await image.arrayBuffer()));
}
