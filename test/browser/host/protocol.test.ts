import { describe, expect, test } from "vitest";
import { startMock, textResult } from "../../support/upstreams.ts";
import { appFrame, appFrames, hostFixture, rawHtml, received, request, script, until } from "./fixture.ts";

const host = hostFixture();
const result = textResult("Three orders are late.");
const whole = {
  content: [{ type: "text", text: "Whole", unknownInBlock: 1 }],
  structuredContent: { rows: [1, 2] },
  _meta: { "example.com/trace": "abc" },
  unknownKey: { kept: true },
};

const withClock = { before: (page) => page.clock.install() };

/** Mounts the raw app with the options that `options` returns in the page. */
async function showRaw(options = () => ({}), argument = undefined, opening = undefined) {
  const page = await host.open(opening);
  const given = await page.evaluateHandle(options, argument);
  await page.evaluate((given) => void show("raw", given), given);
  return { page, app: await appFrame(page), events: () => page.evaluate(() => events) };
}

/** All that the host has pushed so far: a reply cannot overtake what was sent before it. */
async function pushed(app) {
  await request(app, "ping");
  return received(app);
}

describe("the tool call", () => {
  test("reaches a slow app only after initialized: input, then result, once each", async () => {
    host.resources.raw = { text: rawHtml("<script>holdsBack = true</script>") };
    const { page, app } = await showRaw((toolResult) => ({ toolResult }), whole, withClock);
    expect(await page.evaluate(() => view.notify("ui/notifications/early"))).toBe(false);
    await page.clock.runFor(3000);
    expect(await pushed(app)).toEqual([]);
    await app.evaluate(() => [1, 2].map(() => notify("ui/notifications/initialized")));
    await page.evaluate((toolResult) => view.ready.then(() => view.update({ toolResult, toolCancelled: {} })), result);
    expect(await pushed(app)).toEqual([
      ["tool-input", { arguments: {} }],
      ["tool-result", whole],
    ]);
  });

  test("streams partial inputs, and sends nothing of the call after its cancellation", async () => {
    const { page, app } = await showRaw(() => ({ toolInputPartial: { city: "L" } }));
    await page.evaluate(async (toolResult) => {
      await view.ready;
      view.update({ toolInputPartial: { city: "Lis" } });
      // As a reactive framework holds it.
      view.update({ toolInput: new Proxy({ city: "Lisbon" }, {}) });
      view.update({ toolInputPartial: { city: "late" } });
      view.update({ toolCancelled: { reason: "Stopped" } });
      view.update({ toolResult });
    }, result);
    expect(await pushed(app)).toEqual([
      ["tool-input-partial", { arguments: { city: "L" } }],
      ["tool-input-partial", { arguments: { city: "Lis" } }],
      ["tool-input", { arguments: { city: "Lisbon" } }],
      ["tool-cancelled", { reason: "Stopped" }],
    ]);
  });

  test("reopens from stored input, result and view state, without being made again", async () => {
    const stored = { toolInput: { late: true }, toolResult: result, viewState: { tab: 2 } };
    const { app } = await showRaw((stored) => stored, stored);
    expect(await app.evaluate(() => handshake)).toMatchObject({
      hostContext: { viewState: { tab: 2 } },
      hostCapabilities: { viewState: { readOnly: true } },
    });
    expect(await pushed(app)).toEqual([
      ["tool-input", { arguments: { late: true } }],
      ["tool-result", result],
    ]);
    expect(host.mock.calls()).toEqual([]);
  });
});

test("an official-SDK app gets a whole result, -32601 for an unknown method, and is asked for its own tools", async () => {
  host.mock.on["tools/call"] = () => whole;
  const page = await host.open();
  await page.evaluate(() => show("sdk"));
  const app = await appFrame(page);
  expect(await app.evaluate(() => app.callServerTool({ name: "whole" }))).toMatchObject({
    ...whole,
    content: [{ text: "Whole" }],
  });
  const anything = '({ "~standard": { version: 1, validate: (value) => ({ value }) } })';
  expect(
    await app.evaluate(
      `app.request({ method: "ui/made_up", params: { name: "echo" } }, ${anything}).catch((e) => e.code)`,
    ),
  ).toBe(-32601);
  expect(host.mock.calls()).toHaveLength(1);

  expect(await page.evaluate(() => view.listTools())).toMatchObject([{ name: "highlight" }]);
  expect(await page.evaluate(() => view.callTool("highlight", { row: 4 }))).toEqual(textResult("highlighted 4"));
});

