import type * as THREE from "three";
import type { Entity, Scene, Vec3 } from "../client/types.js";

export interface ViewerOptions {
  /** By class name: makes the object for an entity, in place of its `look`. It faces +X with Z up, centred on `pos`. */
  readonly figures?: Readonly<
    Record<string, (entity: Entity, viewer: Viewer) => THREE.Object3D | Promise<THREE.Object3D>>
  >;
  /** How far above `pos` the rules start a shot. The binding `aim.pitch` aims from there. */
  readonly eyeHeight?: number;
  readonly crosshair?: boolean;
  /** The players' field to rank by, `score` by default, or false for no scoreboard. */
  readonly scoreboard?: string | false;
  /** Keeps models' physical materials and lights, which need lighting of your own. By default all is matte. */
  readonly physical?: boolean;
  /** Told of what the viewer can go on without, such as a model that does not load. */
  readonly onWarning?: (message: string) => void;
}

/** The follow camera. All of it may be written. */
export interface Orbit {
  /** Radians about Z; 0 looks along +X. */
  yaw: number;
  /** Radians above the horizon. */
  pitch: number;
  /** Metres behind the pivot. 0 is first person. */
  distance: number;
  /** Metres from the followed entity's `pos` up to the pivot. */
  height: number;
}

export interface RayHit {
  readonly point: Vec3;
  readonly distance: number;
  /** Null for the level. */
  readonly entity: Entity | null;
}

export interface Viewer {
  /** The three.js module that the viewer draws with. */
  readonly three: typeof THREE;
  /** In the game's coordinates: metres, with Z up. */
  readonly scene: THREE.Scene;
  readonly camera: THREE.PerspectiveCamera;
  readonly renderer: THREE.WebGLRenderer;
  readonly orbit: Orbit;
  /** Lies over the picture. Only its buttons, links and fields take the pointer. */
  readonly hud: HTMLElement;

  /** Called for each frame, once figures and camera are placed and before they are drawn. Returns its own undoing. */
  onFrame(listener: (scene: Scene, seconds: number) => void): () => void;
  /** The object that stands for an entity. */
  figure(id: number): THREE.Object3D | undefined;
  /** A bone of an animated entity's figure, once its model has loaded. What is added to it follows it. */
  bone(id: number, name: string): THREE.Object3D | undefined;
  /** A copy of one of the game's glTF files, turned to face +X with Z up, with its `animations`. */
  loadModel(path: string): Promise<THREE.Object3D>;
  /** The first of the solid level and the other entities with colliders, as drawn, that a ray meets. */
  ray(origin: Vec3, direction: Vec3, distance: number): RayHit | null;
  dispose(): void;
}
