import { request } from "node:http";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { launchProfile, type Pages, servePages } from "../../support/browser.ts";
import { startOfficialServer } from "../../support/official.ts";
import { appIn, clickGivesNewTime, foreignHostPages, showOfficialApp } from "./official-apps.ts";
import { pageScript, type Stage, type StageTenant, startStage } from "./stage.ts";

let stage: Stage;
let upstream: Awaited<ReturnType<typeof startOfficialServer>>;
let cdn: Pages;
let tenant: StageTenant;
let sdkApp: string;

beforeAll(async () => {
  upstream = await startOfficialServer();
  cdn = await servePages({ "/library.js": 'window.library = "from the CDN"' });
  sdkApp = `<!doctype html><body><script src="${cdn.origin}/library.js"></script><script type="module">${await pageScript("sdk-app.ts")}</script>`;
  // These hosts use the sandbox alone: their calls go straight to the upstream.
  const toUpstream = (incoming, outgoing) => {
    const { method, headers } = incoming;
    incoming.pipe(
      request(upstream.url, { method, headers }, (answer) =>
        answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
      ).on("error", () => outgoing.destroy()),
    );
  };
  stage = await startStage(await launchProfile(), { ...(await foreignHostPages()), "/mcp": toUpstream });
  const fromCdn = { csp: { resourceDomains: [cdn.origin] }, cspFromPolicy: true };
  tenant = await stage.tenant({
    upstreams: { time: { url: upstream.url, tools: { "get-time": {} } } },
    apps: {
      clock: { upstream: "time", ui: ["ui://get-time/*"], tools: ["get-time"] },
      open: { upstream: "time", tools: ["get-time"], requests: ["ui/*"], ...fromCdn },
      closed: { upstream: "time" },
    },
  });
});
afterEach(() => stage.closeHosts());
afterAll(() => Promise.all([stage?.stop(), upstream?.stop(), cdn?.close()]));

describe.each([
  ["the official AppBridge", "/bridge", {}],
  ["AppRenderer", "/renderer", {}],
  ["A2UI's way", "/bridge", { a2ui: true }],
])("a host on %s", (_name, path, style) => {
  async function show(sandboxUrl, html?) {
    const { page } = await stage.host(stage.site.origin + path);
    const options = { sandboxUrl, html, mcpUrl: "/mcp", tool: "get-time", ...style };
    await page.evaluate((options) => window.show(options), options);
    return page;
  }
  const reportIn = async (page) => JSON.parse(await appIn(page).locator("output").innerText());
  const callCount = () => upstream.requests.filter(({ method }) => method === "tools/call").length;

  test("runs the official app, found by its resource", async () => {
    const query = new URLSearchParams({ upstream: "time", resource: "ui://get-time/mcp-app.html" });
    await clickGivesNewTime(appIn(await show(`${tenant.origin}/sandbox.html?${query}`)));
  });

  test("gives an app its CDN and its listed requests, and answers an unknown one", async () => {
    const page = await show(tenant.url("open"), sdkApp);
    expect(await reportIn(page)).toEqual({
      library: "from the CDN",
      call: { content: [{ type: "text", text: expect.any(String) }], structuredContent: { time: expect.any(String) } },
      link: { count: 1 },
      madeUp: { code: -32601 },
    });
  });

  test("is held to the allowlists although its bridge forwards everything", async () => {
    const [calls, downloads] = [callCount(), cdn.requests.length];
    const page = await show(tenant.url("closed"), sdkApp);
    expect(await reportIn(page)).toEqual({
      call: { code: -32000, reason: "tool_not_allowed" },
      link: { code: -32000, reason: "request_not_allowed" },
      madeUp: { code: -32000, reason: "request_not_allowed" },
    });
    expect(await page.evaluate(() => window.links)).toEqual([]);
    // The one call is the host's own.
    await expect.poll(callCount).toBe(calls + 1);
    expect(cdn.requests).toHaveLength(downloads);
  });
});

// Vue inspects `window.parent`, so it breaks after the handshake unless its parent has its origin.
test.each(["basic-vanillajs", "basic-vue"])("%s works under the example policy, through the relay", async (name) => {
  const server = await startOfficialServer(name);
  try {
    const { app, complaints } = await showOfficialApp(stage, { name, server, tool: "get-time" });
    await clickGivesNewTime(app);
    expect(await complaints()).toEqual([]);
  } finally {
    await server.stop();
  }
});
