// Builds dist/. Plain JavaScript, because installing from a git URL runs it on Node 20.
import { resolve } from "node:path";
import { build } from "esbuild";

/** @type {import("esbuild").Plugin} */
const browserBundles = {
  name: "browser-bundles",
  setup(plugin) {
    plugin.onResolve({ filter: /\?bundle$/ }, ({ path, resolveDir }) => ({
      path: resolve(resolveDir, path.slice(0, -"?bundle".length)),
      suffix: "?bundle",
    }));
    plugin.onLoad({ filter: /\.(tsx?|css)$/ }, async ({ path, suffix }) => {
      if (suffix !== "?bundle") return undefined;
      const { outputFiles } = await build({
        entryPoints: [path],
        bundle: true,
        minify: true,
        format: "iife",
        target: "es2022",
        legalComments: "none",
        write: false,
      });
      return { contents: outputFiles[0]?.text, loader: "text" };
    });
  },
};

/** @type {Record<string, import("esbuild").BuildOptions>} */
const targets = {
  worker: {
    entryPoints: ["src/index.ts"],
    outfile: "dist/worker.js",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*", "node:*"],
    minify: true,
    keepNames: false,
    plugins: [browserBundles],
  },
  cli: {
    entryPoints: ["src/cli/main.ts"],
    outfile: "dist/cli.js",
    platform: "node",
    target: "node20",
    external: ["workerd"],
    banner: {
      js: 'import { createRequire as bundleRequire } from "node:module"; const require = bundleRequire(import.meta.url);',
    },
  },
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(targets);
await Promise.all(
  chosen.map((name) => build({ bundle: true, format: "esm", target: "es2024", logLevel: "warning", ...targets[name] })),
);
