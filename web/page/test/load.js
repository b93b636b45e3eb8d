// Node.js 20 runs no TypeScript, so a module of the page is compiled as a test asks for it.

import { resolve } from "node:path";

import { build } from "esbuild";

export async function load(name) {
  const { outputFiles } = await build({ entryPoints: [resolve(import.meta.dirname, "..", name)], bundle: true, format: "esm", write: false });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}
