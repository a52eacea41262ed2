// Builds the browser's files into the gateway's package, or into the folder given as the first argument.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { cp, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { build } from "esbuild";

const here = import.meta.dirname;
const out = resolve(process.argv[2] ?? join(here, "../../gateway/tickroom_gateway/web"));
const standalone = join(out, "standalone");
const modules = join(here, "node_modules");
const BUNDLED = ["three", "three-mesh-bvh"];
const PACKAGED = [
  "standalone/*.js",
  "viewer.js",
  "viewer.css",
  "chunks/*.js",
  "draco_*",
  "types/**/*.d.ts",
  "LICENSE",
  "licenses.txt",
];

/** A plugin that leaves an import out of the bundle, to be fetched from the address that `addressOf` gives. */
function apart(name, filter, addressOf) {
  const leaveOut = ({ path }) => ({ path: addressOf(path), external: true });
  return { name, setup: (bundler) => bundler.onResolve({ filter }, leaveOut) };
}

/** The pages reach client.js and viewer.js by address, so neither is bundled twice. */
const siblings = apart("siblings", /^\.\.\/(client|viewer)\/index$/, (path) => `./${path.split("/")[1]}.js`);
/** What only a wait in a queue needs is fetched then. */
const queueing = apart("queueing", /\/(queue|waiting)\.js$/, (path) => `./${path.split("/").at(-1)}`);
/** client.js alone knows the order of the dicts that it makes, so a copy of that module would be of no use. */
const sharedDicts = apart("shared-dicts", /\/dicts\.js$/, () => "./client.js");
/** Errors are of the client's own class, so that `instanceof TickroomError` holds. */
const sharedErrors = apart("shared-errors", /\/tickroom-error\.js$/, () => "./client.js");

const common = {
  absWorkingDir: here,
  outdir: out,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["es2022", "safari16"],
  logLevel: "warning",
};

async function bundlePages() {
  const entryPoints = {
    client: "src/client/index.ts",
    console: "src/console/main.ts",
    engine: "src/client/engine.ts",
    home: "src/pages/home.ts",
    play: "src/pages/play.ts",
    refusals: "src/pages/refusals.ts",
    style: "src/pages/style.css",
    viewer: "src/viewer/viewer.css",
  };
  await build({ ...common, entryPoints, plugins: [siblings, queueing], external: ["./engine.js", "./refusals.js"] });
  await build({ ...common, entryPoints: ["src/console/console.css"] });
}

/** For a site's own bundler, or to copy: Rollup cannot make one file of a client that fetches parts of itself. */
async function bundleStandaloneClient() {
  await build({ ...common, outdir: standalone, entryPoints: { client: "src/client/index.ts" } });
}

/**
 * Bundlers warn of "use client", and a hook's caller is in a client module already. So only server components are given
 * the directive, by which their framework explains that they cannot call a hook.
 */
async function bundleReact() {
  const hooks = { ...common, outdir: standalone, plugins: [siblings, sharedDicts], external: ["react"] };
  await build({ ...hooks, entryPoints: { react: "src/react/index.ts" } });
  await build({ ...hooks, entryPoints: { "react-server": "src/react/index.ts" }, banner: { js: '"use client";' } });
}

async function bundleRanking() {
  const entryPoints = { ranking: "src/ranking/index.ts", "standalone/ranking": "src/ranking/index.ts" };
  await build({ ...common, entryPoints, plugins: [sharedErrors] });
  await build({ ...common, entryPoints: { queue: "src/ranking/queue.ts", waiting: "src/pages/waiting.ts" } });
}

/** Each system is a chunk of its own. The gateway serves chunks as immutable, so their names carry a hash. */
async function bundleViewer() {
  const folder = join(here, "src/viewer");
  const systems = (await readdir(folder)).filter((name) => existsSync(join(folder, name, "index.ts"))).sort();
  await build({
    ...common,
    entryPoints: { viewer: "src/viewer/index.ts" },
    splitting: true,
    chunkNames: "chunks/[hash]",
    define: { DRAWN_SYSTEMS: JSON.stringify(systems) },
    logOverride: { "empty-glob": "silent" },
  });
}

/** The viewer fetches a decoder only for a model that needs it. */
async function copyFiles() {
  for (const name of ["index.html", "play.html", "icon.svg"]) await cp(join(here, "src/pages", name), join(out, name));
  await cp(join(here, "src/console/console.html"), join(out, "console.html"));
  for (const name of ["draco_wasm_wrapper.js", "draco_decoder.wasm"]) {
    await cp(join(modules, "three/examples/jsm/libs/draco/gltf", name), join(out, name));
  }
  const notices = await Promise.all(
    BUNDLED.map(async (name) => `${name}\n\n${await readFile(join(modules, name, "LICENSE"), "utf8")}`),
  );
  notices.push("meshoptimizer's decoder: MIT, Copyright Arseny Kapoulkine\n", "Draco: Apache-2.0, Copyright Google\n");
  await writeFile(join(out, "licenses.txt"), notices.join("\n\n"));
}

async function declareTypes() {
  const flags = ["--declaration", "--emitDeclarationOnly", "--noCheck", "--outDir", join(out, "types")];
  execFileSync(process.execPath, [join(modules, "typescript/bin/tsc"), "-p", here, ...flags], { stdio: "inherit" });
}

/** With this the folder is a package. `tickroom pack` takes the `files` that it lists. */
async function describePackage() {
  await cp(join(here, "../../LICENSE"), join(out, "LICENSE"));
  const { version, license } = JSON.parse(await readFile(join(here, "package.json"), "utf8"));
  const exports = {
    ".": { types: "./types/client/index.d.ts", default: "./standalone/client.js" },
    "./ranking": { types: "./types/ranking/index.d.ts", default: "./standalone/ranking.js" },
    "./react": {
      types: "./types/react/index.d.ts",
      "react-server": "./standalone/react-server.js",
      default: "./standalone/react.js",
    },
    "./view": { types: "./types/pages/view.d.ts" },
    "./viewer": { types: "./types/viewer/index.d.ts", default: "./viewer.js" },
    "./viewer.css": "./viewer.css",
    "./package.json": "./package.json",
  };
  const peerDependencies = { "@types/react": ">=18", "@types/three": "*", react: ">=18" };
  const description = {
    name: "tickroom",
    version,
    description: "Tickroom's browser client, React hooks and default viewer.",
    license,
    type: "module",
    exports,
    sideEffects: ["*.css"],
    peerDependencies,
    peerDependenciesMeta: Object.fromEntries(Object.keys(peerDependencies).map((name) => [name, { optional: true }])),
    files: PACKAGED,
  };
  await writeFile(join(out, "package.json"), `${JSON.stringify(description, null, 2)}\n`);
}

for (const stale of ["types", "chunks"]) await rm(join(out, stale), { recursive: true, force: true });
await mkdir(out, { recursive: true });
const bundles = [bundlePages(), bundleStandaloneClient(), bundleReact(), bundleRanking(), bundleViewer()];
await Promise.all([...bundles, copyFiles(), describePackage()]);
await declareTypes();
