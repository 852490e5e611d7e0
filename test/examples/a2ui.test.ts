import { readFileSync } from "node:fs";
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { bundle, launchBrowser, type Pages, servePages } from "../support/browser.ts";
import { startGateway, type TestGateway } from "../support/gateway.ts";
import { startOfficialServer } from "../support/official.ts";
import { eventually } from "./pages.ts";

const fixture = (name) => new URL(`./fixtures/${name}`, import.meta.url).pathname;
const PROBE = readFileSync(fixture("probe-app.html"), "utf8");
const CLOCK = { upstream: "clock", resourceUri: "ui://get-time/mcp-app.html" };

let gateway: TestGateway;
let browser: Browser;
let pages: Pages;
let clock: Awaited<ReturnType<typeof startOfficialServer>>;
let credentials: object;
let page: Page;

beforeAll(async () => {
  [gateway, browser, clock, pages] = await Promise.all([
    startGateway(),
    launchBrowser(),
    startOfficialServer("basic-vanillajs"),
    bundle(fixture("a2ui-host.ts")).then((script) =>
      servePages({ "/": '<script type="module" src="/host.js"></script>', "/host.js": script }),
    ),
  ]);
  const tenant = await gateway.createTenant();
  await tenant.publish({
    hostOrigins: [pages.origin],
    upstreams: { clock: { url: clock.url, tools: { "get-time": {} }, resources: ["ui://get-time/*"] } },
    apps: {
      probe: { tools: ["save", "load"], functions: ["add", "echo", "live", "fail", "missing", "gesture", "agents"] },
      clock: { upstream: "clock", ui: ["ui://get-time/*"], tools: ["get-time"] },
    },
  });
  credentials = { url: gateway.url, tenant: tenant.id, token: await tenant.token({ actor: "host" }) };
});
afterEach(() => page?.close());
afterAll(() => Promise.all([browser?.close(), gateway?.stop(), clock?.stop(), pages?.close()]));

const agent = (kind, body) => page.evaluate(([kind, body]) => send(kind, body), [kind, body]);
const setData = (path, value) => agent("updateDataModel", { path, value });
const setComponent = (properties) =>
  agent("updateComponents", { components: [{ id: "root", component: "McpApp", ...properties }] });
const seen = (list) => page.evaluate((list) => seen[list], list);
const data = () => page.evaluate(() => model.get("/"));
const reasons = async () => (await seen("diagnostics")).map(({ reason }) => reason);

async function openHost(options = { app: "probe" }) {
  page = await browser.newPage();
  await page.goto(pages.origin);
  await page.evaluate((options) => start(options), { gateway: credentials, ...options });
}

/** The frames of the probes that have finished their handshake. */
async function probes(count = 1) {
  let ready = [];
  await eventually(async () => {
    const frames = page.frames();
    const states = await Promise.all(frames.map((frame) => frame.evaluate(() => window.ready).catch(() => false)));
    ready = frames.filter((_, index) => states[index]);
    return ready.length;
  }).toBe(count);
  return ready.map((frame) => {
    const request = (method, params) => frame.evaluate(([method, params]) => request(method, params), [method, params]);
    return {
      frame,
      tool: (name, args) => request("tools/call", { name, arguments: args }),
      call: (call, args) => request("ui/requests/function-call", { call, args }),
      /** Messages keep their order, so once a ping is answered the host has dealt with all before it. */
      async change(...changes) {
        await frame.evaluate((changes) => changes.forEach((params) => void change(params)), changes);
        await request("ping", {});
      },
      /** The updates received since the last look. */
      async updates() {
        await request("ping", {});
        return frame.evaluate(() => updates.splice(0));
      },
    };
  });
}

async function openProbe(properties, model = {}) {
  await openHost();
  await setData("/", model);
  await setComponent({ htmlContent: PROBE, ...properties });
  return (await probes())[0];
}