test("an app's call keeps every field both ways, reports progress, and can be cancelled", async () => {
  const { app } = await showRaw();
  host.mock.on["tools/call"] = () => whole;
  const call = { name: "whole", arguments: { a: 1 }, _meta: { "example.com/from": "app" }, unknownKey: 2 };
  expect(await request(app, "tools/call", call)).toMatchObject(whole);
  expect(host.mock.calls()[0].params).toMatchObject(call);

  host.mock.on["tools/call"] = ({ params, send }) =>
    send({ method: "notifications/progress", params: { progressToken: params._meta.progressToken, progress: 1 } });
  await app.evaluate(() => void window.request("tools/call", { name: "slow", _meta: { progressToken: 0 } }));
  await until(async () =>
    expect(await received(app)).toEqual([["notifications/progress", { progressToken: 0, progress: 1 }]]),
  );
  await app.evaluate(() => notify("notifications/cancelled", { requestId: lastId() }));
  await until(() => expect(host.mock.calls("notifications/cancelled")).toHaveLength(1));
});

test("a call is repeated only when its server hands back a state to go on from", async ({ onTestFinished }) => {
  const mock = await startMock({ kind: "modern" });
  onTestFinished(() => mock.stop());
  const page = await host.open({ tenant: await host.tenantWith({ upstreams: { modern: mock.entry() } }) });
  const call = () => page.evaluate(() => backend.upstream("modern").callTool("echo").catch(String));
  mock.on["tools/call"] = ({ params }) =>
    params.requestState === "half" ? result : { resultType: "input_required", requestState: "half" };
  expect(await call()).toMatchObject(result);
  expect(mock.calls()).toHaveLength(2);

  mock.on["tools/call"] = () => ({ resultType: "input_required", inputRequests: {} });
  expect(await call()).toContain("needs input");
  expect(mock.calls()).toHaveLength(3);
});

test("a host without handlers advertises none, and opens only web links", async () => {
  const { page, app } = await showRaw();
  expect((await app.evaluate(() => handshake)).hostCapabilities).toEqual({
    serverTools: {},
    serverResources: {},
    openLinks: {},
  });
  for (const method of [
    "ui/message",
    "ui/download-file",
    "ui/update-model-context",
    "ui/set-view-state",
    "ui/requests/function-call",
  ]) {
    expect(await request(app, method, { call: "echo" }), method).toMatchObject({ error: { code: -32601 } });
  }
  for (const url of ["javascript:alert(1)", " JavaScript:1", "data:text/html,x", "mailto:a@b.example", "/relative"]) {
    expect(await request(app, "ui/open-link", { url }), url).toMatchObject({ error: { code: -32000 } });
  }
  const url = `${host.pages.origin}/silent`;
  const [opened] = await Promise.all([page.context().waitForEvent("page"), request(app, "ui/open-link", { url })]);
  await opened.waitForURL(url);
  expect(await opened.evaluate(() => opener)).toBeNull();
  expect(page.context().pages()).toHaveLength(2);
});

