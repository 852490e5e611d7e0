import { createHash } from "node:crypto";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { launchProfile, servePages } from "../../support/browser.ts";
import { appHtml, mount, PATIENCE, startStage } from "./stage.ts";

const READY = "ui/notifications/sandbox-proxy-ready";
const hello = appHtml(() => "hello");
const whereAmI = appHtml(() => location.origin);
const pinOf = (html) => `sha256-${createHash("sha256").update(html).digest("base64")}`;

let stage;
let tenant;
let cdn;
/** One server under a name for each purpose. */
const at = (name) => `http://${name}.cdn.localhost:${cdn.port}`;

beforeAll(async () => {
  cdn = await servePages({
    "/echo": ({ headers }, response) =>
      response.writeHead(200, { "access-control-allow-origin": "*" }).end(headers.origin),
    "/away": (_request, response) =>
      response.writeHead(302, { "access-control-allow-origin": "*", location: `${at("other")}/echo?away` }).end(),
    "/lib.js": "window.libraries = (window.libraries ?? 0) + 1",
    "/frame": "<script>parent.postMessage({ framed: location.hostname }, '*')</script>",
  });
  const fakeCamera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"];
  stage = await startStage(await launchProfile({ args: fakeCamera }));
  const wide = { connectDomains: [at("*")] };
  tenant = await stage.tenant({
    upstreams: {
      crm: {
        url: "https://crm.example/mcp",
        tools: { "search_*": {}, search_payroll: { deny: true }, refund: { limit: "1/minute" }, export: {} },
        resources: ["ui://crm/*", "crm://*"],
      },
    },
    apps: {
      plain: {},
      crm: {
        upstream: "crm",
        ui: ["ui://crm/*"],
        tools: ["search_*", "refund", "unruled"],
        resources: ["crm://reports/*"],
        functions: ["showToast"],
        requests: ["ui/open-link"],
      },
      anyRequest: { requests: ["*"] },
      lists: {
        csp: {
          connectDomains: [at("connect")],
          resourceDomains: [at("resource")],
          frameDomains: [at("frame")],
          baseUriDomains: [at("base")],
        },
      },
      wide: { csp: wide },
      shared: { csp: wide, cspFromPolicy: true, sharedOrigin: true },
      blob: { grants: ["blob"] },
      wasm: { grants: ["wasm"] },
      eval: { grants: ["eval"] },
      dialogs: { grants: ["modals", "popups"] },
      camera: { permissions: ["camera"] },
      pinned: { pins: [pinOf(appHtml(() => "héllo"))] },
    },
  });
});
afterEach(() => stage.closeHosts());
afterAll(() => Promise.all([stage?.stop(), cdn?.close()]));

async function show(url, resource, options = {}) {
  const host = await stage.host();
  return { ...host, ...(await host.mount({ url, resource, ...options })) };
}

const noticeIn = (page) => page.frameLocator("iframe").last().getByRole("alert").innerText();

