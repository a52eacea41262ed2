/** The frame loop, which ties stage, level, figures, camera and controls together. */

import * as THREE from "three";
import { guarded } from "../client/errors.js";
import type { Entity, Look, Room, Snapshot, Vec3 } from "../client/types.js";
import { element, messageOf } from "../pages/dom.js";
import { boneIn } from "./animation/bones.js";
import { type Aim, Controls } from "./controls.js";
import { Figures } from "./figures.js";
import { DrawnLevel } from "./level.js";
import { fitModel, isPlayer } from "./looks.js";
import { type DracoFiles, Models } from "./models.js";
import { FollowCamera } from "./orbit.js";
import { OverheadCamera } from "./overhead.js";
import { Names, Scoreboard } from "./roster.js";
import { release, Stage } from "./stage.js";
import { attachSystems } from "./systems.js";
import type { DrawnMap } from "./tiles/map.js";
import type { RayHit, Viewer, ViewerOptions } from "./types.js";

const AIM_REACH_M = 200;
const LONGEST_FRAME_S = 0.25;
const TALL_TILES_M = 4; // beyond the picture, a cell's tile may still reach into it
const NEXT_PLAYER = ["Space", "PadA"];

type FrameListener = Parameters<Viewer["onFrame"]>[0];

export class DefaultViewer implements Viewer {
  readonly three = THREE;
  readonly orbit = new FollowCamera();
  readonly hud = element("div", "tr-hud");
  readonly #frame = element("div", "tr-viewer");
  readonly #room: Room;
  readonly #options: ViewerOptions;
  readonly #stage: Stage;
  readonly #models: Models;
  readonly #figures = new Figures((entity, look) => this.#dress(entity, look));
  readonly #names = new Names(this.hud);
  readonly #scoreboard: Scoreboard | null;
  readonly #controls: Controls;
  readonly #listeners = new Set<FrameListener>();
  readonly #ended = new AbortController();
  #attached = new AbortController(); // of the systems
  #level = new DrawnLevel(null, []);
  #flat: { readonly map: DrawnMap; readonly camera: OverheadCamera } | null = null; // in a 2D game
  #levelKey = "";
  #systemNames = "";
  #watched = 0;
  #lastMs: number | null = null;
  #drawnMe: Entity | null = null;

