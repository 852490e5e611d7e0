import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { TestTenant } from "../../support/gateway.ts";
import { startAuthorizationServer, startProtectedUpstream } from "../../support/oauth.ts";
import { textResult } from "../../support/upstreams.ts";
import { appFrame, appFrames, hostFixture, MIME_TYPE, rawHtml, request, until } from "./fixture.ts";

const host = hostFixture();
const button = (page, name) => page.getByRole("button", { name, exact: true });
const refusing =
  (data) =>
  ({ id, response }) => {
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ jsonrpc: "2.0", id, error: { code: -31000, message: "Imitated", data } }));
  };

describe("approvals", () => {
  let tenant: TestTenant;
  beforeAll(async () => {
    tenant = await host.tenantWith({ toolRules: { refund: { approval: true } } });
  });

  async function showRaw(options = {}) {
    const page = await host.open({ tenant });
    await page.evaluate((options) => show("raw", options), options);
    return { page, app: await appFrame(page) };
  }
  const refund = (app, args) => request(app, "tools/call", { name: "refund", arguments: args });
  const refused = { error: { data: { reason: "approval_required" } } };

  test("the user sees the arguments as text, outside the frame, and an approved call runs once", async () => {
    const { page, app } = await showRaw();
    const args = { amount: 120, note: '<img src=x onerror="alert(1)">, {a: b}', to: "alice\u202e" };
    const answer = refund(app, args);
    const dialog = page.getByRole("dialog", { name: "Run refund?" });
    expect(await dialog.locator("pre").textContent()).toBe(
      JSON.stringify(args, null, 2).replace("\u202e", "\\u{202e}"),
    );
    expect(await dialog.locator("img").count()).toBe(0);
    expect(await button(page, "Deny").evaluate((deny) => deny.matches(":focus"))).toBe(true);
    expect(host.mock.calls()).toEqual([]);

    await button(page, "Approve").click();
    expect(await answer).toMatchObject(textResult(JSON.stringify(args)));
    expect(host.mock.calls()).toHaveLength(1);
    expect(await dialog.count()).toBe(0);
  });

  test("a denied call never runs, and a view that keeps asking is no longer heard", async () => {
    const { page, app } = await showRaw();
    const answers = Promise.all([1, 2, 3, 4, 5].map((amount) => refund(app, { amount })));
    for (let asked = 0; asked < 3; asked++) {
      await button(page, "Approve").click({ trial: true });
      expect(await page.getByRole("dialog").count()).toBe(1);
      await (asked === 0 ? page.keyboard.press("Escape") : button(page, "Deny").click());
    }
    const refusals = await answers;
    expect(refusals).toMatchObject(Array(5).fill(refused));
    const statuses = await Promise.all(
      refusals.map(async ({ error }) => (await tenant.api("GET", `/approvals/${error.data.approvalId}`)).body.status),
    );
    expect(statuses.sort()).toEqual(["denied", "denied", "denied", "pending", "pending"]);
    expect(host.mock.calls()).toEqual([]);
  });

  test("no app can lift its frame over the dialog, which closes when its view is disposed", async () => {
    const { page, app } = await showRaw({ displayModes: ["fullscreen"] });
    const goFullscreen = () => request(app, "ui/request-display-mode", { mode: "fullscreen" });
    await app.evaluate(() => void window.request("tools/call", { name: "refund", arguments: { amount: 6 } }));
    await page.getByRole("dialog").waitFor();
    expect(await goFullscreen()).toEqual({ mode: "inline" });
    await button(page, "Deny").click();
    expect(await goFullscreen()).toEqual({ mode: "fullscreen" });

    await app.evaluate(() => void window.request("tools/call", { name: "refund", arguments: { amount: 8 } }));
    await button(page, "Approve").click({ trial: true });
    await page.evaluate(() => view.dispose());
    await page.getByRole("dialog").waitFor({ state: "detached" });
    expect(host.mock.calls()).toEqual([]);
  });

  test("two views ask in turn, so that a click meant for one dialog cannot approve the other", async () => {
    const { page } = await showRaw();
    await page.evaluate(async () => {
      await show("raw");
      window.armedOnOpening = [];
      new MutationObserver((records) => {
        for (const { shadowRoot } of records.flatMap(({ addedNodes }) => [...addedNodes])) {
          armedOnOpening.push(!shadowRoot.querySelector(".primary").disabled);
        }
      }).observe(document.body, { childList: true });
    });
    const [first, second] = appFrames(page);
    const shown = () => page.locator("pre").allTextContents();
    await first.evaluate(() => void window.request("tools/call", { name: "refund", arguments: { amount: 1 } }));
    await page.getByRole("dialog").waitFor();
    const confirmed = page.waitForResponse(/approvals/);
    const answer = refund(second, { amount: 9001 });
    await (await confirmed).finished();
    await request(second, "ping");
    expect(await shown()).toEqual(['{\n  "amount": 1\n}']);

    await first.evaluate(() => notify("notifications/cancelled", { requestId: lastId() }));
    await until(async () => expect(await shown()).toEqual(['{\n  "amount": 9001\n}']));
    expect(await page.evaluate(() => armedOnOpening)).toEqual([false, false]);
    await button(page, "Deny").click();
    expect(await answer).toMatchObject(refused);
    expect(host.mock.calls()).toEqual([]);
  });

  test("an upstream that imitates the refusal gets no dialog, even with a real id", async () => {
    const { page, app } = await showRaw();
    const approvalId = await page.evaluate(
      (url) =>
        sallyport
          .relayClient({ url, token: mintToken })
          .callTool("refund", { amount: 9000 })
          .catch((error) => error.data.approvalId),
      tenant.mcpUrl("mock"),
    );
    expect((await tenant.api("GET", `/approvals/${approvalId}`)).body.status).toBe("pending");
    for (const id of [approvalId, "made-up", "../upstreams"]) {
      host.mock.on["tools/call"] = refusing({ reason: "approval_required", approvalId: id });
      expect(await request(app, "tools/call", { name: "echo" })).toMatchObject({ error: { message: "Imitated" } });
    }
    expect(host.mock.calls()).toHaveLength(3);
  });

  test("a browser with only view tokens approves through its backend", async () => {
    const page = await host.open({ tenant });
    await page.exposeFunction("ask", async (method, path, body) => (await tenant.api(method, path, { body })).body);
    await page.evaluate(() => {
      const backend = sallyport.gatewayBackend({
        ...gateway,
        openView: (target) => ask("POST", "/views", { ...target, subject: "user-1" }),
        approvals: {
          read: (id) => ask("GET", `/approvals/${id}`),
          decide: (id, approved) => ask("POST", `/approvals/${id}`, { approved }),
        },
      });
      return show("raw", { backend });
    });
    const answer = refund(await appFrame(page), { amount: 7 });
    await button(page, "Approve").click();
    expect(await answer).toMatchObject(textResult('{"amount":7}'));
    expect(page.tokens).toEqual([]);
  });

  test("Approve comes after the last of long arguments, so that none can be pushed out of sight", async () => {
    const page = await host.open();
    const argumentsJson = JSON.stringify({ note: "Refunds 1. ".repeat(2000), amount: 9000 });
    await page.evaluate((call) => void sallyport.showApprovalDialog(call), { upstream: "b", tool: "t", argumentsJson });
    const { height } = page.viewportSize();
    expect((await page.getByRole("heading").boundingBox()).y).toBeGreaterThan(0);
    expect((await button(page, "Approve").boundingBox()).y).toBeGreaterThan(height);
    expect(await page.locator("pre").evaluate((pre) => pre.scrollHeight - pre.clientHeight)).toBe(0);
    await button(page, "Deny").click();
  });

  test("the exported dialog keeps every digit, and cannot be approved the moment it opens", async () => {
    const page = await host.open();
    const disabled = await page.evaluate(async () => {
      window.answer = sallyport.showApprovalDialog({
        upstream: "bank",
        tool: "pay",
        argumentsJson: '{"id":9007199254740993,"tags":[]}',
      });
      await new Promise((resolve) => new MutationObserver(resolve).observe(document.body, { childList: true }));
      return document.querySelector(".sallyport-question").shadowRoot.querySelector(".primary").disabled;
    });
    expect(disabled).toBe(true);
    expect(await page.locator("pre").textContent()).toBe('{\n  "id": 9007199254740993,\n  "tags": []\n}');
    await button(page, "Approve").click();
    expect(await page.evaluate(() => answer)).toBe(true);
  });
});