describe("embedding", () => {
  const unlisted = () => `http://unlisted.localhost:${stage.site.port}`;

  test("an unlisted origin gets no proxy, only a page that names the missing line", async () => {
    const host = await stage.host(unlisted());
    const view = await host.mount({ url: tenant.url("plain"), resource: { html: hello }, sendOn: ["load"] });
    expect(await noticeIn(host.page)).toContain(`Add "${unlisted()}" to hostOrigins.`);
    expect(await view.heard()).toEqual([]);
  });

  test("nor does it by hiding its referrer", async () => {
    const host = await stage.host(unlisted());
    const blocked = host.page.waitForEvent("console", (line) => line.text().includes("frame-ancestors"));
    const view = await host.mount({ url: tenant.url("plain"), attributes: { referrerpolicy: "no-referrer" } });
    await Promise.all([blocked, view.loaded()]);
    expect(await view.heard()).toEqual([]);
  });

  test("wildcards list subdomains and ports, and a listed host needs no referrer", async () => {
    const { port } = stage.site;
    const hostOrigins = ["http://localhost:*", `http://*.preview.localhost:${port}`];
    const wild = await stage.tenant({ hostOrigins, apps: { plain: {} } });
    for (const name of ["localhost", "a.b.preview.localhost"]) {
      const host = await stage.host(`http://${name}:${port}`);
      const attributes = { referrerpolicy: "no-referrer" };
      expect(await (await host.mount({ url: wild.url("plain"), resource: { html: hello }, attributes })).said()).toBe(
        "hello",
      );
    }
    const apex = await stage.host(`http://preview.localhost:${port}`);
    await apex.mount({ url: wild.url("plain") });
    expect(await noticeIn(apex.page)).toContain("may not embed");
  });

  test("a host that is itself framed works once the outer page is listed too", async () => {
    const outer = `http://portal.localhost:${stage.site.port}`;
    const framed = await stage.tenant({ hostOrigins: [stage.site.origin, outer], apps: { plain: {} } });
    const portal = await stage.host(outer);
    await (await portal.mount({ url: stage.site.origin })).loaded();
    const inner = portal.page.frames()[1];
    expect(await (await mount(inner, { url: framed.url("plain"), resource: { html: hello } })).said()).toBe("hello");

    const refused = await mount(inner, { url: tenant.url("plain"), resource: { html: hello } });
    await refused.loaded();
    expect(await refused.heard()).toEqual([]);
  });

  test("the proxy does not run top-level, whatever its URL says", async () => {
    const { page } = await stage.host(tenant.url("plain", { disable_security_self_test: "true" }));
    expect(await page.getByRole("alert").innerText()).toContain("only in a host's frame");
    expect(page.frames()).toHaveLength(1);
  });

  test("nor where it can reach its host's window", async () => {
    const lax = await launchProfile({ args: ["--disable-web-security", "--disable-site-isolation-trials"] });
    try {
      const page = await lax.newPage();
      await page.goto(stage.site.origin);
      const url = tenant.url("plain", { disable_security_self_test: "true" });
      const view = await mount(page, { url, resource: { html: hello } });
      expect(await view.diagnostic("not_isolated")).toMatchObject({ fatal: true });
      expect(await view.methods()).not.toContain(READY);
    } finally {
      await lax.close();
    }
  });

  test("a frame without allow-same-origin is told so", async () => {
    const view = await show(tenant.url("plain"), { html: hello }, { attributes: { sandbox: "allow-scripts" } });
    expect(await view.diagnostic("Add allow-same-origin")).toMatchObject({ fatal: true });
  });

  test("a suspended, then deleted tenant's frame says why to the user and to the host", async () => {
    const doomed = await stage.tenant({ apps: { plain: {} } });
    const token = stage.gateway.operatorToken;
    await doomed.api("PATCH", "", { token, body: { suspended: true } });
    const suspended = await show(doomed.url("plain"), { html: hello });
    expect(await suspended.diagnostic("tenant_suspended")).toMatchObject({ fatal: true });
    expect(await noticeIn(suspended.page)).toContain("suspended");

    await doomed.api("DELETE", "", { token });
    await (await show(doomed.url("plain"), { html: hello })).diagnostic("tenant_not_found");
  });

  test("markup in the URL stays text", async () => {
    const resource = "</script><img src=x>";
    const view = await show(`${tenant.origin}/sandbox.html?${new URLSearchParams({ upstream: "crm", resource })}`);
    expect(await noticeIn(view.page)).toContain(resource);
  });
});