test("each handler is advertised and gets what the app sent", async () => {
  const { page, app, events } = await showRaw(() => ({
    hostInfo: { name: "Acme chat", version: "7" },
    linkSchemes: ["mailto"],
    onOpenLink: (url) => record("onOpenLink")(url.href),
    onSampling: () => ({ role: "assistant", model: "small", content: { type: "text", text: "Hello" } }),
    functions: { add: ({ a, b }) => a + b },
    requests: { "ui/custom": (params) => ({ got: params }) },
    notifications: { "ui/notifications/data-model-change": record("data") },
    ...Object.fromEntries(
      [
        "onMessage",
        "onDownloadFile",
        "onModelContext",
        "onViewState",
        "onLog",
        "onTeardownRequest",
        "onToolsChanged",
      ].map((name) => [name, record(name)]),
    ),
  }));
  const { hostInfo, hostCapabilities } = await app.evaluate(() => handshake);
  expect(hostInfo).toEqual({ name: "Acme chat", version: "7" });
  expect(Object.keys(hostCapabilities).sort().join(" ")).toBe(
    "downloadFile logging message openLinks sampling serverResources serverTools updateModelContext viewState",
  );
  const block = { type: "text", text: "Hi" };
  const download = { contents: [{ type: "resource", resource: { uri: "file:///a.csv", text: "1,2" } }] };
  for (const [method, params] of [
    ["ui/message", { role: "user", content: block }],
    ["ui/open-link", { url: "mailto:a@b.example" }],
    ["ui/download-file", download],
    ["ui/update-model-context", { structuredContent: { row: 4 } }],
    ["ui/set-view-state", { state: { tab: 3 } }],
  ]) {
    expect(await request(app, method, params), method).toEqual({});
  }
  await app.evaluate(() => {
    notify("notifications/message", { level: "info", data: "Loaded" });
    notify("ui/notifications/data-model-change", { subpath: "/a", value: 1 });
    notify("notifications/tools/list_changed");
    notify("ui/notifications/request-teardown");
  });
  expect(await request(app, "sampling/createMessage", { messages: [], maxTokens: 5 })).toMatchObject({
    model: "small",
  });
  expect(await request(app, "ui/custom", { x: 1 })).toEqual({ got: { x: 1 } });
  const callFunction = (params) => request(app, "ui/requests/function-call", params);
  expect(await callFunction({ call: "add", args: { a: 1, b: 2 } })).toEqual({ status: "success", result: 3 });
  expect(await callFunction({ call: "constructor" })).toMatchObject({ error: { code: -32602 } });
  expect(await callFunction({ call: "add", args: null })).toMatchObject({ error: { code: -32602 } });
  expect(await request(app, "ui/set-view-state", { state: { big: "x".repeat(65_536) } })).toMatchObject({
    error: { code: -32602 },
  });
  expect(await events()).toEqual([
    ["onMessage", { role: "user", content: [block] }],
    ["onOpenLink", "mailto:a@b.example"],
    ["onDownloadFile", download],
    ["onModelContext", { structuredContent: { row: 4 } }],
    ["onViewState", { tab: 3 }],
    ["onLog", { level: "info", data: "Loaded" }],
    ["data", { subpath: "/a", value: 1 }],
    ["onToolsChanged", undefined],
    ["onTeardownRequest", undefined],
  ]);
  expect(await page.evaluate(() => view.notify("ui/notifications/data-model-update", { value: 2 }))).toBe(true);
  expect(await pushed(app)).toEqual([["data-model-update", { value: 2 }]]);
});

test("inline HTML runs under its entry, with tools that the host answers", async () => {
  const page = await host.open();
  await page.evaluate((html) => {
    const onCallTool = (call, forward) =>
      call.name === "local" ? { content: [], structuredContent: call.arguments } : forward();
    return sallyport.mount(container, { backend, app: "inline", html, onCallTool }).ready;
  }, rawHtml());
  const app = await appFrame(page);
  expect(await request(app, "tools/call", { name: "local", arguments: { a: 1 } })).toEqual({
    content: [],
    structuredContent: { a: 1 },
  });
  expect(await request(app, "tools/call", { name: "echo" })).toMatchObject({ error: { code: -32601 } });
  expect(host.mock.seen).toEqual([]);
});

