import { describe, expect, test, vi } from "vitest";
import { at, cdn, show, stage, tenant } from "./fixture.ts";
import { appHtml, PATIENCE } from "./stage.ts";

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
