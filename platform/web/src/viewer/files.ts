import type { Room } from "../client/types.js";

/** One of the build's public files. Rejects unless the server gives it. */
export async function download(room: Room, path: string): Promise<Response> {
  const response = await fetch(room.fileUrl(path));
  if (!response.ok) throw new Error(`the server answered ${response.status} for ${path}`);
  return response;
}
