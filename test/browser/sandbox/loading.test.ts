import { describe, expect, test } from "vitest";
import { launchProfile } from "../../support/browser.ts";
import { at, hello, pinOf, READY, show, stage, tenant } from "./fixture.ts";
import { appHtml, mount } from "./stage.ts";

const whereAmI = appHtml(() => location.origin);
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

  test("a Blob runs, under the same pins and limit as text", async () => {
    const sendBlob = async (app, html, padding = 0) => {
      const view = await show(tenant.url(app));
      await view.loaded();
      await view.page.evaluate(
        (parts) => {
          const params = { html: new Blob([parts.html, " ".repeat(parts.padding)]) };
          views[0].send({ jsonrpc: "2.0", method: "ui/notifications/sandbox-resource-ready", params });
        },
        { html, padding },
      );
      return view;
    };
    const pinned = appHtml(() => "héllo");
    const view = await sendBlob("pinned", pinned);
    expect(await view.said()).toBe("héllo");
    expect((await view.heard())[0]).toMatchObject({ method: READY, params: { acceptsBlob: true } });

    const marked = `\ufeff${pinned}`;
    expect(await (await sendBlob("pinned", marked)).diagnostic("pin_mismatch")).toMatchObject({ pin: pinOf(marked) });
    await (await sendBlob("plain", hello, 16 * 2 ** 20)).diagnostic("html_too_large");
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
