// Builds the scripts that are compiled into the Rust programs. They are committed, so that cargo needs no Node.js.

import { build } from "esbuild";

const MSGPACK = "/* Includes @msgpack/msgpack: Copyright 2019 The MessagePack Community, ISC licence. */\n";

// Each is served beside the others, and loads them by name.
const siblings = {
  name: "siblings",
  setup: (builder) => {
    builder.onResolve({ filter: /^worldmesh$/ }, () => ({ path: "./worldmesh.js", external: true }));
    builder.onResolve({ filter: /^\.\/game\.js$/ }, ({ path }) => ({ path, external: true }));
  },
};

for (const [source, outfile, notice = ""] of [
  ["client/src/index.ts", "../login/page/worldmesh.js", MSGPACK],
  ["page/main.ts", "../login/page/play.js"],
  ["page/game.ts", "../login/page/game.js"],
  ["page/example.ts", "../src/bin/worldmesh/game.js"],
]) {
  const banner = { js: `${notice}// Built from web/${source} by \`npm run build\`. Do not edit.` };
  const options = { bundle: true, format: "esm", minify: true, target: "es2022", plugins: [siblings] };
  await build({ ...options, entryPoints: [source], outfile, banner });
}
