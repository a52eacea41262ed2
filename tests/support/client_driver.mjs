// Runs the browser client's core under Node, on a clock that the Python test turns. One JSON line in, one out.
import { createInterface } from "node:readline";

const client = await import(process.argv[2]);
const pages = new Map();
let nowMs = 0;
let uncaught = [];
globalThis.reportError = (error) => uncaught.push(String(error?.stack ?? error));

function newPage() {
  const sent = [];
  const core = new client.Core(
    (payload) => sent.push(Buffer.from(payload).toString("base64")),
    () => nowMs,
  );
  return { core, sent, page: {} };
}

const AsyncFunction = (async () => {}).constructor;
const bytes = (text) => new Uint8Array(Buffer.from(text, "base64"));

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  if (!pages.has(request.page)) pages.set(request.page, newPage());
  const { core, sent, page } = pages.get(request.page);
  nowMs = request.now;
  const reply = {};
  try {
    const run = new AsyncFunction("core", "page", "arg", "bytes", "client", request.code);
    reply.value = await run(core, page, request.arg, bytes, client);
  } catch (error) {
    reply.error = { code: error.code ?? null, message: String(error.stack) };
  }
  console.log(JSON.stringify({ ...reply, sent: sent.splice(0), due: core.dueMs, uncaught }));
  uncaught = [];
}
