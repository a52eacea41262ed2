/** Opening a room's socket, and joining over one: that takes the room one commit, where a request first takes two. */

import { VERSIONS } from "./session.js";

/** A socket that is in its seat, and what it has heard that nobody has handled yet. */
export interface SeatedSocket {
  readonly socket: WebSocket;
  readonly early: readonly Event[];
}

export function openSocket(url: string): WebSocket {
  const socket = new WebSocket(
    url,
    VERSIONS.map((version) => `tickroom.${version}`),
  );
  socket.binaryType = "arraybuffer";
  return socket;
}

/** The seat, or a refusal as HTTP would give it. It rejects if no gateway answers on a socket. */
export function joinBySocket(url: string, request: object, signal: AbortSignal): Promise<object | Response> {
  return new Promise((resolve, reject) => {
    const socket = openSocket(url.replace(/^http/, "ws"));
    const giveUp = () => {
      socket.onerror = null; // Node 20 reports an error from within `close`, which would come back here for ever
      socket.close();
      reject(signal.reason);
    };
    signal.onabort = socket.onclose = socket.onerror = giveUp;
    socket.onopen = () => socket.send(JSON.stringify(request));
    socket.onmessage = ({ data }) => {
      const { type, status, retry_after_s, ...grant } = answerIn(data);
      if (type === "refused") resolve(new Response(data, { status, headers: { "Retry-After": `${retry_after_s}` } }));
      if (type !== "joined") return giveUp();
      const early: Event[] = [];
      signal.onabort = socket.onerror = null;
      socket.onmessage = socket.onclose = (event: Event) => early.push(event);
      resolve({ ...grant, url: { socket, early } });
    };
  });
}

/** Nothing, if the message is not a gateway's. */
function answerIn(data: string): { type?: string; status?: number; retry_after_s?: number } {
  try {
    return { ...JSON.parse(data) };
  } catch {
    return {};
  }
}