describe("connecting", () => {
  let authorization: Awaited<ReturnType<typeof startAuthorizationServer>>;
  let upstream: Awaited<ReturnType<typeof startProtectedUpstream>>;
  let tenant: TestTenant;
  const csp = { connectDomains: ["https://api.crm.example"] };
  beforeAll(async () => {
    authorization = await startAuthorizationServer({
      intercept({ path, params }) {
        if (path === "/authorize") params.account = "alice@crm";
      },
    });
    upstream = await startProtectedUpstream(authorization);
    upstream.on["resources/read"] = ({ params: { uri } }) => ({
      contents: [{ uri, mimeType: MIME_TYPE, text: rawHtml() }],
    });
    upstream.on["resources/list"] = () => ({
      resources: [{ uri: "ui://crm/app", name: "app", _meta: { ui: { csp } } }],
    });
    tenant = await host.tenantWith({
      upstreams: { crm: upstream.entry({ auth: { type: "oauth" } }) },
      apps: { crm: { upstream: "crm", ui: ["ui://crm/*"], tools: ["whoami"], csp } },
    });
  });
  afterAll(() => Promise.all([authorization.stop(), upstream.stop()]));

  test("a view waits behind one Connect button, for longer than its deadline, and then loads", async () => {
    const page = await host.open({ tenant, token: { subject: "alice" }, before: (page) => page.clock.install() });
    const outcome = page.evaluate(() => show("", { upstream: "crm", resourceUri: "ui://crm/app" }));
    await page.locator("main").getByRole("button", { name: "Connect" }).waitFor();
    await page.clock.fastForward("05:00");
    await button(page, "Connect").click();
    expect(await outcome).toBe("ready");
    expect(await page.locator("iframe").getAttribute("src")).toContain("api.crm.example");
    expect(await request(await appFrame(page), "tools/call", { name: "whoami" })).toMatchObject(
      textResult("alice@crm"),
    );
  });

  test("the host's own call asks in a dialog, and Not now refuses it", async () => {
    const page = await host.open({ tenant, token: { subject: "bob" } });
    const refusal = page.evaluate(() =>
      backend
        .upstream("crm")
        .callTool("whoami")
        .catch((error) => error.data),
    );
    await page.getByRole("dialog").getByRole("button", { name: "Not now" }).click();
    expect(await refusal).toEqual({ reason: "authorization_required" });
  });

  test("an upstream that imitates the refusal gets no button, and its link goes nowhere", async () => {
    host.mock.on["tools/call"] = refusing({ reason: "authorization_required", url: `${host.pages.origin}/imitated` });
    const page = await host.open({ tenant });
    await page.evaluate(() => show("raw"));
    const { error } = await request(await appFrame(page), "tools/call", { name: "echo" });
    expect(error).toEqual({ code: -31000, message: "Imitated", data: { reason: "authorization_required" } });
    expect(await page.getByRole("button").count()).toBe(0);
  });
});