describe("taking the HTML", () => {
  test("sent on the frame's load and again on ready, it runs", async () => {
    const view = await show(tenant.url("wide"), { html: hello }, { sendOn: ["load", "ready"] });
    expect(await view.said()).toBe("hello");
    expect(await view.diagnostics()).toEqual([]);
  });

  test("sent only on the frame's load, it runs", async () => {
    expect(await (await show(tenant.url("plain"), { html: hello }, { sendOn: ["load"] })).said()).toBe("hello");
  });

  test("sent again, it replaces the app, on a new origin if the CSP differs", async () => {
    const view = await show(tenant.url("wide"), { html: whereAmI });
    const first = await view.said();
    await view.sendResource({ html: whereAmI });
    expect(await view.said(1)).toBe(first);

    const html = appHtml(async (url) => (await fetch(url)).text(), `${at("api")}/echo`);
    await view.sendResource({ html, csp: { connectDomains: [at("api")] } });
    expect(await view.said(2)).toMatch(/^http:\/\/v--/);
    expect(await view.said(2)).not.toBe(first);
    expect(view.page.frames()).toHaveLength(4);
    expect((await view.methods()).filter((method) => method === READY)).toHaveLength(1);
  });

  test("the proxy and the loader cost one request each", async () => {
    const host = await stage.host();
    const requests = [];
    host.page.on("request", (request) => requests.push(new URL(request.url()).pathname));
    await (await host.mount({ url: tenant.url("wide", { csp: {} }), resource: { html: hello } })).said();
    expect(requests.filter((path) => path !== "/favicon.ico")).toEqual(["/wide/sandbox.html", "/view.html"]);
  });

  test("a host's sandbox override can narrow, but neither widen nor break the app", async () => {
    const flags = async (app, sandbox) => {
      const view = await show(tenant.url(app), { html: hello, sandbox });
      await view.said();
      return view.page.frameLocator("iframe").locator("iframe").getAttribute("sandbox");
    };
    const least = "allow-scripts allow-same-origin";
    expect(await flags("dialogs")).toBe(`${least} allow-forms allow-modals allow-popups`);
    expect(await flags("dialogs", "allow-modals")).toBe(`${least} allow-modals`);
    expect(await flags("plain", "allow-scripts allow-popups allow-top-navigation")).toBe(least);
  });

  test("pinned HTML loads; changed HTML does not, and the diagnostic has its pin", async () => {
    expect(await (await show(tenant.url("pinned"), { html: appHtml(() => "héllo") })).said()).toBe("héllo");

    const view = await show(tenant.url("pinned"), { html: hello });
    const diagnostic = await view.diagnostic("pin_mismatch");
    expect(diagnostic).toMatchObject({ fatal: true, pin: pinOf(hello) });
    expect(diagnostic.fix).toContain(`Add "${pinOf(hello)}" to apps.pinned.pins.`);
    expect(view.page.frames()).toHaveLength(2);
    expect(await view.logs()).toEqual([]);
  });

  test("missing HTML, and HTML over 16 MiB in UTF-8, are refused", async () => {
    const view = await show(tenant.url("plain"), {});
    await view.diagnostic("invalid_resource");
    await view.page.evaluate(() => {
      const params = { html: "é".repeat(8 * 2 ** 20 + 1) };
      views[0].send({ jsonrpc: "2.0", method: "ui/notifications/sandbox-resource-ready", params });
    });
    await view.diagnostic("html_too_large");
  });

  test("a loader that the policy has outdated is refused, with a reason", async () => {
    const changing = await stage.tenant({ apps: { app: { csp: { connectDomains: [at("api")] }, grants: ["eval"] } } });
    const view = await show(changing.url("app"));
    await view.loaded();
    await changing.publish({ apps: { app: {} } });
    await view.sendResource({ html: hello });
    expect(await view.diagnostic("loader_failed")).toMatchObject({ fatal: true });
    expect(await view.logs()).toEqual([]);
  });
});