  constructor(room: Room, root: HTMLElement, options: ViewerOptions, draco: DracoFiles) {
    this.#room = room;
    this.#options = options;
    root.append(this.#frame);
    this.#stage = new Stage(this.#frame);
    this.#frame.append(this.hud);
    this.#models = new Models(room, options.physical ?? false, draco);
    this.#scoreboard = options.scoreboard === false ? null : new Scoreboard(this.hud, options.scoreboard ?? "score");
    if (options.crosshair) this.hud.append(element("div", "tr-crosshair"));
    this.scene.add(this.#figures.object);
    this.#controls = this.#makeControls();
  }

  get scene(): THREE.Scene {
    return this.#stage.scene;
  }

  get camera(): THREE.PerspectiveCamera {
    return this.#stage.camera;
  }

  get renderer(): THREE.WebGLRenderer {
    return this.#stage.renderer;
  }

  async start(): Promise<void> {
    this.#ended.signal.addEventListener(
      "abort",
      this.#room.on("game", () => this.#onGame()),
    );
    this.#ended.signal.addEventListener(
      "abort",
      this.#room.on("transfer", () => this.#onTransfer()),
    );
    await this.#showGame();
    await this.#attachSystems();
    this.#draw(performance.now());
    this.renderer.setAnimationLoop((nowMs) => this.#draw(nowMs));
  }

  onFrame(listener: FrameListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  figure(id: number): THREE.Object3D | undefined {
    return this.#figures.byId.get(id)?.object;
  }

  bone(id: number, name: string): THREE.Object3D | undefined {
    return boneIn(this.#figures.byId.get(id)?.body, name);
  }

  loadModel(path: string): Promise<THREE.Object3D> {
    return this.#models.copy(path);
  }

  ray(origin: Vec3, direction: Vec3, distance: number): RayHit | null {
    const [from, along] = [new THREE.Vector3().copy(origin), new THREE.Vector3().copy(direction).normalize()];
    const reach = this.#level.reach(from, along, distance);
    const struck = this.#figures.ray(from, along, reach, this.#room.snapshot.me?.id);
    if (struck || reach >= distance) return struck;
    return { point: from.addScaledVector(along, reach), distance: reach, entity: null };
  }

  dispose(): void {
    this.#ended.abort();
    this.#attached.abort();
    this.renderer.setAnimationLoop(null);
    this.#flat?.map.dispose();
    this.#models.dispose();
    this.#stage.dispose();
    this.#frame.remove();
  }

  /** Takes the place of the systems that were attached, and of their frame listeners. */
  #attachSystems(): Promise<void> {
    this.#attached.abort();
    this.#attached = new AbortController();
    this.#systemNames = Object.keys(this.#room.game.systems).join();
    const { signal } = this.#attached;
    if (this.#ended.signal.aborted) this.#attached.abort();
    const onFrame = (listener: FrameListener) => {
      const stop = signal.aborted ? () => {} : this.onFrame(listener);
      signal.addEventListener("abort", stop);
      return stop;
    };
    const viewer = new Proxy<Viewer>(this, {
      get: (_, key: keyof Viewer) => {
        const value = this[key];
        return key === "onFrame" ? onFrame : typeof value === "function" ? value.bind(this) : value;
      },
    });
    return attachSystems({
      viewer,
      room: this.#room,
      signal,
      body: (id) => this.#figures.byId.get(id)?.body,
      warn: (message) => this.#warn(message),
    });
  }

  /** A system follows a new build by itself, but the build may bring one more. */
  #onGame(): void {
    void this.#showGame();
    if (Object.keys(this.#room.game.systems).join() !== this.#systemNames) void this.#attachSystems();
  }

  /** Entity ids mean other things in the new room, and its kind may use other systems. */
  #onTransfer(): void {
    const { game, snapshot } = this.#room;
    this.#figures.reset(game.schema.entities);
    this.orbit.yaw = snapshot.me?.heading ?? this.orbit.yaw;
    void this.#attachSystems();
  }

  #makeControls(): Controls {
    const host = {
      room: this.#room,
      orbit: this.orbit,
      canvas: this.renderer.domElement,
      hud: this.hud,
      aim: () => this.#aim(),
      pointAt: (screen: { x: number; y: number }) => this.#flat?.camera.pointAt(screen) ?? null,
      spectate: (button: string) => (this.#watched += Number(NEXT_PLAYER.includes(button))),
      warn: (message: string) => this.#warn(message),
    };
    return new Controls(host, this.#ended.signal);
  }

  async #showGame(): Promise<void> {
    const { build, kind, level, schema } = this.#room.game;
    this.#controls.rebind();
    const key = `${build} ${kind} ${level?.name}`;
    if (key === this.#levelKey) return;
    this.#levelKey = key;
    const failed = (error: unknown) => this.#warn(`The level cannot be drawn: ${messageOf(error)}`);
    const model = level?.model ? await this.#models.load(level.model).catch(failed) : null;
    const isFlat = level?.tiles || (!level?.model && schema.room.fields.some(({ type }) => type.t === "grid"));
    const map = isFlat ? await this.#loadMap().catch(failed) : null;
    if (key !== this.#levelKey) return map?.dispose();
    release(this.#level.object);
    this.#level = new DrawnLevel(model ?? (map && new THREE.Group()), level?.shapes ?? []);
    this.scene.add(this.#level.object);
    this.#showMap(map);
    this.#figures.reset(schema.entities);
  }

  async #loadMap(): Promise<DrawnMap> {
    const { DrawnMap } = await import("./tiles/map.js");
    return DrawnMap.load(this.#room, (message) => this.#warn(message));
  }

  #showMap(map: DrawnMap | null): void {
    const changesControls = (map === null) !== (this.#flat === null);
    this.#flat?.map.dispose();
    this.#flat?.camera.release();
    this.#flat = map && { map, camera: new OverheadCamera(this.camera) };
    this.#stage.fit(this.#level.bounds);
    if (changesControls) this.#controls.rebind();
    if (changesControls || map) this.#stage.paintBackdrop(map?.background);
    if (map) this.scene.add(map.object);
  }

  #draw(nowMs: number): void {
    const seconds = THREE.MathUtils.clamp((nowMs - (this.#lastMs ?? nowMs)) / 1000, 0, LONGEST_FRAME_S);
    this.#lastMs = nowMs;
    this.#controls.update(seconds);
    const snapshot = this.#room.draw();
    this.#drawnMe = snapshot.me;
    this.#figures.update(snapshot, this.#level, nowMs / 1000);
    this.#follow(snapshot, seconds);
    for (const listener of this.#listeners) guarded(() => listener(snapshot, seconds));
    this.#stage.render(seconds);
    const players = [...this.#figures.byId.values()].filter(({ entity }) => isPlayer(entity));
    const others = players.filter(({ entity }) => entity.id !== snapshot.me?.id);
    this.#names.update(others, this.camera, this.#level, this.#stage.size);
    this.#scoreboard?.update(players, snapshot);
  }

  /** A spectator follows one of the players, or looks over an empty level. */
  #follow({ me, entities }: Snapshot, seconds: number): void {
    const players = me ? [me] : entities.filter(isPlayer);
    const target = players.at(this.#watched % (players.length || 1));
    if (this.#flat) {
      const [{ map, camera }, { room }] = [this.#flat, this.#room.snapshot]; // the cells that your body collides with
      const centre = target?.pos ?? map.middle(room);
      return map.update(room, centre, camera.follow(centre, this.orbit.distance) + TALL_TILES_M);
    }
    this.orbit.follow(this.camera, target?.pos ?? this.#level.bounds.center, this.#level, seconds);
    for (const { id } of players) {
      const figure = this.#figures.byId.get(id);
      if (!figure) continue;
      const inTheWay = this.camera.position.distanceTo(this.orbit.pivot) < figure.look.size[0];
      figure.body.visible = id !== target?.id || !inTheWay;
    }
  }

  /** The pivot is straight above the eye, so only the pitch differs between the camera's line and the shot's. */
  #aim(): Aim {
    const { pivot, forward, pitch } = this.orbit;
    if (!this.#drawnMe) return { point: { x: 0, y: 0, z: 0 }, pitch };
    const distance = this.ray(pivot, forward, AIM_REACH_M)?.distance ?? AIM_REACH_M;
    const { x, y, z } = forward.multiplyScalar(distance).add(pivot);
    const eyeZ = this.#drawnMe.pos.z + (this.#options.eyeHeight ?? 0);
    return { point: { x, y, z }, pitch: Math.atan2(z - eyeZ, distance * Math.cos(pitch)) };
  }

  async #dress(entity: Entity, look: Look): Promise<THREE.Object3D | null> {
    const { figures = {} } = this.#options;
    try {
      if (Object.hasOwn(figures, entity.kind)) return await figures[entity.kind](entity, this);
      return look.model ? fitModel(await this.loadModel(look.model), look) : null;
    } catch (error) {
      this.#warn(`${entity.kind} cannot be drawn: ${messageOf(error)}`);
      return null;
    }
  }

  #warn(message: string): null {
    (this.#options.onWarning ?? console.warn)(message);
    return null;
  }
}
