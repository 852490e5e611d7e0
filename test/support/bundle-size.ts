import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

/** What a host needs to use the official SDK by itself. */
export const APP_BRIDGE = 'export { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge"';

/**
 * The bytes of `source` and its imports, minified and gzipped, without the framework that the page already has.
 * `onDemand` is what lies behind a dynamic import.
 */
export async function gzippedSize(source: string): Promise<{ upFront: number; onDemand: number }> {
  const { outputFiles, metafile } = await build({
    stdin: { contents: source, resolveDir: fileURLToPath(new URL("../..", import.meta.url)) },
    bundle: true,
    minify: true,
    splitting: true,
    format: "esm",
    target: "es2022",
    external: ["react", "lit", "@a2ui/*"],
    legalComments: "none",
    outdir: "unwritten",
    metafile: true,
    write: false,
  });
  const upFront = new Set(["stdin.js"]);
  for (const name of upFront) {
    for (const { path, kind, external } of metafile.outputs[`unwritten/${name}`]?.imports ?? []) {
      if (kind === "import-statement" && !external) upFront.add(basename(path));
    }
  }
  const sizes = { upFront: 0, onDemand: 0 };
  for (const { path, contents } of outputFiles) {
    sizes[upFront.has(basename(path)) ? "upFront" : "onDemand"] += gzipSync(contents, { level: 9 }).length;
  }
  return sizes;
}