describe("an app's messages", () => {
  const asking = (requests) => ({
    html: appHtml(async (requests) => {
      const answers = await Promise.all(requests.map(([method, params]) => ask(method, params)));
      return answers.map(({ result, error }) => result?.from ?? `${error.code} ${error.data.reason}`);
    }, requests),
  });
  const requestsHeard = async (view) =>
    (await view.heard()).filter(({ id }) => id !== undefined).map(({ method, params }) => [method, params]);

  test("only what the policy lists reaches the host, and each refusal names its line", async () => {
    const allowed = [
      ["tools/call", { name: "search_people", arguments: { q: "é" }, _meta: { a: 1 }, unknown: [null] }],
      ["resources/read", { uri: "crm://reports/1" }],
      ["ui/requests/function-call", { call: "showToast" }],
      ["ui/open-link", { url: "https://example.com" }],
      ["ping", {}],
    ];
    const refused = [
      ["tools/call", { name: "export" }, "tool", 'Add "export" to apps.crm.tools.'],
      ["tools/call", { name: "unruled" }, "tool", 'Add "unruled": {} to upstreams.crm.tools.'],
      ["tools/call", { name: "search_payroll" }, "tool", 'Remove the "deny"'],
      ["tools/call", { name: "refund" }, "tool", "Only the relay can enforce"],
      ["resources/read", { uri: "crm://staff/1" }, "resource", "apps.crm.resources"],
      ["ui/requests/function-call", { call: "wipe" }, "function", 'Add "wipe" to apps.crm.functions.'],
      ["ui/message", {}, "request", 'Add "ui/message" to apps.crm.requests.'],
    ];
    const view = await show(tenant.url("crm"), asking([...allowed, ...refused]));
    expect(await view.said()).toEqual([
      ...allowed.map(() => "host"),
      ...refused.map(([, , kind]) => `-32000 ${kind}_not_allowed`),
    ]);
    expect(await requestsHeard(view)).toEqual(allowed);
    expect((await view.diagnostics()).map(({ fix }) => fix)).toEqual(
      refused.map(([, , , fix]) => expect.stringContaining(fix)),
    );
  });

  test("a tool under a rule of the relay passes only under a signed URL", async () => {
    const token = await tenant.token({ actor: "host" });
    const { sandboxUrl } = await tenant.view(token, { upstream: "crm", resourceUri: "ui://crm/main" });
    const calls = ["refund", "search_payroll"].map((name) => ["tools/call", { name }]);
    expect(await (await show(sandboxUrl, asking(calls))).said()).toEqual(["host", "-32000 tool_not_allowed"]);
  });

  test("sandbox messages, malformed ones, unasked replies and those that skip the loader go nowhere", async () => {
    const html = appHtml(async () => {
      post({ method: "ui/notifications/sandbox-proxy-ready", params: {} });
      post({ method: "ui/notifications/sandbox-resource-ready", params: { html: "taken over" } });
      post({ id: 7, result: {} });
      post({ id: 8, method: "ping", result: {} });
      post({ id: {}, method: "ping" });
      post({ id: 9, method: ["tools/call"], params: { name: "wipe" } });
      parent.postMessage([{ jsonrpc: "2.0", id: 10, method: "ping" }], "*");
      parent.postMessage(null, "*");
      parent.parent.postMessage({ message: { jsonrpc: "2.0", id: 11, method: "ping" } }, "*");
      return (await ask(new String("tools/call"), { name: new String("wipe") })).error.data.reason;
    });
    const view = await show(tenant.url("anyRequest"), { html });
    expect(await view.said()).toBe("tool_not_allowed");
    expect((await view.methods()).filter((method) => !method?.endsWith("diagnostic"))).toEqual([
      READY,
      "notifications/message",
    ]);
  });

  test("the host's messages arrive whole, and the app may answer a request once", async () => {
    const html = appHtml(async () => {
      say("set");
      const { id, params } = await hear((data) => data.method);
      post({ id, result: { first: true } });
      post({ id, result: { first: false } });
      return params;
    });
    const view = await show(tenant.url("plain"), { html });
    await view.said();
    const params = { content: [], structuredContent: { a: 1 }, _meta: { b: 2 }, unknown: "kept" };
    await view.send({ method: "ui/notifications/sandbox-other" });
    await view.send({ id: 0, method: "ui/resource-teardown", params });
    expect(await view.said(1)).toEqual(params);
    expect((await view.heard()).filter(({ result }) => result)).toEqual([
      { jsonrpc: "2.0", id: 0, result: { first: true } },
    ]);
  });

  test("a sibling cannot speak as the host or as another app", async () => {
    const host = await stage.host();
    const listening = appHtml(async () => {
      say("set");
      return (await hear((data) => data.method)).method;
    });
    const victim = await host.mount({ url: tenant.url("plain"), resource: { html: listening } });
    await victim.said();
    const forging = appHtml((html) => {
      const forged = { jsonrpc: "2.0", method: "notifications/message", params: { data: "forged" } };
      const resource = { jsonrpc: "2.0", method: "ui/notifications/sandbox-resource-ready", params: { html } };
      for (const data of [forged, resource, { message: forged }, { html }]) {
        top[0].postMessage(data, "*");
        top[0][0].postMessage(data, "*");
      }
    }, hello);
    await (await host.mount({ url: tenant.url("plain"), resource: { html: forging } })).said();
    await victim.send({ method: "genuine" });
    await victim.said(1);
    expect(await victim.logs()).toEqual(["set", "genuine"]);
  });

  test("a flood is cut to the rate, and the app recovers", async () => {
    const html = appHtml(async () => {
      const started = performance.now();
      for (let i = 0; i < 5_000; i++) post({ method: "ui/notifications/size-changed", params: { height: i } });
      while ((await ask("ping")).error);
      await new Promise((resolve) => setTimeout(resolve, 100));
      return (performance.now() - started) / 1000;
    });
    const view = await show(tenant.url("plain"), { html });
    const seconds = await view.said();
    const passed = (await view.methods()).filter((method) => method.endsWith("size-changed")).length;
    expect(passed).toBeGreaterThanOrEqual(500);
    expect(passed).toBeLessThanOrEqual(500 + 200 * seconds);
    expect(await view.diagnostics()).toMatchObject([{ reason: "rate_limited" }]);
  });

  test.each([
    ["long", () => "x".repeat(8 * 2 ** 20)],
    ["deep", () => Array.from({ length: 70 }).reduce((inner) => [inner], 0)],
    [
      "small as a clone but vast as JSON",
      () => Array.from({ length: 40 }).reduce((inner) => [inner, inner], "x".repeat(99)),
    ],
  ])("a message that is %s is refused", async (_name, make) => {
    const html = appHtml(`async () => (await ask("ping", { data: (${make})() })).error.data.reason`);
    const view = await show(tenant.url("plain"), { html });
    expect(await view.said()).toBe("message_too_large");
    expect(await requestsHeard(view)).toEqual([]);
  });

  test("an uncaught error is reported to the host and the console", async () => {
    const host = await stage.host();
    const logged = host.page.waitForEvent("console", (line) => line.text().includes("[sallyport] app_error"));
    const view = await host.mount({ url: tenant.url("plain"), resource: { html: "<script>missing()</script>" } });
    expect(await view.diagnostic("missing is not defined")).toMatchObject({ kind: "error" });
    await logged;
  });
});

