import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { html, raw } from "hono/html";

export interface Bundle {
  js: string;
  css: string;
}

/** Bundles a browser script and the CSS it imports. The modules in `first` run before it. */
export async function bundle(entry: URL, first: URL[] = []): Promise<Bundle> {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(entry)],
    inject: first.map((module) => fileURLToPath(module)),
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    jsx: "automatic",
    legalComments: "none",
    outdir: "unwritten",
    write: false,
  });
  const text = (extension: string): string => outputFiles.find(({ path }) => path.endsWith(extension))?.text ?? "";
  return { js: text(".js"), css: text(".css") };
}

/** An MCP App as one self-contained HTML document. */
export async function bundleApp(title: string, entry: URL): Promise<string> {
  // esbuild escapes closing tags, so its output is safe to inline.
  const { js, css } = await bundle(entry, [new URL("./browser/no-eval.ts", import.meta.url)]);
  const document = await html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${raw(css)}</style>
<body><script type="module">${raw(js)}</script></body>
</html>`;
  return document.toString();
}