test("the context is live, and display modes need both host and app", async () => {
  host.resources.raw = {
    text: rawHtml('<script>capabilities = { availableDisplayModes: ["inline", "fullscreen"] }</script>'),
  };
  const { page, app, events } = await showRaw(() => ({
    displayModes: ["fullscreen", "pip"],
    onDisplayMode: record("mode"),
  }));
  const lastChange = (change) =>
    until(async () => expect((await received(app)).at(-1)).toEqual(["host-context-changed", change]));
  await page.emulateMedia({ colorScheme: "dark" });
  await lastChange({ theme: "dark" });
  await page.evaluate(() => view.update({ hostContext: { locale: "pt-PT" } }));
  await lastChange({ locale: "pt-PT" });
  await page.evaluate(() => view.update({ hostContext: { locale: undefined } }));
  await lastChange({ locale: await app.evaluate(() => handshake.hostContext.locale) });

  expect(await request(app, "ui/request-display-mode", { mode: "pip" })).toEqual({ mode: "inline" });
  expect(await request(app, "ui/request-display-mode", { mode: "fullscreen" })).toEqual({ mode: "fullscreen" });
  await lastChange({ displayMode: "fullscreen" });
  expect((await page.locator("iframe").boundingBox()).width).toBe(page.viewportSize().width);
  await page.getByRole("button", { name: "Close" }).click();
  await lastChange({ displayMode: "inline" });
  expect(await page.locator("iframe").boundingBox()).toMatchObject({ width: 800, height: 300 });
  expect(await events()).toEqual([
    ["mode", "fullscreen"],
    ["mode", "inline"],
  ]);
  expect(appFrames(page)).toEqual([app]);
});

test("dispose does not wait for ever on an app that never answers", async () => {
  host.resources.raw = { text: rawHtml("<script>stuck = true</script>") };
  const { page } = await showRaw(() => ({ teardownMs: 50 }));
  expect(await page.evaluate(() => view.ready.then(() => view.dispose()).then(() => view.status))).toEqual({
    state: "disposed",
  });
  expect(await page.locator("iframe").count()).toBe(0);
});

describe("resizing", () => {
  const size = (page) => page.locator("iframe").evaluate((frame) => [frame.offsetWidth, frame.offsetHeight]);
  const resize = async (app, params, method = "size-changed") => {
    await app.evaluate(([method, params]) => notify(`ui/notifications/${method}`, params), [method, params]);
    await request(app, "ping");
  };

  test("keeps to the limits, ignores small changes, and lets the host fix the size", async () => {
    const { page, app } = await showRaw(() => {
      container.style.width = "4000px";
      return {};
    });
    const becomes = (expected) => until(async () => expect(await size(page)).toEqual(expected));
    await resize(app, { width: 9000, height: 9000 });
    await becomes([3000, 2000]);
    await resize(app, { width: 1, height: 1 }, "size-change");
    await becomes([200, 100]);
    await resize(app, { width: 728, height: 502 });
    await becomes([728, 502]);
    await resize(app, { width: 732, height: 600 });
    await becomes([728, 600]);
    await resize(app, { width: 640, height: 604 });
    await becomes([640, 600]);
    await page.evaluate(() => view.update({ hostContext: { containerDimensions: { height: 250, maxWidth: 500 } } }));
    await resize(app, { width: 400, height: 900 });
    await becomes([400, 250]);
    await resize(app, { width: 900 });
    await becomes([500, 250]);
  });

  test("makes one change per interval, and the latest wins", async () => {
    const page = await host.open(withClock);
    await page.evaluate(() => show("raw"));
    const app = await appFrame(page);
    await page.clock.pauseAt(Date.now() + 60_000);
    for (const height of [400, 550, 750]) await resize(app, { height });
    await page.clock.runFor(99);
    expect(await size(page)).toEqual([800, 400]);
    await page.clock.runFor(1);
    expect(await size(page)).toEqual([800, 750]);
  });

  test("settles when an app answers each resize with its height plus a constant", async () => {
    // A frame that is off screen gets no resize events.
    const page = await host.open({ viewport: { width: 900, height: 2400 } });
    await page.evaluate(() => Promise.all([1, 2, 3].map(() => show("raw"))));
    await Promise.all([-1, 16, -16].map((offset, n) => expectSettling(page, appFrames(page)[n], offset)));
  });

  async function expectSettling(page, app, offset) {
    await app.evaluate((offset) => {
      window.heights = [];
      window.content = 0;
      window.report = (content = window.content) => {
        window.content = content;
        notify("ui/notifications/size-changed", { height: Math.max(content, innerHeight + offset) });
      };
      addEventListener("resize", () => heights.push(innerHeight) && report());
      report();
    }, offset);
    const settled = async () => {
      let before = -1;
      await until(async () => {
        const seen = before;
        await page.waitForTimeout(250);
        before = await app.evaluate(() => heights.length);
        expect(before).toBe(seen);
      });
      return (await (await app.parentFrame().parentFrame().frameElement()).boundingBox()).height;
    };
    expect(Math.abs((await settled()) - 300), `${offset} px`).toBeLessThan(40);
    expect(await app.evaluate(() => heights.length)).toBeLessThanOrEqual(4);
    await app.evaluate(() => report(700));
    expect(await settled()).toBe(700);
  }

  test("follows content that grows in equal steps, and a container that grows under an official-SDK app", async () => {
    const page = await host.open();
    await page.evaluate(() => show("sdk"));
    const app = await appFrame(page);
    for (let height = 400; height <= 520; height += 24) {
      await app.evaluate((height) => document.body.setAttribute("style", `margin: 0; height: ${height}px`), height);
      await until(async () => expect(Math.abs((await size(page))[1] - height)).toBeLessThan(5));
    }
    await page.evaluate(async () => {
      for (let width = 800; width <= 1100; width += 20) {
        container.style.width = `${width}px`;
        await new Promise(requestAnimationFrame);
      }
    });
    await app.evaluate(() => document.body.setAttribute("style", "margin: 0; height: 200px"));
    await until(async () => expect(await size(page)).toEqual([1100, 200]));
  });
});

