/** A site's own client, in strict TypeScript, as release 0.1.0 allowed. */

import { type Entity, join, type JoinOptions, type Predictor, type Room, TickroomError } from "tickroom";
import { createViewer, type ViewerOptions } from "tickroom/viewer";

interface Flash extends Predictor<number> {
  readonly color: string;
}

const shots: Flash = {
  color: "red",
  event: "Shot",
  predict: ({ input, seq, me }, pending) => (input.fire && me.grounded && !pending.length ? seq : undefined),
  matches: (seq, event) => event.cause >= seq,
};
const byEvent = new Map<string, Predictor<number>>([[shots.event, shots]]);

async function enter(url: string, options: JoinOptions): Promise<Room> {
  if (options.token) localStorage.setItem("token", options.token);
  return join([url], "arena", options);
}

export async function play(url: string, root: HTMLElement): Promise<string> {
  const room = await enter(url, { room: "lobby", options: { name: "Ann" }, storage: localStorage });
  const again: Awaited<ReturnType<typeof join>>[] = await Promise.all([url].map((each) => join(each, "quiz")));
  for (const [name, predictor] of byEvent) if (name === predictor.event.trim()) room.predict(predictor);
  room.predict({ event: "Collected", predict: ({ me }) => me.pos, withdraw: (at) => console.log(at.z) });
  room.on("event", ({ name, data, predicted }) => predicted || console.log(name, data.text));
  room.send({ x: 1, jump: true });
  const looks: ViewerOptions = { figures: { Coin: (_coin: Entity, { three }) => new three.Group() } };
  (await createViewer(room, root, looks)).onFrame(({ me }, seconds) => console.log(me?.pos.x, seconds));
  try {
    await room.command("say", { text: "hello" });
  } catch (error) {
    if (error instanceof TickroomError) return error.code;
  }
  await Promise.all(again.map((each) => each.leave()));
  return room.token;
}
