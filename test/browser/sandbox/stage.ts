// A gateway, a host page and small apps for the sandbox's tests. It needs only what Playwright's and Puppeteer's
// pages have in common, so that the same tests run in Chromium and Firefox.
import { fileURLToPath } from "node:url";
import { vi } from "vitest";
import { bundle, type Page, servePages } from "../../support/browser.ts";
import { startGateway } from "../../support/gateway.ts";

export const PATIENCE = { timeout: 30_000, interval: 25 };

export const pageScript = (name: string) => bundle(fileURLToPath(new URL(`pages/${name}`, import.meta.url)));

/** Runs first in every app that `appHtml` makes. */
function prelude() {
  let nextId = 0;
  window.post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  window.say = (data) => post({ method: "notifications/message", params: { level: "info", data } });
  window.hear = (test) =>
    new Promise((resolve) => addEventListener("message", ({ data }) => test(data) && resolve(data)));
  window.ask = (method, params) => {
    const id = nextId++;
    post({ id, method, params });
    return hear((data) => data.id === id && !data.method);
  };
  window.attempt = async (action) => {
    try {
      return await action();
    } catch (error) {
      return error.name;
    }
  };
}

/** An app that runs `main(argument)` and logs what it returns. */
export function appHtml(main: string | ((argument?) => unknown), argument?: unknown): string {
  const json = JSON.stringify(argument)?.replaceAll("<", "\\u003c");
  const run = `attempt(() => (${main})(${json})).then((value) => say(value ?? null))`;
  return `<!doctype html><html><body><script>(${prelude})(); ${run}</script></body></html>`;
}

export type Stage = Awaited<ReturnType<typeof startStage>>;
export type StageTenant = Awaited<ReturnType<Stage["tenant"]>>;

export async function startStage(browser, pages: Record<string, Page> = {}) {
  const [gateway, site] = await Promise.all([
    startGateway(),
    pageScript("bare-host.ts").then((script) =>
      servePages({ "/": `<!doctype html><body><script type="module">${script}</script>`, ...pages }),
    ),
  ]);
  const hosts = new Set();

  return {
    gateway,
    site,

    /** A tenant whose policy lists the host page. */
    async tenant(policy: object) {
      const tenant = await gateway.createTenant();
      const origin = `http://${tenant.id}.sandbox.localhost:${gateway.port}`;
      const publish = (next: object) => tenant.publish({ hostOrigins: [site.origin], ...next });
      await publish(policy);
      const url = (app: string, query: Record<string, unknown> = {}) => {
        const texts = Object.entries(query).map(([key, is]) => [key, typeof is === "string" ? is : JSON.stringify(is)]);
        return `${origin}/${app}/sandbox.html?${new URLSearchParams(texts)}`;
      };
      return { ...tenant, publish, origin, url };
    },

    /** Opens the host page. `closeHosts` closes it. */
    async host(url = site.origin) {
      const page = await browser.newPage();
      hosts.add(page);
      await page.goto(url);
      return { page, mount: (options: object) => mount(page, options) };
    },

    async closeHosts() {
      await Promise.all([...hosts].map((page) => page.close()));
      hosts.clear();
    },

    async stop() {
      await browser.close();
      await Promise.all([gateway.stop(), site.close()]);
    },
  };
}

/** @param page A page or frame with the bare host in it. */
export async function mount(page, options: object) {
  const index = await page.evaluate((json) => window.mount(JSON.parse(json)), JSON.stringify(options));
  const heard = async () => JSON.parse(await page.evaluate((i) => JSON.stringify(views[i].heard), index));
  const paramsOf = async (method: string) =>
    (await heard()).filter((message) => message.method === method).map(({ params }) => params);
  const diagnostics = () => paramsOf("ui/notifications/sandbox-diagnostic");
  const logs = async () => (await paramsOf("notifications/message")).map(({ data }) => data);
  const until = (what: string, find: () => Promise<unknown>) =>
    vi.waitFor(async () => {
      const found = await find();
      if (found === undefined) throw new Error(`No ${what} yet. The host heard ${JSON.stringify(await heard())}`);
      return found;
    }, PATIENCE);
  const send = (message: object) =>
    page.evaluate(([i, m]) => views[i].send({ jsonrpc: "2.0", ...m }), [index, message]);

  return {
    heard,
    diagnostics,
    logs,
    send,
    methods: async () => (await heard()).map(({ method }) => method),
    sendResource: (params: object) => send({ method: "ui/notifications/sandbox-resource-ready", params }),
    /** Waits for the app's nth log. An app's result is its last. */
    said: (nth = 0) => until("log", async () => (await logs())[nth]),
    /** Waits for a diagnostic whose reason, message or fix holds `text`. */
    diagnostic: (text: string) =>
      until(`diagnostic with ${text}`, async () =>
        (await diagnostics()).find(({ reason, message, fix }) => `${reason} ${message} ${fix}`.includes(text)),
      ),
    loaded: () => until("load", () => page.evaluate((i) => views[i].loaded, index)),
  };
}
