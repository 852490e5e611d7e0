import { describe, expect, test } from "vitest";
import { hello, READY, show, stage, tenant } from "./fixture.ts";
import { appHtml, PATIENCE } from "./stage.ts";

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

  test("an app that never yields stalls neither its sibling nor the proxies", async () => {
    const host = await stage.host();
    const echoing = appHtml(async () => {
      say("set");
      return (await hear((data) => data.method)).method;
    });
    const spinning = appHtml(async () => {
      await ask("ping");
      for (;;);
    });
    const sibling = await host.mount({ url: tenant.url("plain"), resource: { html: echoing } });
    await sibling.said();
    const spinner = await host.mount({ url: tenant.url("plain"), resource: { html: spinning } });
    await expect.poll(spinner.methods, PATIENCE).toContain("ping");
    await sibling.send({ method: "still there?" });
    expect(await sibling.said(1)).toBe("still there?");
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

  test("an uncaught error, here from trying WebRTC, is reported to the host and the console", async () => {
    const host = await stage.host();
    const logged = host.page.waitForEvent("console", (line) => line.text().includes("[sallyport] app_error"));
    const view = await host.mount({
      url: tenant.url("plain"),
      resource: { html: "<script>new RTCPeerConnection()</script>" },
    });
    expect(await view.diagnostic("RTCPeerConnection is not defined")).toMatchObject({ kind: "error" });
    await logged;
  });
});
