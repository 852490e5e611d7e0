import { CSP_LISTS, type Csp } from "../src/policy/csp.ts";
import { sandboxFlags } from "./frame-attributes.ts";
import type { PublicEntry } from "./protocol.ts";
import { labelledOrigin } from "./view-origin.ts";

/** CSP sources for the inline script and style of one of our pages. */
export interface InlineHashes {
  script: string;
  style: string;
}

type Directives = Record<string, readonly string[]>;

/**
 * @param reachable Becomes `Connection-Allowlist`, which closes what CSP leaves open: WebRTC, preconnect, DNS prefetch
 * and the connection that a blocked navigation opens. CSP still judges the target of a redirect.
 */
function pageHeaders(directives: Directives, flags: readonly string[], reachable: readonly string[] = []): Headers {
  const csp = Object.entries({ "default-src": [], "base-uri": [], "form-action": [], ...directives }).map(
    ([name, sources]) => `${name} ${sources.join(" ") || "'none'"}`,
  );
  return new Headers({
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": [...csp, ["sandbox", ...flags].join(" ")].join("; "),
    "connection-allowlist": `(${reachable.map((origin) => `"${origin}"`).join(" ")});webrtc=block;redirects=allow`,
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "referrer-policy": "strict-origin",
    "cache-control": "no-store",
  });
}

/**
 * Without this all apps of all tenants would share a process in Chromium, where any of them could stall or crash the
 * rest, or time its way into their memory. Proxies run only our code and go without: Chromium readies the site's process
 * for each frame before it sees this header, so isolating them too starts four processes where two will do.
 */
function withOwnProcess(headers: Headers): Headers {
  headers.set("origin-agent-cluster", "?1");
  return headers;
}

/** Before it loads an app, the proxy narrows `frame-src` to that app's loader. */
export function proxyHeaders(entry: PublicEntry, inline: InlineHashes): Headers {
  const loaders = [labelledOrigin(entry.sandboxOrigin, "*")];
  const directives = {
    "script-src": [inline.script],
    "style-src": [inline.style],
    "frame-src": loaders,
    "frame-ancestors": entry.hostOrigins,
  };
  return pageHeaders(directives, sandboxFlags(entry.grants), loaders);
}

/** The app inherits these. `'self'` is in no fetch directive, so there can be no service worker. */
export function loaderHeaders(entry: PublicEntry, csp: Csp): Headers {
  const { connectDomains = [], resourceDomains = [], frameDomains = [], baseUriDomains = ["'self'"] } = csp;
  const granted = (grant: PublicEntry["grants"][number], ...sources: string[]): string[] =>
    entry.grants.includes(grant) ? sources : [];
  const assets = [...granted("blob", "blob:", "data:"), ...resourceDomains];
  const media = ["data:", ...granted("blob", "blob:"), ...resourceDomains];
  const code = [...granted("wasm", "'wasm-unsafe-eval'"), ...granted("eval", "'unsafe-eval'")];
  const directives = {
    "script-src": ["'unsafe-inline'", ...code, ...assets],
    "style-src": ["'unsafe-inline'", ...assets],
    "img-src": media,
    "media-src": media,
    "font-src": assets,
    "worker-src": granted("blob", ...assets),
    "connect-src": [...granted("blob", "blob:", "data:"), ...connectDomains],
    "frame-src": frameDomains,
    "object-src": [],
    "base-uri": baseUriDomains,
    "frame-ancestors": [labelledOrigin(entry.sandboxOrigin, entry.tenant), ...entry.hostOrigins],
  };
  return withOwnProcess(pageHeaders(directives, sandboxFlags(entry.grants), reachableOrigins(csp)));
}

/** A page that says why a frame stays empty. Anyone may frame it: it holds nothing, and no app shares its origin. */
export function refusalHeaders(inline: InlineHashes): Headers {
  const directives = { "script-src": [inline.script], "style-src": [inline.style] };
  return pageHeaders(directives, ["allow-scripts", "allow-same-origin"]);
}

/** An app could script any weaker document of its origin and send from there, so these have no origin at all. */
export function lockedHeaders(): Headers {
  const headers = pageHeaders({ "frame-ancestors": [] }, []);
  headers.set("content-type", "text/plain; charset=utf-8");
  // A browser goes by the first response that it sees from an origin, which may be this one.
  return withOwnProcess(headers);
}

/** `Connection-Allowlist` matches a WebSocket by its http URL. */
function reachableOrigins(csp: Csp): string[] {
  const sources = CSP_LISTS.flatMap((list) => (list === "baseUriDomains" ? [] : (csp[list] ?? [])));
  return [...new Set(sources.map((source) => source.split("/", 3).join("/").replace(/^ws/, "http")))];
}
