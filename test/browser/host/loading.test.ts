import { describe, expect, test } from "vitest";
import { startOfficialServer } from "../../support/official.ts";
import { textResult } from "../../support/upstreams.ts";
import { appFrame, appFrames, hostFixture, rawHtml, received, request, until } from "./fixture.ts";

const host = hostFixture();
const result = textResult("Three orders are late.");

test("an official app calls its server through the relay, until a new policy removes the tool", async ({
  onTestFinished,
}) => {
  const upstream = await startOfficialServer("basic-vanillajs");
  onTestFinished(() => upstream.stop());
  const allowing = (tools) => ({
    upstreams: { clock: { url: upstream.url, tools, resources: ["ui://*"] } },
    apps: { clock: { upstream: "clock", ui: ["ui://get-time/*"], tools: ["get-time"] } },
  });
  const tenant = await host.tenantWith(allowing({ "get-time": {} }));
  const page = await host.open({ tenant });
  const first = await page.evaluate(async () => {
    const clock = backend.upstream("clock");
    const [tool] = await clock.listTools();
    const toolResult = await clock.callTool(tool.name);
    const resourceUri = sallyport.getToolUiResourceUri(tool);
    await sallyport.mount(container, {
      backend,
      upstream: "clock",
      resourceUri,
      toolResult,
      onActivity: record("activity"),
    }).ready;
    return toolResult.content[0].text;
  });
  expect(await page.evaluate(() => backend.listUpstreams())).toContainEqual(
    expect.objectContaining({ name: "clock", mcpUrl: tenant.mcpUrl("clock") }),
  );
  const [app] = appFrames(page);
  const shown = () => app.locator("#server-time").textContent();
  const calls = () => upstream.requests.filter(({ method }) => method === "tools/call");
  await until(async () => expect(await shown()).toBe(first));

  await app.getByRole("button", { name: "Get Server Time" }).click();
  await until(async () => expect(Date.parse(await shown())).toBeGreaterThan(Date.parse(first)));
  expect(calls()).toHaveLength(2);

  await tenant.publish(host.policy(allowing({})));
  const seen = upstream.requests.length;
  await app.getByRole("button", { name: "Get Server Time" }).click();
  await until(async () => expect(await shown()).toBe("[ERROR]"));
  expect((await page.evaluate(() => events)).at(-1)[1]).toMatchObject({
    name: "get-time",
    error: { code: -31000, reason: "tool_not_allowed" },
  });
  expect(upstream.requests).toHaveLength(seen);
});

