import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { type Browser, type BrowserContext, chromium } from "playwright-core";
import { findChromium } from "../../scripts/toolchain.mjs";

/** No name resolves but loopback's, and those of `mapped`, which go to a port on loopback. */
function loopbackOnly(mapped: Record<string, number> = {}): string {
  const rules = Object.entries(mapped).map(([host, port]) => `MAP ${host} 127.0.0.1:${port}`);
  // Chromium answers for *.localhost itself. Unmapped, a name under dns.localhost shows in its net log.
  const rest = [
    "EXCLUDE *.dns.localhost",
    "MAP localhost 127.0.0.1",
    "MAP *.localhost 127.0.0.1",
    "MAP 127.0.0.1 127.0.0.1",
    "MAP * ~NOTFOUND",
  ];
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

/**
 * The same with a user's defaults. Playwright's own flags and incognito contexts turn off what decides how an embedded
 * page behaves: storage partitioning, preconnect and process isolation.
 */
export async function launchProfile({ args = [], mapped }: BrowserOptions = {}): Promise<BrowserContext> {
  const profile = mkdtempSync(join(tmpdir(), "sallyport-profile-"));
  const context = await chromium.launchPersistentContext(profile, {
    executablePath: findChromium(),
    ignoreDefaultArgs: true,
    args: [...profileArgs(profile, mapped), "--remote-debugging-pipe", ...args, "about:blank"],
  });
  const close = context.close.bind(context);
  context.close = () => close().finally(() => rmSync(profile, { recursive: true, force: true, maxRetries: 5 }));
  return context;
}

/** For a headless Chromium with its state in the folder `profile`. */
export function profileArgs(profile: string, mapped?: Record<string, number>): string[] {
  return [
    "--headless",
    "--no-sandbox",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--password-store=basic",
    // WebRTC would announce itself on the local network.
    "--disable-features=WebRtcHideLocalIpsWithMdns,MediaRouter",
    `--user-data-dir=${profile}`,
    loopbackOnly(mapped),
  ];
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
