// One gateway, upstream and browser for a file of host library tests.
import { fileURLToPath } from "node:url";
import { afterAll, afterEach, beforeAll, expect, vi } from "vitest";
import { bundle, launchBrowser, servePages } from "../../support/browser.ts";
import { startGateway } from "../../support/gateway.ts";
import { startMock, tool } from "../../support/upstreams.ts";

export const MIME_TYPE = "text/html;profile=mcp-app";
export const until = (check) => vi.waitFor(check, { timeout: 20_000, interval: 25 });

export const script = (name) => bundle(fileURLToPath(new URL(`./pages/${name}.ts`, import.meta.url)));
const [hostScript, rawApp, sdkApp] = await Promise.all(["host", "raw-app", "sdk-app"].map(script));

export const rawHtml = (head = "") => `<!doctype html>${head}<body><script type="module">${rawApp}</script>`;
const sdkHtml = `<!doctype html><body><script type="module">${sdkApp}</script>`;

/** The innermost frames, where apps run. */
export const appFrames = (page) =>
  page.frames().filter((frame) => frame.parentFrame()?.parentFrame()?.parentFrame() === page.mainFrame());

/** The frame of the page's one app, once the app has had its answer to `ui/initialize`. */
export function appFrame(page) {
  return until(async () => {
    const frames = appFrames(page);
    expect(frames).toHaveLength(1);
    expect(await frames[0].evaluate(() => Boolean(window.handshake ?? window.app?.getHostContext()))).toBe(true);
    return frames[0];
  });
}

export const received = (frame) => frame.evaluate(() => window.received);
export const request = (frame, ...call) => frame.evaluate((call) => window.request(...call), call);

export function hostFixture() {
  const host = {
    /** What the mock serves as ui://mock/<name>: { text or blob, _meta? }, or a function that returns it. */
    resources: {},
    listed: [],
    /** The arguments are merged into a policy that allows the mock and its apps everything. */
    policy: ({ toolRules = {}, app = {}, upstreams = {}, apps = {} } = {}) => ({
      hostOrigins: [host.pages.origin],
      upstreams: { mock: host.mock.entry({ tools: { "*": {}, ...toolRules } }), ...upstreams },
      apps: {
        mock: {
          upstream: "mock",
          ui: ["ui://mock/*"],
          tools: ["*"],
          resources: ["*"],
          functions: ["*"],
          requests: ["ui/*", "sampling/*", "notifications/*"],
          ...app,
        },
        inline: { tools: ["*"] },
        ...apps,
      },
    }),
    async tenantWith(changes) {
      const tenant = await host.gateway.createTenant();
      await tenant.publish(host.policy(changes));
      return tenant;
    },
    /** Opens the host page. `page.tokens` gathers the tokens that it asked for. */
    async open({ tenant = host.tenant, token = {}, before, ...options } = {}) {
      const page = await host.browser.newPage(options);
      pages.push(page);
      page.tokens = [];
      page.on("pageerror", (error) => pageErrors.push(error.message));
      await page.exposeFunction("mintToken", async () => {
        page.tokens.push(await tenant.token({ actor: "host", ...token }));
        return page.tokens.at(-1);
      });
      await before?.(page);
      await page.goto(`${host.pages.origin}/?${new URLSearchParams({ gateway: host.gateway.url, tenant: tenant.id })}`);
      return page;
    },
  };
  const pages = [];
  const pageErrors = [];

  beforeAll(async () => {
    [host.gateway, host.browser, host.mock, host.pages] = await Promise.all([
      startGateway(),
      launchBrowser(),
      startMock({ tools: ["echo", "refund", "slow", "whole"].map((name) => tool(name)) }),
      servePages({
        "/": `<!doctype html><meta name="color-scheme" content="light dark"><main style="width:800px"></main><script type="module" src="/host.js"></script>`,
        "/host.js": hostScript,
        "/silent": "<!doctype html>",
        "/standard": `<script>
          onmessage = ({ data }) => (window.given = data.params);
          parent.postMessage({ jsonrpc: "2.0", method: "ui/notifications/sandbox-proxy-ready" }, "*");
        </script>`,
      }),
    ]);
    host.tenant = await host.tenantWith();
    reset();
  });

  function reset() {
    host.resources = { raw: { text: rawHtml() }, sdk: { text: sdkHtml } };
    host.listed = [];
    host.mock.seen.length = 0;
    host.mock.on = {
      "resources/list": () => ({ resources: host.listed }),
      async "resources/read"({ params: { uri } }) {
        const served = host.resources[uri.replace("ui://mock/", "")];
        const content = typeof served === "function" ? await served() : served;
        return { contents: content ? [{ uri, mimeType: MIME_TYPE, ...content }] : [] };
      },
    };
  }

  afterEach(async () => {
    await Promise.all(pages.splice(0).map((page) => page.close()));
    reset();
    expect(pageErrors.splice(0)).toEqual([]);
  });

  afterAll(() => Promise.all([host.browser?.close(), host.gateway?.stop(), host.mock?.stop(), host.pages?.close()]));

  return host;
}