describe("content", () => {
  test("HTML runs plain, url_encoded or from a binding, and only new HTML reloads the app", async () => {
    const plain = await openProbe({ title: "Probe" });
    expect(await plain.frame.textContent("p")).toBe("Grüße, 100% ✓");
    expect(await page.locator("iframe").getAttribute("title")).toBe("Probe");
    expect((await page.locator("iframe").boundingBox()).height).toBe(500);

    await setComponent({ htmlContent: PROBE, allowedTools: ["save"] });
    expect(await plain.tool("save")).toHaveProperty("result");
    expect(await seen("opened")).toEqual([{ app: "probe" }]);

    await page.evaluate(() => views[0].update({ hostContext: { containerDimensions: { height: 240 } } }));
    expect((await page.locator("iframe").boundingBox()).height).toBe(240);

    await setComponent({ htmlContent: { path: "/html" } });
    await eventually(() => page.locator("iframe").count()).toBe(0);
    await setData("/html", `url_encoded:${encodeURIComponent(PROBE.replace("100%", "%41"))}`);
    const [encoded] = await probes();
    expect(await encoded.frame.textContent("p")).toBe("Grüße, %41 ✓");

    await page.evaluate(() => document.querySelector("a2ui-surface").remove());
    await eventually(() => page.frames().length).toBe(1);
  });

  test("a component that names no app it may run loads nothing, and tells the user and the agent", async () => {
    await openHost();
    const faults = [
      [{ htmlContent: "url_encoded:%E0%A4%A" }, "not percent-encoded"],
      [{ htmlContent: PROBE, ...CLOCK }, "either htmlContent"],
      [{ htmlContent: { path: "/number" } }, "must be a string"],
      [{ upstream: "clock" }, "either htmlContent"],
    ];
    await setData("/number", 7);
    for (const [properties, message] of faults) {
      await setComponent(properties);
      await page.getByText(message).waitFor();
    }
    expect(await seen("errors")).toMatchObject(
      faults.map(([, message]) => ({ code: "MCP_APP_INVALID", message: expect.stringContaining(message) })),
    );
    await expect(setComponent({ htmlContent: PROBE, app: "clock" })).rejects.toThrow(/app/);
    expect(await seen("opened")).toEqual([]);

    await page.close();
    await openHost({});
    await setComponent({ htmlContent: PROBE });
    await page.getByText("does not run inline HTML").waitFor();
    expect(await seen("opened")).toEqual([]);
  });

  test("upstream and resourceUri load an official app, whose calls reach its server only if allowedTools agrees", async () => {
    await openHost({});
    await setComponent(CLOCK);
    const app = page.frameLocator("iframe").frameLocator("iframe").frameLocator("iframe");
    await page.locator("[data-state=ready]").waitFor();
    await app.getByText("Get Server Time").click();
    await eventually(reasons).toContain("tool_not_allowed");
    expect(await app.locator("#server-time").textContent()).not.toMatch(/^\d{4}-/);

    await setComponent({ ...CLOCK, allowedTools: ["get-time"] });
    await app.getByText("Get Server Time").click();
    await eventually(() => app.locator("#server-time").textContent()).toMatch(/^\d{4}-/);
    expect(await seen("actions")).toEqual([]);
  });
});

