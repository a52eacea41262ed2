/** A 2D level: the layers of a Tiled map, and the room's grids. `tickroom/bundle/tile_maps.py` writes the map's file. */

import * as THREE from "three";
import { Reader } from "../../client/binary.js";
import { readGrid } from "../../client/grids.js";
import type { Fields, GameInfo, Grid, Room, Vec3 } from "../../client/types.js";
import { download } from "../files.js";
import { release } from "../stage.js";
import { Atlas, type Tileset } from "./atlas.js";
import { DrawnLayer } from "./layer.js";
import { type Corners, DIAGONAL, Quads, upright } from "./quads.js";

const BACKGROUND = "#1d232b";
const FLOOR = new THREE.Color("#d9d2bf");
const UNDER_FIGURES = -10_000;

interface MapLayer {
  readonly opacity: number;
  readonly above: boolean;
  readonly name?: string;
  readonly tiles?: string;
  readonly flips?: string;
  readonly sprites?: readonly { tile: number; flips: number; corners: Corners }[];
  readonly image?: string | null;
  readonly corner?: readonly [number, number];
}

interface MapFile {
  /** The pixels of one cell. */
  readonly tile: readonly [number, number];
  readonly origin: readonly [number, number];
  readonly size: readonly [number, number];
  readonly background: string | null;
  readonly tilesets: readonly Tileset[];
  readonly layers: readonly MapLayer[];
}

export class DrawnMap {
  readonly object = new THREE.Group();
  readonly background: THREE.Color;
  readonly #file: MapFile | null;
  readonly #atlas: Atlas;
  readonly #layers: { readonly drawn: DrawnLayer; grid(room: Fields): Grid | undefined }[] = [];

  static async load(room: Room, warn: (message: string) => void): Promise<DrawnMap> {
    const { game } = room;
    const file: MapFile | null = game.level?.tiles ? await (await download(room, game.level.tiles)).json() : null;
    const atlas = new Atlas(file?.tilesets ?? []);
    const failed = await atlas.load(file?.layers.map(({ image }) => image) ?? [], (path) => room.fileUrl(path));
    for (const path of failed) warn(`The image ${path} cannot be drawn.`);
    return new DrawnMap(game, file, atlas);
  }

  private constructor(game: GameInfo, file: MapFile | null, atlas: Atlas) {
    this.object.name = "tiles";
    this.background = new THREE.Color(file?.background ? `#${file.background.slice(-6)}` : BACKGROUND);
    this.#file = file;
    this.#atlas = atlas;
    const fields = game.schema.room.fields.flatMap(({ name, type }) => (type.t === "grid" ? [{ ...type, name }] : []));
    file?.layers.forEach((layer, index) => {
      const order = index + (layer.above ? 2 : UNDER_FIGURES);
      if (layer.tiles) this.#addTiles(file, layer, order, fields.find((each) => each.layer === layer.name)?.name);
      else this.#addPictures(file, layer, order);
    });
    fields
      .filter((each) => each.layer === undefined)
      .forEach(({ name }, index) => this.#addColours(name, UNDER_FIGURES / 2 + index, !file && index === 0));
  }

  /** Where to look when there is nobody to follow. */
  middle(room: Fields): Vec3 {
    const grid = this.#layers[0]?.grid(room);
    const [x, y] = this.#file?.origin ?? [0, 0];
    return grid?.centre(grid.width / 2, grid.height / 2) ?? { x, y, z: 0 };
  }

  update(room: Fields, centre: Vec3, reach: number): void {
    for (const layer of this.#layers) {
      const grid = layer.grid(room);
      if (grid) layer.drawn.update(grid, centre, reach);
    }
  }

  dispose(): void {
    release(this.object);
    this.#atlas.dispose();
  }

  /** With a `field`, the room's own copy of the layer is drawn. A tile keeps its flips until it is replaced. */
  #addTiles({ tile }: MapFile, layer: MapLayer, order: number, field: string | undefined): void {
    const [first, allFlips] = [gridOf(layer.tiles!), gridOf(layer.flips!)];
    const draw = (quads: Quads, grid: Grid, x: number, y: number, gid: number) => {
      if (gid === 0) return;
      const [left, bottom, picture] = [grid.origin.x + x, grid.origin.y + y, this.#atlas.tile(gid)];
      if (!picture) return quads.add(upright(left, bottom, 1, 1), colourOf(gid, grid.isSolid(x, y)));
      const flips = first.get(x, y) === gid ? allFlips.get(x, y)! : 0;
      const [wide, high] = flips & DIAGONAL ? [picture.height, picture.width] : [picture.width, picture.height];
      const [right, down] = [picture.offset[0] / tile[0], picture.offset[1] / tile[1]];
      quads.add(upright(left + right, bottom - down, wide / tile[0], high / tile[1]), picture, flips);
    };
    this.#add(new DrawnLayer({ opacity: layer.opacity, order, draw }), (room) => (field ? (room[field] as Grid) : first));
  }

  #addPictures({ tile }: MapFile, { sprites = [], image, corner, opacity }: MapLayer, order: number): void {
    const [quads, picture] = [new Quads(), this.#atlas.image(image)];
    if (picture && corner) {
      const [wide, high] = [picture.width / tile[0], picture.height / tile[1]];
      quads.add(upright(corner[0], corner[1] - high, wide, high), picture);
    }
    for (const each of sprites) quads.add(each.corners, this.#atlas.tile(each.tile) ?? colourOf(each.tile, false), each.flips);
    this.object.add(quads.meshes(opacity, order));
  }

  /** A grid that no map gives pictures to. Only the lowest one has a floor. */
  #addColours(field: string, order: number, hasFloor: boolean): void {
    const draw = (quads: Quads, grid: Grid, x: number, y: number, value: number) => {
      const [{ origin, cell }, solid] = [grid, grid.isSolid(x, y)];
      const corners = upright(origin.x + x * cell, origin.y + y * cell, cell, cell);
      if (value || solid) quads.add(corners, colourOf(value, solid));
      else if (hasFloor) quads.add(corners, FLOOR.clone().multiplyScalar((x + y) % 2 ? 1 : 0.94));
    };
    this.#add(new DrawnLayer({ opacity: 1, order, draw }), (room) => room[field] as Grid | undefined);
  }

  #add(drawn: DrawnLayer, grid: (room: Fields) => Grid | undefined): void {
    this.#layers.push({ drawn, grid });
    this.object.add(drawn.object);
  }
}

function gridOf(base64: string): Grid {
  const reader = new Reader(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)));
  return readGrid(reader).patched(reader);
}

/** Neighbouring values differ widely, and what is solid is dark. */
function colourOf(value: number, solid: boolean): THREE.Color {
  return new THREE.Color().setHSL((value * 0.618 + 0.46) % 1, 0.3, solid ? 0.32 : 0.68, THREE.SRGBColorSpace);
}
