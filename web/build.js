// Builds the scripts that are compiled into the Rust programs. They are committed, so that cargo needs no Node.js.

import { readFileSync, writeFileSync } from "node:fs";

import { build } from "esbuild";

const MSGPACK = "/* Includes @msgpack/msgpack: Copyright 2019 The MessagePack Community, ISC licence. */\n";
const PREACT = "/* Includes Preact: Copyright 2015-present Jason Miller, MIT licence. */\n";
const UPLOT = "/* Includes uPlot: Copyright 2022 Leon Sorokin, MIT licence. */\n";
const SIGNALS = "/* Includes Preact Signals: Copyright 2022-present Preact Team, MIT licence. */\n";
const D3 = "/* Includes parts of D3: Copyright 2010-2026 Mike Bostock, ISC licence; d3-ease also 2001 Robert Penner, BSD 3-clause licence. */\n";

const MAP_LOADERS = { ".tmx": "text", ".gltf": "text" };

// Each is served beside the others, and loads them by name.
const siblings = {
  name: "siblings",
  setup: (builder) => {
    builder.onResolve({ filter: /^worldmesh$/ }, () => ({ path: "./worldmesh.js", external: true }));
    builder.onResolve({ filter: /^\.\.?\/game\.js$/ }, () => ({ path: "./game.js", external: true }));
  },
};

async function bundle(source, notice = "") {
  const origin = `Built from web/${source} by \`npm run build\`. Do not edit.`;
  const banner = { js: `${notice}// ${origin}`, css: `${notice}/* ${origin} */` };
  const options = { bundle: true, format: "esm", minify: true, target: "es2022", plugins: [siblings], loader: MAP_LOADERS, write: false };
  return (await build({ ...options, entryPoints: [source], banner })).outputFiles[0].text;
}

for (const [source, target, notice] of [
  ["client/src/index.ts", "../login/page/worldmesh.js", MSGPACK],
  ["page/main.ts", "../login/page/play.js"],
  ["page/game.ts", "../login/page/game.js"],
  ["page/example.ts", "../example-game/game.js"],
  ["dashboard/main.tsx", "../node-master/dashboard/app.js", PREACT + SIGNALS + UPLOT + D3],
  ["dashboard/style/dashboard.css", "../node-master/dashboard/style.css", UPLOT],
]) {
  writeFileSync(target, await bundle(source, notice));
}

// The simulator's page is one file, so that it can be sent to someone.
const parts = { STYLE: await bundle("report/report.css", UPLOT), SCRIPT: await bundle("report/main.tsx", PREACT + UPLOT) };
writeFileSync("../sim/bots/report.html", readFileSync("report/page.html", "utf8").replace(/\/\* (STYLE|SCRIPT) \*\//g, (_, part) => parts[part]));