describe("tools and functions", () => {
  test("a tool call becomes an action when both the policy and allowedTools list it", async () => {
    const app = await openProbe({ allowedTools: ["save", "wipe"] }, { secret: "hidden" });
    const context = { note: "hi", lookup: { path: "/secret" } };
    expect((await app.tool("save", context)).result).toEqual({ content: [] });
    expect((await app.tool("load")).error).toMatchObject({ code: -32602, data: { reason: "tool_not_allowed" } });
    expect((await app.tool("wipe")).error).toMatchObject({ code: -32000, data: { reason: "tool_not_allowed" } });
    expect((await app.tool("save", { text: "x".repeat(65_536) })).error.data.reason).toBe("invalid_payload");

    await setComponent({ htmlContent: PROBE });
    expect((await app.tool("save")).error.data.reason).toBe("tool_not_allowed");
    // What looks like a binding in an app's arguments is not looked up.
    expect(await seen("actions")).toMatchObject([{ name: "save", sourceComponentId: "root", context }]);
  });

  test("a function runs when the policy, allowedFunctions in either form, and the catalog all agree", async () => {
    const app = await openProbe({
      allowedFunctions: ["add", "live", "fail", "missing", "secret", "gesture", "agents"],
    });
    expect((await app.call("add", { a: 2, b: 3 })).result).toEqual({ status: "success", result: 5 });
    expect((await app.call("live")).result).toEqual({ status: "success", result: "now" });
    expect((await app.call("fail")).error).toMatchObject({ code: -32603, message: "It broke" });
    expect((await app.call("add", { a: "2" })).error).toMatchObject({ code: -32602, data: { errors: { length: 2 } } });
    expect((await app.call("echo")).error).toMatchObject({ code: -32602, data: { reason: "function_not_allowed" } });
    expect((await app.call("missing")).error.code).toBe(-32602);
    expect((await app.call("agents")).error.code).toBe(-32602);
    // Whatever Playwright evaluates counts as a gesture.
    await page.evaluate(() => void Object.defineProperty(navigator, "userActivation", { value: { isActive: false } }));
    expect((await app.call("gesture")).error.message).toContain("click");
    expect((await app.call("secret")).error).toMatchObject({ code: -32000, data: { reason: "function_not_allowed" } });

    const echo = { properties: { pattern: { type: "string", maxLength: 3 } }, required: ["pattern"] };
    const live = { properties: { text: { pattern: "^(a+)+$" } } };
    await setComponent({ htmlContent: PROBE, allowedFunctions: { echo, live } });
    expect((await app.call("echo", { pattern: "abc" })).result.result).toEqual({ pattern: "abc" });
    expect((await app.call("echo", { pattern: "abcd" })).error.data.errors.join()).toContain("#/pattern");
    expect((await app.call("live", { text: `${"a".repeat(60)}!` })).error.data.reason).toBe("invalid_schema");
    expect((await app.call("add", { a: 2, b: 3 })).error.data.reason).toBe("function_not_allowed");
    expect(await seen("calls")).toEqual(["add", "live", "fail", "echo"]);
  });
});