describe("CSP and permissions", () => {
  test.each(["query", "message"])("given by %s, each origin serves its own purpose only", async (way) => {
    const names = ["connect", "resource", "frame", "base", "forbidden"];
    const csp = {
      connectDomains: [at("connect"), at("forbidden")],
      resourceDomains: [at("resource")],
      frameDomains: [at("frame")],
      baseUriDomains: [at("base")],
    };
    const html = appHtml(
      async (origins) => {
        const add = (tag, properties) =>
          document.body.appendChild(Object.assign(document.createElement(tag), properties));
        const works = { connect: [], resource: [], frame: [], base: [] };
        addEventListener("message", ({ data }) => data.framed && works.frame.push(data.framed.split(".")[0]));
        for (const [name, origin] of origins) {
          if ((await attempt(() => fetch(`${origin}/echo`))).ok) works.connect.push(name);
          await new Promise((done) =>
            add("script", { src: `${origin}/lib.js`, onload: () => done(works.resource.push(name)), onerror: done }),
          );
          await new Promise((onload) => add("iframe", { src: `${origin}/frame`, onload }));
          const base = add("base", { href: origin });
          if (document.baseURI.startsWith(origin)) works.base.push(name);
          base.remove();
        }
        return works;
      },
      names.map((name) => [name, at(name)]),
    );
    const view = await (way === "query"
      ? show(tenant.url("lists", { csp }), { html })
      : show(tenant.url("lists"), { html, csp }));
    expect(await view.said()).toEqual({
      connect: ["connect"],
      resource: ["resource"],
      frame: ["frame"],
      base: ["base"],
    });
    const line = `Add "${at("forbidden")}" to apps.lists.csp.connectDomains.`;
    const naming = (await view.diagnostics()).filter(({ fix }) => fix.startsWith(line));
    expect(naming.map(({ reason }) => reason)).toEqual(["csp_not_allowed", "csp_violation"]);
  });

  test("what the policy allows but the app does not declare stays closed, behind a redirect too", async () => {
    const urls = [`${at("api")}/echo`, `${at("other")}/echo?direct`, `${at("api")}/away`];
    const html = appHtml((urls) => Promise.all(urls.map((url) => attempt(async () => (await fetch(url)).ok))), urls);
    const csp = { connectDomains: [at("api")] };
    const view = await show(tenant.url("wide", { csp }), { html, csp: { connectDomains: [at("*")] } });
    expect(await view.said()).toEqual([true, "TypeError", "TypeError"]);
    expect(cdn.requests.filter((path) => path.startsWith("/echo?"))).toEqual([]);
  });

  const needs = async () => ({
    eval: await attempt(() => new Function("return true")()),
    wasm: await attempt(async () => Boolean(await WebAssembly.compile(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0])))),
    blob: await new Promise((resolve) => {
      const worker = new Worker(URL.createObjectURL(new Blob(["postMessage(true)"])));
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = () => resolve("blocked");
    }),
  });
  const blocked = { eval: "EvalError", wasm: "CompileError", blob: "blocked" };

  test("without grants, eval, WebAssembly and workers are blocked, and the host learns which grant each needs", async () => {
    const view = await show(tenant.url("plain"), { html: appHtml(needs) });
    expect(await view.said()).toEqual(blocked);
    await view.diagnostic('Add "eval" to apps.plain.grants.');
    await view.diagnostic('Add "wasm" to apps.plain.grants.');
    expect((await view.diagnostic('Add "blob" to apps.plain.grants.')).message).toContain("worker-src");
  });

  test.each([
    ["blob", { blob: true }],
    ["wasm", { wasm: true }],
    ["eval", { eval: true, wasm: true }],
  ])("the grant %s opens only %o", async (grant, opened) => {
    expect(await (await show(tenant.url(grant), { html: appHtml(needs) })).said()).toEqual({ ...blocked, ...opened });
  });

  test("dialogs and popups need their grants", async () => {
    const html = appHtml(async () => {
      await new Promise((onclick) =>
        document.body.append(Object.assign(document.createElement("button"), { onclick })),
      );
      return [Boolean(window.open()), confirm("?")];
    });
    for (const [app, works] of [
      ["plain", false],
      ["dialogs", true],
    ]) {
      const host = await stage.host();
      host.page.on("dialog", (dialog) => dialog.accept());
      const view = await host.mount({ url: tenant.url(app), resource: { html } });
      await host.page.frameLocator("iframe").frameLocator("iframe").frameLocator("iframe").getByRole("button").click();
      expect(await view.said()).toEqual([works, works]);
    }
  });

  test("a camera opens only if it is both declared and granted", async () => {
    const html = appHtml(async () => (await navigator.mediaDevices.getUserMedia({ video: true })).active);
    const open = (app, permissions) =>
      show(tenant.url(app), { html, permissions }, { attributes: { allow: "camera" } });
    expect(await (await open("camera", { camera: {} })).said()).toBe(true);
    expect(await (await open("camera", undefined)).said()).toBe("NotAllowedError");
    const ungranted = await open("plain", { camera: {} });
    expect(await ungranted.said()).toBe("NotAllowedError");
    await ungranted.diagnostic('Add "camera" to apps.plain.permissions.');
  });
});

