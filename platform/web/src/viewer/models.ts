/** The game's glTF files. Whatever a model refers to, nothing but the build's own files is fetched. */

import * as THREE from "three";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { DRACOLoader } from "three/addons/loaders/DRACOLoader.js";
import { GLTFLoader, type GLTFLoaderPlugin, type GLTFParser } from "three/addons/loaders/GLTFLoader.js";
import { clone } from "three/addons/utils/SkeletonUtils.js";
import type { Room } from "../client/types.js";
import { download } from "./files.js";

const NOTHING = "data:,";
const MATTE_PROPERTIES = [
  ...["name", "color", "map", "emissive", "emissiveMap", "emissiveIntensity", "aoMap", "normalMap", "normalScale"],
  ...["transparent", "opacity", "alphaTest", "depthWrite", "side", "vertexColors", "flatShading"],
] as (keyof THREE.MeshStandardMaterial)[];

export interface DracoFiles {
  readonly js: string;
  readonly wasm: string;
}

export class Models {
  readonly #room: Room;
  readonly #physical: boolean;
  readonly #draco = new DRACOLoader();
  readonly #loaded = new Map<string, Promise<THREE.Object3D>>();

  constructor(room: Room, physical: boolean, draco: DracoFiles) {
    this.#draco.setDecoderPath(draco);
    this.#room = room;
    this.#physical = physical;
  }

  /** A character or a prop. In glTF its front is +Z. */
  async copy(path: string): Promise<THREE.Object3D> {
    const url = this.#room.fileUrl(path);
    if (!this.#loaded.has(url)) this.#loaded.set(url, this.load(path));
    const original = await this.#loaded.get(url)!.catch((error: unknown) => {
      this.#loaded.delete(url);
      throw error;
    });
    const model = new THREE.Group().add(clone(original).rotateOnWorldAxis(new THREE.Vector3(0, 0, 1), Math.PI / 2));
    model.animations = original.animations;
    model.userData.isModel = true;
    return model;
  }

  /** The default scene, with Z up. */
  async load(path: string): Promise<THREE.Object3D> {
    const response = await download(this.#room, path);
    const manager = new THREE.LoadingManager().setURLModifier((uri) => this.#address(path, uri));
    const loader = new GLTFLoader(manager).setDRACOLoader(this.#draco).setMeshoptDecoder(MeshoptDecoder);
    const gltf = await loader.register(withoutBasisTextures).parseAsync(await response.arrayBuffer(), "");
    // Bones are found by their node's number, since names need not be unique.
    for (const [part, source] of gltf.parser.associations) {
      if (part instanceof THREE.Object3D && source?.nodes !== undefined) part.userData.gltfNode = source.nodes;
    }
    if (!this.#physical) makeMatte(gltf.scene);
    const model = new THREE.Group().add(gltf.scene).rotateX(Math.PI / 2);
    model.animations = gltf.animations;
    return model;
  }

  dispose(): void {
    this.#draco.dispose();
  }

  #address(model: string, uri: string): string {
    if (/^(data|blob):/.test(uri)) return uri;
    const written = uri.replaceAll("\\", "/");
    const paths = [unescaped(written), written].map((name) => beside(model, name));
    const path = paths.find((each) => this.#room.game.files.includes(each));
    return path === undefined ? NOTHING : this.#room.fileUrl(path);
  }
}

/** Exporters write a raw % too, which stays as it is. */
function unescaped(uri: string): string {
  try {
    return uri.replace(/(%[0-9a-f]{2})+/gi, decodeURIComponent);
  } catch {
    return uri;
  }
}

function beside(model: string, name: string): string {
  const parts = model.split("/").slice(0, -1);
  for (const part of name.split("/")) {
    if (part === "..") parts.pop();
    else if (part && part !== ".") parts.push(part);
  }
  return parts.join("/");
}

/** We ship no KTX2 transcoder. Such a texture gives way to its fallback, or to none, rather than failing the model. */
function withoutBasisTextures(parser: GLTFParser): GLTFLoaderPlugin {
  const name = "KHR_texture_basisu";
  const loadTexture = (index: number) => {
    const texture = parser.json.textures[index];
    return texture.extensions?.[name] && texture.source === undefined ? Promise.resolve(null) : null;
  };
  return { name, loadTexture } as GLTFLoaderPlugin;
}

/** Metal is black with nothing to reflect, and exported lights are far brighter than our sun. Matte is cheaper too. */
function makeMatte(model: THREE.Object3D): void {
  const made = new Map<THREE.Material, THREE.Material>();
  model.traverse((part) => {
    if (part instanceof THREE.Light) part.layers.disableAll();
    if (!(part instanceof THREE.Mesh && part.material instanceof THREE.MeshStandardMaterial)) return;
    const original = part.material;
    const kept = Object.fromEntries(MATTE_PROPERTIES.map((key) => [key, original[key]]));
    if (!made.has(original)) made.set(original, new THREE.MeshLambertMaterial(kept));
    part.material = made.get(original);
  });
}