describe("data binding", () => {
  test("changes travel both ways by subpath, and the app's own never come back", async () => {
    const form = { name: "a", size: { w: 1, h: 2 }, tags: ["x"], gone: true };
    const app = await openProbe({ data: { paths: { form: "/form", count: "/count" } } }, { form, count: 1 });
    expect(await app.updates()).toEqual([
      { key: "form", value: form },
      { key: "count", value: 1 },
    ]);

    await app.change(
      { key: "form", subpath: "/name", value: "b" },
      { key: "form", subpath: "size/w", value: 5 },
      { key: "count", value: 2 },
    );
    expect(await data()).toEqual({ form: { ...form, name: "b", size: { w: 5, h: 2 } }, count: 2 });
    expect(await app.updates()).toEqual([]);

    await setData("/form", { name: "b", size: { w: 5, h: 9 }, tags: ["x", "y"], "a/b~": 0 });
    await setData("/count", 3);
    await setData("/elsewhere", 1);
    expect(await app.updates()).toEqual([
      { key: "form", subpath: "/size/h", value: 9 },
      { key: "form", subpath: "/tags", value: ["x", "y"] },
      { key: "form", subpath: "/gone", value: undefined },
      { key: "form", subpath: "/a~1b~0", value: 0 },
      { key: "count", value: 3 },
    ]);

    await setComponent({ htmlContent: PROBE, data: { path: "/form/size" } });
    await setData("/count", 4);
    expect(await app.updates()).toEqual([{ value: { w: 5, h: 9 } }]);
    await app.change({ subpath: "/w", value: 6 }, { key: "count", value: 0 });
    expect(await app.updates()).toEqual([]);
    expect(await data()).toMatchObject({ form: { size: { w: 6, h: 9 } }, count: 4 });
  });

  test("an app that repeats every update starts no loop, and what the host writes in reaction still arrives", async () => {
    const app = await openProbe({ data: { path: "/n" } }, { n: { value: 0, double: 0 } });
    await app.updates();
    await app.frame.evaluate(() => Object.assign(window, { onUpdate: change }) && 0);
    await page.evaluate(() => {
      window.writes = 0;
      model.subscribe("/n", () => window.writes++);
      model.subscribe("/n/value", (value) => model.set("/n/double", value * 2));
    });
    await app.change({ subpath: "/value", value: 4 });
    const writes = await page.evaluate(() => window.writes);
    expect(await app.updates()).toEqual([{ subpath: "/double", value: 8 }]);
    expect(await app.updates()).toEqual([]);
    expect(await page.evaluate(() => window.writes)).toBe(writes);
  });

  test("writes that cross end with the app's value on both sides", async () => {
    const app = await openProbe({ data: { path: "/form" } }, { form: { name: "", size: { w: 1 } } });
    await app.updates();
    /** The app writes as the host's next update reaches it, which the host cannot tell from writing just before. */
    const cross = async (write, path, value) => {
      await app.frame.evaluate((write) => {
        window.onUpdate = () => {
          window.onUpdate = undefined;
          change(write);
        };
      }, write);
      await setData(path, value);
    };
    const lastUpdate = () => app.frame.evaluate(() => updates.at(-1));

    await cross({ subpath: "name", value: "app" }, "/form/name", "host");
    await eventually(lastUpdate).toEqual({ subpath: "/name", value: "app" });
    await cross({ value: { name: "whole" } }, "/form/size/w", 2);
    await eventually(lastUpdate).toEqual({ value: { name: "whole" } });
    expect(await data()).toEqual({ form: { name: "whole" } });

    // Once the app has had the host's value, its write crosses nothing. Nor does a write to another field.
    await eventually(() => app.frame.evaluate(() => answeredAfter)).toBe(4);
    await app.updates();
    await cross({ subpath: "/other", value: 1 }, "/form/name", "host");
    await eventually(() => app.frame.evaluate(() => answeredAfter === updates.length && updates.length)).toBe(1);
    await app.change({ subpath: "/name", value: "later" });
    expect(await app.updates()).toEqual([{ subpath: "/name", value: "host" }]);

    // An app that answers every update with a new value is not kept going.
    await app.frame.evaluate(() => {
      window.onUpdate = ({ value }) => change({ subpath: "/n", value: value + 1 });
    });
    await setData("/form/n", 0);
    await eventually(() => app.frame.evaluate(() => answeredAfter)).toBe(4);
    await page.waitForTimeout(200);
    expect(await app.updates()).toHaveLength(4);
  });

  test("a write cannot leave the bound path or pass the limits", async () => {
    const app = await openProbe({ data: { paths: { own: "/own" } } }, { own: { n: 1 }, owner: "host" });
    const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);
    await app.change(
      { key: "owner", value: "app" },
      { key: "constructor", value: "app" },
      { value: "app" },
      { key: "own", subpath: "/__proto__/polluted", value: true },
      { key: "own", value: { deep: { constructor: 1 } } },
      { key: "own", subpath: "/deep", value: nested(11) },
      { key: "own", subpath: "/a".repeat(11), value: 1 },
      { key: "own", subpath: "/long", value: "x".repeat(65_535) },
      { key: "own", subpath: "/n/through", value: 1 },
      { key: "own", subpath: 5, value: 1 },
    );
    expect(await reasons()).toEqual([...Array(3).fill("data_not_bound"), ...Array(7).fill("invalid_payload")]);
    expect(await data()).toEqual({ own: { n: 1 }, owner: "host" });

    await app.change(
      { key: "own", subpath: "er", value: nested(10) },
      { key: "own", subpath: "../owner", value: "app" },
    );
    expect(await data()).toEqual({ own: { n: 1, er: nested(10), "..": { owner: "app" } }, owner: "host" });

    const chunk = "x".repeat(65_534);
    await app.change(
      ...Array.from({ length: 20 }, (_, index) => ({ key: "own", subpath: `/c${index}`, value: chunk })),
    );
    expect(Object.values((await data()).own).filter((value) => value === chunk)).toHaveLength(15);
  });

  test("in a list's template each app is bound to its own item, and a new sibling reloads none", async () => {
    await openHost();
    await setData("/", { items: [{ state: { n: 0 } }, { state: { n: 1 } }] });
    await agent("updateComponents", {
      components: [
        { id: "root", component: "Column", children: { path: "/items", componentId: "item" } },
        { id: "item", component: "McpApp", htmlContent: PROBE, data: { path: "state" } },
      ],
    });
    for (const app of await probes(2)) {
      const [{ value }] = await app.updates();
      await app.change({ subpath: "/seen", value: value.n });
    }
    await agent("updateComponents", { components: [{ id: "other", component: "Divider" }] });
    expect((await data()).items).toEqual([{ state: { n: 0, seen: 0 } }, { state: { n: 1, seen: 1 } }]);
    expect(await seen("opened")).toHaveLength(2);
  });
});