describe("origins", () => {
  const counting = appHtml(async () => {
    localStorage.visits = Number(localStorage.visits ?? 0) + 1;
    const databases = await indexedDB.databases();
    await new Promise((onsuccess) => Object.assign(indexedDB.open(`visit-${localStorage.visits}`), { onsuccess }));
    return { origin: location.origin, earlier: [localStorage.visits - 1, databases.length] };
  });
  async function visit(...urls) {
    const host = await stage.host();
    const visits = [];
    for (const url of urls) visits.push(await (await host.mount({ url, resource: { html: counting } })).said());
    return visits;
  }
  function expectAllApart(visits) {
    expect(new Set(visits.map(({ origin }) => origin)).size).toBe(visits.length);
    expect(visits.map(({ earlier }) => earlier)).toEqual(visits.map(() => [0, 0]));
  }

  test("without a key, every view has its own", async () => {
    expectAllApart(await visit(tenant.url("plain"), tenant.url("plain")));
  });

  test("with a key, storage lasts, and no other key, app, CSP or tenant shares it", async () => {
    const other = await stage.tenant({ apps: { wide: { csp: { connectDomains: [at("*")] } } } });
    const url = tenant.url("wide", { key: "k" });
    const [again, ...apart] = (
      await visit(
        url,
        tenant.url("wide", { key: "other" }),
        tenant.url("plain", { key: "k" }),
        tenant.url("wide", { key: "k", csp: { connectDomains: [at("api")] } }),
        other.url("wide", { key: "k" }),
        url,
      )
    ).reverse();
    expectAllApart(apart);
    expect(again).toEqual({ origin: apart.at(-1).origin, earlier: [1, 1] });
  });

  test("a signed view's storage is its user's, and no ?key= reaches it", async () => {
    const urlFor = async (subject) => {
      const token = await tenant.token({ actor: "host", subject });
      return (await tenant.view(token, { upstream: "crm", resourceUri: "ui://crm/main", key: "k" })).sandboxUrl;
    };
    const host = await stage.host();
    const html = appHtml(() => new URLSearchParams(location.search).get("scope"));
    const scope = await (await host.mount({ url: await urlFor("ann"), resource: { html } })).said();

    const guesses = ["k", scope].map((key) => tenant.url("crm", { key, scope }));
    const [again, ...apart] = (
      await visit(await urlFor("ann"), await urlFor("bob"), ...guesses, await urlFor("ann"))
    ).reverse();
    expectAllApart(apart);
    expect(again.earlier).toEqual([1, 1]);
  });

  test("sharedOrigin gives all users one URL, which an API can list, also across policy versions", async () => {
    const policy = { apps: { app: { csp: { connectDomains: [at("*")] }, cspFromPolicy: true, sharedOrigin: true } } };
    const sharing = await stage.tenant(policy);
    const html = appHtml(async (url) => [location.href, await (await fetch(url)).text()], `${at("api")}/echo`);
    const first = await (await show(sharing.url("app", { key: "ann" }), { html })).said();
    await sharing.publish({ apps: { ...policy.apps, another: {} } });
    const { sandboxUrl } = await sharing.view(await sharing.token({ actor: "host", subject: "bob" }), { app: "app" });
    expect(await (await show(sandboxUrl, { html })).said()).toEqual(first);
    expect(new URL(first[0]).origin).toBe(first[1]);
  });

  test("a loader takes no HTML from a host that frames it directly", async () => {
    const href = await (await show(tenant.url("shared"), { html: appHtml(() => location.href) })).said();
    const direct = await show(href);
    await direct.loaded();
    const loader = direct.page.frames()[1];
    await loader.evaluate(() => addEventListener("message", () => Object.assign(window, { reached: true })));
    await direct.send({ html: "<p>smuggled</p>" });
    await vi.waitFor(async () => expect(await loader.evaluate(() => window.reached)).toBe(true), PATIENCE);
    expect(await loader.evaluate(() => frames[0].document.body.innerHTML)).toBe("");
    expect(await direct.heard()).toEqual([]);
  });
});
