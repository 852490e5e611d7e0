// From HTML in hand to `initialized`, beside the least that a proxy can be. No debugger is attached, and every trial has
// origins that the browser has never seen.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { bundle, servePages } from "../../test/support/browser.ts";
import { fetchHost, type TestGateway } from "../../test/support/gateway.ts";
import { median, ms, printTable, times } from "../harness.ts";
import { openUndriven } from "../host/chromium.ts";

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 11);
const STALLED_AFTER_MS = 60_000;

/** Writes the app into a frame of its own origin, and forwards everything. */
function minimalProxy() {
  const app = frames[0];
  addEventListener("message", ({ source, data }) => {
    if (source === app) return parent.postMessage(data, "*");
    if (!data.params?.html) return app.postMessage(data, "*");
    app.document.write(data.params.html);
    app.document.close();
  });
  parent.postMessage({ method: "ui/notifications/sandbox-proxy-ready" }, "*");
}

function htmlOf(app: string): string {
  return readFileSync(new URL("mcp-app.html", import.meta.resolve(`@modelcontextprotocol/server-${app}`)), "utf8");
}

export async function appStart(gateway: TestGateway): Promise<void> {
  const cases = [false, true].flatMap((preloaded) =>
    ["basic-vanillajs", "basic-vue"].map((app) => ({ app, preloaded, html: htmlOf(app), minimal: [], ours: [] })),
  );
  let asked = Promise.withResolvers();
  const site = await servePages({
    "/": `<!doctype html><body><script type="module">${await bundle(join(import.meta.dirname, "trials.ts"))}</script>`,
    "/minimal.html": `<!doctype html><iframe style="width:100%;height:95vh;border:0"></iframe><script>(${minimalProxy})()</script>`,
    "/next": (request, response) => asked.resolve({ elapsed: Number(request.url.split("?")[1]), response }),
  });

  const proxies = {
    minimal: async () => `http://${crypto.randomUUID()}.localhost:${site.port}/minimal.html`,
    async ours() {
      const tenant = await gateway.createTenant();
      await tenant.publish({ hostOrigins: [site.origin], apps: { app: {} } });
      const url = `http://${tenant.id}.sandbox.localhost:${gateway.port}/app/sandbox.html`;
      // A tenant in use is in the gateway's cache.
      await (await fetchHost(url)).text();
      return url;
    },
  };

  async function run(trial: object): Promise<number> {
    const { response } = await asked.promise;
    asked = Promise.withResolvers();
    const stalled = setTimeout(asked.reject, STALLED_AFTER_MS, new Error("An app did not start."));
    response.end(JSON.stringify(trial));
    return (await asked.promise.finally(() => clearTimeout(stalled))).elapsed;
  }

  try {
    await using _browser = openUndriven(site.origin);
    // The first round warms up and is not counted. The order turns each round.
    for (let round = 0; round <= ROUNDS; round++) {
      for (const each of cases) {
        for (const arm of round % 2 ? ["ours", "minimal"] : ["minimal", "ours"]) {
          const elapsed = await run({ url: await proxies[arm](), html: each.html, preloaded: each.preloaded });
          if (round > 0) each[arm].push(elapsed);
        }
      }
    }
  } finally {
    await site.close();
  }

  printTable(
    `From HTML in hand to initialized, median of ${ROUNDS}`,
    ["App", "Frames", "Minimal proxy", "Sallyport", "Ratio"],
    cases.map(({ app, preloaded, minimal, ours }) => [
      app,
      preloaded ? "preloaded" : "cold",
      ms(median(minimal)),
      ms(median(ours)),
      times(median(ours) / median(minimal)),
    ]),
  );
}
