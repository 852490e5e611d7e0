import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { build } from "esbuild";
import { type Browser, chromium } from "playwright-core";
import { findChromium } from "../../scripts/toolchain.mjs";

/** No name resolves but loopback's, and those of `mapped`, which go to a port on loopback. */
export function loopbackOnly(mapped: Record<string, number> = {}): string {
  const rules = Object.entries(mapped).map(([host, port]) => `MAP ${host} 127.0.0.1:${port}`);
  const rest = ["MAP localhost 127.0.0.1", "MAP *.localhost 127.0.0.1", "MAP 127.0.0.1 127.0.0.1", "MAP * ~NOTFOUND"];
  return `--host-resolver-rules=${[...rules, ...rest].join(",")}`;
}

export interface BrowserOptions {
  args?: string[];
  mapped?: Record<string, number>;
}

/** Headless Chromium that cannot reach beyond this machine. */
export function launchBrowser({ args = [], mapped }: BrowserOptions = {}): Promise<Browser> {
  return chromium.launch({
    executablePath: findChromium(),
    args: [loopbackOnly(mapped), "--no-proxy-server", ...args],
  });
}

/** A browser entry point and its imports as one script, safe to put inside `<script type="module">`. */
export async function bundle(entry: string): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [entry],
    bundle: true,
    format: "esm",
    target: "es2022",
    jsx: "automatic",
    write: false,
  });
  return outputFiles[0]?.text ?? "";
}

export type Page = string | ((request: IncomingMessage, response: ServerResponse) => unknown);

export interface Pages {
  /** `http://localhost:<port>`. The same server answers at 127.0.0.1 and every `*.localhost`. */
  origin: string;
  port: number;
  /** The path and query of each request so far. */
  requests: string[];
  close(): Promise<void>;
}

/** Serves `pages` by path on loopback. Text is HTML, unless its path ends in `.js` or `.css`. */
export async function servePages(pages: Record<string, Page>): Promise<Pages> {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(request.url ?? "");
    const path = request.url?.split("?")[0] ?? "";
    const page = pages[path];
    if (page === undefined) return void response.writeHead(404).end();
    if (typeof page === "function") return void page(request, response);
    const type = path.endsWith(".js") ? "javascript" : path.endsWith(".css") ? "css" : "html";
    response.writeHead(200, { "content-type": `text/${type}; charset=utf-8` }).end(page);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address() as AddressInfo;
  return {
    origin: `http://localhost:${port}`,
    port,
    requests,
    close() {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(() => resolve()));
    },
  };
}