describe("a view that cannot load", () => {
  test("times out on a silent proxy, names the step and shows the result's text", async () => {
    const page = await host.open();
    const sandboxUrl = `http://127.0.0.1:${host.pages.port}/silent`;
    const outcome = await page.evaluate(
      ([sandboxUrl, toolResult]) => {
        const backend = { open: async () => ({ sandboxUrl }) };
        window.view = sallyport.mount(container, { backend, app: "inline", html: "<p>", timeoutMs: 300 });
        return view.ready.catch(({ step, code, message }) => {
          view.update({ toolResult });
          return { step, code, message };
        });
      },
      [sandboxUrl, textResult("<b>Three</b> orders are late.")],
    );
    expect(outcome).toMatchObject({
      step: "sandbox",
      code: "timeout",
      message: expect.stringContaining("sandbox proxy"),
    });
    expect(await page.getByRole("status").textContent()).toContain("<b>Three</b> orders are late.");
    expect(await page.locator("iframe, b").count()).toBe(0);
  });

  test("names hostOrigins to a page that is not listed, where its backend has opened the view", async () => {
    const tenant = await host.gateway.createTenant();
    await tenant.publish({ ...host.policy(), hostOrigins: ["https://chat.example.com"] });
    const page = await host.open({ tenant });
    await page.exposeFunction("openView", (target) => tenant.view(tenant.apiKey, { ...target, subject: "user-1" }));
    const [served, inline] = await page.evaluate(async () => {
      const backend = sallyport.gatewayBackend({ ...gateway, openView });
      const served = await show("raw", { backend });
      const view = sallyport.mount(container, { backend, app: "inline", html: "<p>" });
      // Only the wait for the proxy may time out, however slow the machine is.
      const { setTimeout } = window;
      window.setTimeout = (run, ms) => setTimeout(run, view.status.step === "sandbox" ? 1000 : ms);
      return [served, await view.ready.catch(({ step, code, message }) => ({ step, code, message }))];
    });
    const message = expect.stringContaining("hostOrigins");
    expect(inline).toMatchObject({ step: "sandbox", code: "timeout", message });
    expect(served).toMatchObject({ step: "resource", code: "failed", message });
  });

  test("refuses a sandbox on the page's own origin, and loads nothing from it", async () => {
    const page = await host.open();
    const outcome = await page.evaluate(() =>
      show("raw", { backend: sallyport.sandboxBackend({ sandboxUrl: location.origin }) }),
    );
    expect(outcome).toMatchObject({
      code: "unsafe_sandbox",
      message: expect.stringContaining("an origin other than this page's"),
    });
    expect(host.pages.requests.filter((path) => path.includes("sandbox.html"))).toEqual([]);
  });

  test("names each other step that fails", async () => {
    const pins = [`sha256-${Buffer.alloc(32).toString("base64")}`];
    const tenant = await host.tenantWith({ apps: { pinned: { upstream: "mock", ui: ["ui://mock/raw"], pins } } });
    host.resources.plain = { text: "<p>", mimeType: "text/plain" };
    host.resources.mute = { text: "<p>Never shakes hands" };
    const page = await host.open({ tenant });
    const [unlisted, plain, pinned, unnamed] = await page.evaluate(() =>
      Promise.all([
        show("", { resourceUri: "ui://other/app" }),
        show("plain"),
        show("raw"),
        show("", { resourceUri: "" }),
      ]),
    );
    expect(unlisted).toMatchObject({ step: "open", code: "refused" });
    expect(plain).toMatchObject({ step: "resource", message: expect.stringContaining("no content of type") });
    expect(pinned).toMatchObject({ code: "refused", message: expect.stringContaining("has changed") });
    for (const content of ["Not a list", [null]]) {
      const outcome = await page.evaluate((content) => {
        const failed = show("plain", { toolResult: { content } });
        return Promise.race([failed, new Promise((resolve) => addEventListener("unhandledrejection", resolve))]);
      }, content);
      expect(outcome).toMatchObject({ step: "resource" });
    }
    expect(unnamed.message).toContain("either upstream and resourceUri, or app and html");

    expect((await page.evaluate(() => show("sdk", { size: { minHeight: 3000 } }))).message).toContain(
      "no minimum above",
    );

    const mute = await page.evaluate(async () => {
      // Only the last step may time out, however slow the machine is.
      const { setTimeout } = window;
      window.setTimeout = (run, ms) => setTimeout(run, view.status.step === "initialize" ? 100 : ms);
      window.view = { status: {} };
      return show("mute");
    });
    expect(mute).toMatchObject({ step: "initialize", code: "timeout" });
  });
});

test("the CSP is the content item's, else the list entry's, else the strict default", async () => {
  const origin = (name) => `http://${name}.localhost:${host.pages.port}`;
  const declaring = (name) => name && { _meta: { ui: { csp: { connectDomains: [origin(name)] } } } };
  const tenant = await host.tenantWith({ app: { csp: { connectDomains: [origin("a"), origin("b")] } } });
  const page = await host.open({ tenant });
  for (const [label, onContent, onEntry, reachable] of [
    ["content", "a", undefined, ["a"]],
    ["entry", undefined, "b", ["b"]],
    ["both", "a", "b", ["a"]],
    ["neither", undefined, undefined, []],
  ]) {
    host.resources.raw = { text: rawHtml(), ...declaring(onContent) };
    host.mock.on["resources/list"] = ({ params }) =>
      params?.cursor
        ? { resources: [{ uri: "ui://mock/raw", name: "raw", ...declaring(onEntry) }] }
        : { resources: [{ uri: "ui://mock/other", name: "other", ...declaring("a") }], nextCursor: "2" };
    host.mock.seen.length = 0;
    expect(await page.evaluate(() => show("raw")), label).toBe("ready");
    expect(host.mock.calls("resources/list"), label).toHaveLength(onContent ? 0 : 2);
    const app = await appFrame(page);
    const path = (name) => `/silent?${label}-${name}`;
    for (const name of ["a", "b"]) {
      await app.evaluate((url) => fetch(url, { mode: "no-cors" }).then(String, String), origin(name) + path(name));
    }
    expect(
      ["a", "b"].filter((name) => host.pages.requests.includes(path(name))),
      label,
    ).toEqual(reachable);
    await until(async () =>
      expect(await page.evaluate(() => events), label).toContainEqual([
        "diagnostic",
        expect.objectContaining({ kind: "csp" }),
      ]),
    );
    await page.evaluate(() => view.dispose().then(() => events.splice(0)));
  }
});

test("the frame is delegated only the permissions that are both declared and granted", async () => {
  const tenant = await host.tenantWith({ app: { permissions: ["camera", "geolocation"] } });
  host.resources.raw = { text: rawHtml(), _meta: { ui: { permissions: { camera: {}, microphone: {} } } } };
  const page = await host.open({ tenant });
  await page.evaluate(() => show("raw"));
  expect(await page.locator("iframe").getAttribute("allow")).toBe("camera");
  const app = await appFrame(page);
  const features = ["camera", "microphone", "geolocation"];
  expect(
    await app.evaluate((names) => names.filter((name) => document.featurePolicy.allowsFeature(name)), features),
  ).toEqual(["camera"]);
});

