// The host library's size, and the time from asking for a view to its app's `initialized`.
// Usage: node bench/host.ts [rounds]
import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { bundle, servePages } from "../test/support/browser.ts";
import { APP_BRIDGE, gzippedSize } from "../test/support/bundle-size.ts";
import { startGateway } from "../test/support/gateway.ts";
import { startMock } from "../test/support/upstreams.ts";
import { median, printTable, times } from "./harness.ts";
import { printA2uiWrites } from "./host/a2ui-writes.ts";
import { openUndriven } from "./host/chromium.ts";

type Timings = Record<string, Record<string, { first: number; all: number }[]>>;

const rounds = Number(process.argv[2] ?? 5);

async function printSizes(): Promise<void> {
  const bridge = await gzippedSize(APP_BRIDGE);
  const kB = (bytes: number): string => `${(bytes / 1000).toFixed(1)} kB`;
  const rows = [["AppBridge", kB(bridge.upFront), "", ""]];
  for (const name of ["host", "element", "react", "a2ui"]) {
    const { upFront, onDemand } = await gzippedSize(`export * from "./dist/lib/${name}.js"`);
    rows.push([`sallyport/${name}`, kB(upFront), kB(upFront - bridge.upFront), kB(onDemand - bridge.onDemand)]);
  }
  rows.push(["sallyport/acp", kB((await gzippedSize('export * from "./dist/lib/acp.js"')).upFront), "", ""]);
  printTable(
    "Minified and gzipped, without React, Lit and A2UI",
    ["entry", "size", "over AppBridge", "on demand"],
    rows,
  );
}

/** The official vanilla app, and the same grown to 4 MB with code that has to be parsed. */
function apps(): Record<string, string> {
  const official = new URL("mcp-app.html", import.meta.resolve("@modelcontextprotocol/server-basic-vanillajs"));
  const small = readFileSync(official, "utf8");
  const functions = Array.from(
    { length: 66_000 },
    (_, n) => `function f${n}(a,b){return a.label==="row ${n}"?b:null}\n`,
  );
  return { small, large: small.replace("<head>", `<head><script>${functions.join("")}</script>`) };
}

async function measure(): Promise<Timings> {
  await using cleanup = new AsyncDisposableStack();
  const html = apps();
  const gateway = cleanup.adopt(await startGateway(), (started) => started.stop());
  const upstream = cleanup.adopt(await startMock({ framing: "sse", records: false }), (started) => started.stop());
  upstream.on["resources/list"] = () => ({ resources: [] });
  upstream.on["resources/read"] = ({ params: { uri } }) => ({
    contents: [{ uri, mimeType: "text/html;profile=mcp-app", text: html[uri.replace("ui://bench/", "")] }],
  });
  const tenant = await gateway.createTenant();
  const token = await tenant.token({ actor: "host" });
  const report = Promise.withResolvers<{ timings: Timings; error?: string }>();
  const pages = await servePages({
    "/": '<!doctype html><body><script type="module" src="/page.js"></script>',
    "/page.js": await bundle(fileURLToPath(new URL("./host/page.ts", import.meta.url))),
    "/small": html.small,
    "/large": html.large,
    "/isolated": (request, response) =>
      response
        .writeHead(200, { "content-type": "text/html; charset=utf-8", "origin-agent-cluster": "?1" })
        .end(html[request.url.split("?")[1]]),
    "/config": (_request, response) =>
      response.end(JSON.stringify({ gateway: gateway.url, tenant: tenant.id, token, floorPort: pages.port, rounds })),
    "/report": (request, response) =>
      json(request)
        .then(report.resolve, report.reject)
        .finally(() => response.end()),
  });
  cleanup.defer(() => pages.close());
  await tenant.publish({
    hostOrigins: [pages.origin],
    upstreams: { bench: upstream.entry() },
    apps: { bench: { upstream: "bench", ui: ["ui://bench/*"] } },
  });

  const { exited } = cleanup.use(openUndriven(pages.origin));
  void exited.finally(() => report.reject(new Error("Chromium ended before it reported")));

  const { timings, error } = await report.promise;
  if (error) throw new Error(error);
  return timings;
}

await printSizes();
printA2uiWrites();
const rows = Object.entries(await measure()).flatMap(([label, arms]) =>
  (label.endsWith("views") ? (["first", "all"] as const) : (["all"] as const)).map((which) => {
    const time = (arm: string): number => median(arms[arm]?.map((timing) => timing[which]) ?? []);
    const cell = (arm: string): string => `${time(arm).toFixed(0)} ms (${times(time(arm) / time("floor"))})`;
    const cells = ["floor", "isolated", "mount", "prepared"].map(cell);
    return [label.endsWith("views") ? `${label}, ${which}` : label, ...cells];
  }),
);
printTable(
  `Time to initialized, median of ${rounds}`,
  ["case", "plain frame", "in its own process", "mount", "after prepare"],
  rows,
);
