import { files, revision } from "sallyport:console";
import type { Config } from "./config.ts";
import { methodNotAllowed, problem } from "./problem.ts";

/** The folder's name changes with its content, so browsers may keep every file for good. */
const FOLDER = `/console/${revision}/`;
const ASSETS = new Map(files.map(([name, gzipped]) => [FOLDER + name, gzipped]));
const TYPES: Record<string, string> = { js: "text/javascript", css: "text/css", svg: "image/svg+xml" };

const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sallyport</title>
<link rel="icon" href="${FOLDER}icon.svg">
<link rel="stylesheet" href="${FOLDER}style.css">
<script type="module" src="${FOLDER}main.js"></script>
<body><noscript>The console needs JavaScript.</noscript>`;

/** Serves the console's page and files. They are the same for everyone; all data comes from the public API. */
export function serveConsole(request: Request, config: Config): Response {
  if (request.method !== "GET" && request.method !== "HEAD") return methodNotAllowed(["GET", "HEAD"]);
  const { hostname, pathname, search } = new URL(request.url);
  if (pathname === "/console" || pathname === "/console/") {
    // The relay and the sandbox know the console by one origin only.
    if (hostname !== config.gatewayUrl.hostname)
      return Response.redirect(`${config.gatewayUrl.origin}/console${search}`);
    return new Response(PAGE, { headers: { ...headers(config, "text/html"), "cache-control": "no-cache" } });
  }

  const gzipped = ASSETS.get(pathname);
  const type = TYPES[pathname.slice(pathname.lastIndexOf(".") + 1)];
  if (!gzipped || !type) return problem("not_found", "The console has no such file. Reload the page.");
  return new Response(Uint8Array.fromBase64(gzipped), {
    encodeBody: "manual",
    headers: {
      ...headers(config, type),
      "content-encoding": "gzip",
      "cache-control": "public, max-age=31536000, immutable",
    },
  });
}

/** The page holds an API key and, while it signs, a policy key. A web worker is bound by the headers of its script. */
function headers({ gatewayUrl, sandboxUrl }: Config, type: string): Record<string, string> {
  // Not 'self': the relay answers on this origin too, with bodies that upstreams write.
  const own = gatewayUrl.origin + FOLDER;
  const csp = [
    "default-src 'none'",
    `script-src ${own}`,
    `style-src ${own}`,
    `img-src ${own} data:`,
    "connect-src 'self'",
    `frame-src ${sandboxUrl.protocol}//*.${sandboxUrl.host}`,
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types checker",
  ];
  return {
    "content-type": `${type}; charset=utf-8`,
    "content-security-policy": csp.join("; "),
    // Connecting an OAuth upstream talks to a pop-up.
    "cross-origin-opener-policy": "same-origin-allow-popups",
    "cross-origin-resource-policy": "same-origin",
    // The sandbox reads the origin from the referrer to explain a refusal.
    "referrer-policy": "strict-origin",
    "x-content-type-options": "nosniff",
  };
}
