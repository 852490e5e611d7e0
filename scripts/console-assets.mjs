// Gives the Worker the console's files, as the module that src/bundle.d.ts declares.
import { createHash } from "node:crypto";
import { basename } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

async function buildConsole() {
  const { outputFiles } = await build({
    entryPoints: {
      main: "src/console/main.tsx",
      checker: "src/console/editor/checker.ts",
      style: "src/console/styles/index.css",
      icon: "src/console/styles/icon.svg",
    },
    tsconfig: "tsconfig.console.json",
    // Split, so that the editor and the playground load only when they are opened.
    splitting: true,
    outdir: "console",
    loader: { ".svg": "copy" },
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    legalComments: "none",
    write: false,
  });
  const hash = createHash("sha256");
  for (const { contents } of outputFiles) hash.update(contents);
  // Compressed, they are a third of the text that each start of the Worker has to scan.
  const files = outputFiles.map(({ path, contents }) => [basename(path), gzipSync(contents).toString("base64")]);
  return { revision: hash.digest("hex").slice(0, 16), files };
}

/** @type {import("esbuild").Plugin} */
export const consoleAssets = {
  name: "console-assets",
  setup(plugin) {
    plugin.onResolve({ filter: /^sallyport:console$/ }, () => ({ path: "assets", namespace: "console" }));
    plugin.onLoad({ filter: /^/, namespace: "console" }, async () => ({
      contents: JSON.stringify(await buildConsole()),
      loader: "json",
    }));
  },
};