test("a blob is read as UTF-8, beside a null text and under a name that needs encoding", async () => {
  host.resources.世界 = { text: null, blob: Buffer.from(rawHtml("<title>Grüße, 世界</title>")).toString("base64") };
  const page = await host.open();
  expect(await page.evaluate(() => show("世界"))).toBe("ready");
  expect(await (await appFrame(page)).title()).toBe("Grüße, 世界");
});

test("prepare loads the frames while the resource is being read, and runs nothing until mount", async () => {
  const read = Promise.withResolvers();
  host.resources.raw = () => read.promise;
  const page = await host.open();
  await page.evaluate(() => {
    window.prepared = sallyport.prepare(container, source("raw"));
  });
  const loader = await until(() => page.frames().find((frame) => frame.url().includes("//v--")) ?? expect.fail());
  read.resolve({ text: rawHtml() });
  await until(() => expect(host.mock.calls("resources/read")[0].closed).toBe(true));
  expect(await page.locator("main").boundingBox()).toMatchObject({ height: 0 });
  for (const frame of appFrames(page)) expect(await frame.evaluate(() => "received" in window)).toBe(false);

  await page.evaluate((toolResult) => prepared.mount({ toolResult }).ready, result);
  expect((await appFrame(page)).parentFrame()).toBe(loader);
  expect(host.mock.calls("resources/read")).toHaveLength(1);
});

test("of many views, those on screen load first, and ones that stall do not block the rest", async () => {
  host.resources.mute = { text: "<p>Never shakes hands" };
  const page = await host.open();
  const order = await page.evaluate(async () => {
    Object.defineProperty(navigator, "hardwareConcurrency", { value: 2 });
    const slots = [0, 1, 2, 3].map(() => container.appendChild(document.createElement("section")));
    for (const slot of slots) slot.style.height = "1000px";
    slots[3].scrollIntoView();
    const order = [];
    const views = slots.map((slot, n) =>
      sallyport.mount(slot, {
        ...source(n < 2 ? "raw" : "mute"),
        onStatus: ({ step }) => step === "sandbox" && order.push(n),
      }),
    );
    await Promise.all([views[0].ready, views[1].ready]);
    return order;
  });
  expect(order.slice(0, 2).sort()).toEqual([2, 3]);
});

test("prepared views that mount together take turns too", async () => {
  host.resources.mute = { text: "<p>Never shakes hands" };
  const page = await host.open();
  const started = await page.evaluate(async () => {
    Object.defineProperty(navigator, "hardwareConcurrency", { value: 2 });
    const slots = [0, 1, 2, 3].map(() => container.appendChild(document.createElement("section")));
    for (const slot of slots) slot.style.height = "1000px";
    const prepared = slots.map((slot) => sallyport.prepare(slot, source("mute")));
    const pause = () => new Promise((resolve) => setTimeout(resolve, 50));
    await new Promise((resolve) => {
      let ready = 0;
      addEventListener("message", ({ data }) => data.method.endsWith("proxy-ready") && ++ready === 4 && resolve());
    });
    while (prepared.some(({ status }) => status.step !== "sandbox")) await pause();
    slots[3].scrollIntoView();
    const views = prepared.map((view) => view.mount());
    await pause();
    return views.map(({ status }) => status.step === "initialize");
  });
  expect(started).toEqual([false, false, true, true]);
});

test("a proxy that knows only the specification gets the HTML as text, with its CSP", async () => {
  const csp = { connectDomains: ["https://api.example.com"] };
  host.resources.raw = { text: "<p>", _meta: { ui: { csp } } };
  const page = await host.open();
  await page.evaluate((sandboxUrl) => {
    const open = async (...opening) => ({ ...(await backend.open(...opening)), sandboxUrl });
    sallyport.mount(container, { ...source("raw"), backend: { open } });
  }, `http://127.0.0.1:${host.pages.port}/standard`);
  await until(async () => expect(await page.frames()[1].evaluate(() => window.given)).toEqual({ html: "<p>", csp }));
});