describe("adapters", () => {
  test("React: StrictMode and a theme set in the same tick give one view with the latest theme", async () => {
    host.resources.raw = { text: rawHtml("<script>holdsBack = true</script>") };
    const page = await host.open();
    await page.addScriptTag({ type: "module", content: await script("chat") });
    const app = await appFrame(page);
    expect(await app.evaluate(() => handshake.hostContext.theme)).toBe("dark");
    await page.evaluate(() => setLocale("de"));
    expect(await pushed(app)).toEqual([]);
    await app.evaluate(() => notify("ui/notifications/initialized"));
    await until(async () => expect(await received(app)).toEqual([["host-context-changed", { locale: "de" }]]));
    expect(host.mock.calls("resources/read")).toHaveLength(1);

    // The app outlives its component for long enough to save its state, through the latest render's handler.
    await page.evaluate(() => root.unmount());
    await until(async () => expect(await page.locator("iframe").count()).toBe(0));
    expect(await page.evaluate(() => events)).toEqual([["de", { savedAtTeardown: true }]]);
  });

  test("<mcp-app>: properties update its view, a new call replaces it, and removal ends it", async () => {
    const page = await host.open();
    await page.evaluate(() => {
      // A template's content is not upgraded until it is inserted.
      const template = Object.assign(document.createElement("template"), {
        innerHTML: '<mcp-app upstream="mock" resource-uri="ui://mock/raw"></mcp-app>',
      });
      window.element = Object.assign(template.content.firstChild, { backend, toolInput: { n: 1 }, toolResult: null });
      container.addEventListener("mcp-status", ({ detail }) => detail.state !== "loading" && events.push(detail.state));
      container.append(element);
    });
    const states = (...expected) => until(async () => expect(await page.evaluate(() => events)).toEqual(expected));
    await states("ready");
    await page.evaluate((toolResult) => void Object.assign(element, { toolResult }), result);
    expect(await pushed(await appFrame(page))).toEqual([
      ["tool-input", { arguments: { n: 1 } }],
      ["tool-result", result],
    ]);
    const box = () => page.locator("iframe").boundingBox();
    await page.evaluate(() => void Object.assign(element, { hostContext: { containerDimensions: { height: 120 } } }));
    expect(await box()).toMatchObject({ width: 800, height: 120 });
    await page.evaluate(() => void Object.assign(element, { hostContext: {} }));
    expect(await box()).toMatchObject({ width: 800, height: 300 });

    await page.evaluate(() => void Object.assign(element, { toolCallId: "2", toolInput: { n: 2 }, toolResult: null }));
    await states("ready", "ready");
    expect(await pushed(await appFrame(page))).toEqual([["tool-input", { arguments: { n: 2 } }]]);
    await page.evaluate(() => element.remove());
    await until(async () => expect(await page.evaluate(() => element.childElementCount)).toBe(0));
    expect(page.frames()).toHaveLength(1);
  });
});
