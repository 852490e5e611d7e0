// Builds dist/. Plain JavaScript, because installing from a git URL runs it on Node 20.
import { readFileSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "esbuild";
import { consoleAssets } from "./console-assets.mjs";

const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

/** The package's subpaths, as `exports` in package.json lists them. */
const LIBRARY = {
  host: "src/host/index.ts",
  element: "src/host/element.ts",
  react: "src/host/react.tsx",
  a2ui: "src/host/a2ui/index.ts",
  acp: "src/host/acp.ts",
  policy: "src/policy/index.ts",
};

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

/**
 * Importing one of Node's modules runs all its lazy getters: node:http would load the whole of `fetch`.
 * Requiring it does not.
 * @type {import("esbuild").Plugin}
 */
const requiredBuiltins = {
  name: "required-builtins",
  setup(plugin) {
    plugin.onResolve({ filter: /^node:/ }, ({ path, namespace }) =>
      namespace === "builtin" ? { path, external: true } : { path, namespace: "builtin" },
    );
    plugin.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = require(${JSON.stringify(path)});`,
    }));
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
    plugins: [browserBundles, consoleAssets],
  },
  cli: {
    // Split, so that each command loads only what it uses.
    entryPoints: { cli: "src/cli/main.ts" },
    outdir: "dist",
    splitting: true,
    chunkNames: "cli/[name]-[hash]",
    mainFields: ["module", "main"],
    platform: "node",
    target: "node20",
    external: ["workerd"],
    plugins: [requiredBuiltins],
    banner: {
      js: 'import { createRequire as bundleRequire } from "node:module"; const require = bundleRequire(import.meta.url);',
    },
  },
  lib: {
    // Split, so that the subpaths share one copy of the core.
    entryPoints: LIBRARY,
    outdir: "dist/lib",
    splitting: true,
    target: "es2022",
    tsconfig: "tsconfig.browser.json",
    external: Object.keys({ ...dependencies, ...peerDependencies }),
  },
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(targets);
// Chunk names change with their content, so old ones would pile up.
for (const name of chosen) if (targets[name]?.splitting) rmSync(`dist/${name}`, { recursive: true, force: true });
await Promise.all(
  chosen.map((name) => build({ bundle: true, format: "esm", target: "es2024", logLevel: "warning", ...targets[name] })),
);