test("disposing at any step leaves no frame, listener or timer, and a second mount makes one call", async () => {
  const page = await host.open();
  const session = await page.context().newCDPSession(page);
  const listeners = async () => {
    const { result } = await session.send("Runtime.evaluate", { expression: "window" });
    const found = await session.send("DOMDebugger.getEventListeners", { objectId: result.objectId });
    return found.listeners.filter(({ type }) => type === "message").length;
  };
  const outcomes = await page.evaluate(async () => {
    const { setTimeout, clearTimeout } = window;
    window.timers = new Set();
    window.setTimeout = (run, ms) => {
      const id = setTimeout(() => timers.delete(id) && run(), ms);
      timers.add(id);
      return id;
    };
    window.clearTimeout = (id) => clearTimeout(timers.delete(id) && id);
    const abandoned = ["open", "resource", "sandbox", "initialize"].map((step) => {
      const view = sallyport.mount(container, {
        ...source("raw"),
        onStatus: (status) => status.step === step && view.dispose(),
      });
      return view.ready.catch((error) => error.name);
    });
    void sallyport.prepare(container, source("raw")).dispose();
    return Promise.all(abandoned);
  });
  expect(outcomes).toEqual(Array(4).fill("AbortError"));
  expect(await page.evaluate(() => [container.childElementCount, timers.size])).toEqual([0, 0]);
  expect(await listeners()).toBe(0);

  await page.evaluate(async () => {
    window.views = [sallyport.mount(container, source("raw")), sallyport.mount(container, source("raw"))];
    await Promise.all(views.map((view) => view.ready));
  });
  expect([await page.locator("iframe").count(), await listeners()]).toEqual([2, 2]);
  await request(appFrames(page)[0], "tools/call", { name: "echo" });
  expect(host.mock.calls()).toHaveLength(1);

  await page.evaluate(() => Promise.all(views.map((view) => view.dispose())));
  expect(await page.evaluate(() => [document.querySelectorAll("div").length, timers.size])).toEqual([0, 0]);
  expect(await listeners()).toBe(0);
});

test("a view whose container is moved starts again with its result and latest state", async () => {
  const page = await host.open();
  await page.evaluate(
    (toolResult) => show("raw", { toolResult, onViewState() {}, onInitialized: record("initialized") }),
    result,
  );
  await request(await appFrame(page), "ui/set-view-state", { state: { tab: 2 } });
  await page.evaluate(() => document.body.append(container));
  await until(async () => expect(await page.evaluate(() => events.length)).toBe(2));
  const app = await appFrame(page);
  expect(await app.evaluate(() => handshake.hostContext.viewState)).toEqual({ tab: 2 });
  await until(async () => expect(await received(app)).toContainEqual(["tool-result", result]));
});

describe("tokens renew unseen", () => {
  const callsAfterRevocation = async (tenant, page) => {
    const app = await appFrame(page);
    expect((await tenant.api("POST", "/revocations", { body: { subject: "user-1" } })).status).toBeLessThan(300);
    const answers = await Promise.all(
      [1, 2, 3].map((n) => request(app, "tools/call", { name: "echo", arguments: { n } })),
    );
    expect(answers).toMatchObject([1, 2, 3].map((n) => textResult(`{"n":${n}}`)));
    expect(host.mock.calls()).toHaveLength(3);
    expect(appFrames(page)).toEqual([app]);
  };

  test("from a host token", async () => {
    const tenant = await host.tenantWith();
    const page = await host.open({ tenant });
    await page.evaluate(() => show("raw"));
    await callsAfterRevocation(tenant, page);
    expect(page.tokens).toHaveLength(2);
  });

  test("from a view that expired before its frame loaded, as behind a Connect button, but only once", async () => {
    const open = (more) => host.tenant.view(host.tenant.apiKey, { app: "inline", subject: "user-1", ...more });
    const [stale, fresh, page] = await Promise.all([open({ ttlSeconds: 1 }), open(), host.open()]);
    await until(() => expect(Date.now()).toBeGreaterThan(Date.parse(stale.expiresAt)));
    const mountWith = (...views) =>
      page.evaluate(
        ([views, html]) => {
          const backend = sallyport.gatewayBackend({ ...gateway, openView: async () => views.shift() });
          return show("", { backend, app: "inline", html, resourceUri: undefined });
        },
        [views, rawHtml()],
      );
    expect(await mountWith(stale, fresh)).toBe("ready");
    expect(await page.evaluate(() => events)).toEqual([]);
    expect(await mountWith(stale, stale, fresh)).toMatchObject({ message: expect.stringContaining("expired") });
  });

  test("from views that the host's backend opens", async () => {
    const tenant = await host.tenantWith();
    const targets = [];
    const page = await host.open({ tenant });
    await page.exposeFunction("openView", (target) => {
      targets.push(target);
      return tenant.view(tenant.apiKey, { ...target, subject: "user-1" });
    });
    await page.evaluate(() => show("raw", { backend: sallyport.gatewayBackend({ ...gateway, openView }) }));
    await callsAfterRevocation(tenant, page);
    expect(targets).toEqual(Array(2).fill({ upstream: "mock", resourceUri: "ui://mock/raw" }));
    expect(page.tokens).toEqual([]);
  });
});
