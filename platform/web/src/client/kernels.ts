/** Fetches the kernel and the level that prediction runs on. */

import { Engine } from "../engine/index.js";
import { TickroomError } from "./errors.js";
import type { GameInfo } from "./types.js";

async function download(url: string): Promise<Response> {
  const response = await fetch(url);
  if (!response.ok) throw new TickroomError("download_failed", `${url} answered ${response.status}.`);
  return response;
}

/** Null for a game that has nothing to predict. */
export async function loadEngine(game: GameInfo, fileUrl: (path: string) => string): Promise<Engine | null> {
  if (!game.kernel || !game.level?.image || !game.tickHz) return null;
  const [wasm, layout, image] = await Promise.all([
    download(fileUrl(game.kernel.wasm)).then((response) => response.arrayBuffer()),
    download(fileUrl(game.kernel.layout)).then((response) => response.json()),
    download(fileUrl(game.level.image)).then((response) => response.arrayBuffer()),
  ]);
  const engine = await Engine.load(wasm, layout, image);
  engine.setTunables(game.tunables);
  return engine;
}
