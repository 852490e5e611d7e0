import { describe, expect, it } from "vitest";
import { callTool } from "../../support/console.ts";
import { fetchHost } from "../../support/gateway.ts";
import { consoleFixture, eventually, MARKUP } from "./fixture.ts";

const world = consoleFixture();
const PAGES = ["Activity", "Approvals", "History", "Editor", "Playground"];
const rowsOf = (page) => page.getByRole("list", { name: "Events" }).getByRole("listitem");

async function caller(tenant, subject = "user-1") {
  const token = await tenant.token({ subject });
  return (name, argumentsJson) => callTool(tenant.mcpUrl("crm"), token, name, argumentsJson);
}

describe("serving", () => {
  it("serves the page and its files under a CSP that admits only those files", async () => {
    const { url, port } = world.gateway;
    const page = await fetchHost(`${url}/console`);
    const html = await page.text();
    const script = /src="([^"]+)main\.js"/.exec(html)[1];
    const csp = page.headers.get("content-security-policy").split("; ");
    expect(csp).toEqual(
      expect.arrayContaining([
        "default-src 'none'",
        `script-src ${url}${script}`,
        `style-src ${url}${script}`,
        "connect-src 'self'",
        `frame-src http://*.sandbox.localhost:${port}`,
        "frame-ancestors 'none'",
        "require-trusted-types-for 'script'",
      ]),
    );
    const worker = await fetchHost(`${url}${script}checker.js`);
    expect(worker.headers.get("content-security-policy")).toBe(csp.join("; "));
    expect(worker.headers.get("cache-control")).toContain("immutable");
    expect(await worker.text()).toContain("addEventListener");

    expect((await fetchHost(`${url}${script}missing.js`)).status).toBe(404);
    expect((await fetchHost(`${url}/console`, { method: "POST" })).status).toBe(405);
    expect((await fetchHost(`http://acme.sandbox.localhost:${port}/console`)).status).toBe(404);
    const byAddress = await fetchHost(`http://127.0.0.1:${port}/console?tenant=acme`, { redirect: "manual" });
    expect(byAddress.headers.get("location")).toBe(`${url}/console?tenant=acme`);
  });
});

describe("the page", () => {
  it("cannot turn a string into HTML", async () => {
    const { page, problems } = await world.open();
    await expect(page.evaluate((html) => document.body.insertAdjacentHTML("beforeend", html), MARKUP)).rejects.toThrow(
      "TrustedHTML",
    );
    await eventually(() => problems).toEqual([expect.stringContaining("require-trusted-types-for")]);
    problems.length = 0;
  });
});

describe("signing in", () => {
  it("refuses wrong keys, never sends a policy key typed by mistake, and forgets the key on signing out", async () => {
    const tenant = await world.gateway.createTenant();
    const { page, signIn } = await world.open();
    const sent = [];
    page.on("request", (request) => request.url().includes("/v1/") && sent.push(request));
    await signIn(tenant.id, JSON.stringify(tenant.privateJwk));
    await page.getByText("That is not an API key").waitFor();
    expect(sent).toEqual([]);
    await signIn(tenant.id, "spk_wrong");
    await page.getByText("knows no such tenant and key").waitFor();

    await signIn(` ${tenant.id.toUpperCase()} `, `${tenant.apiKey} `);
    await page.getByText("tenant created").waitFor();
    await page.reload();
    await page.getByRole("button", { name: "Sign out" }).click();
    await eventually(() =>
      page
        .getByLabel("Tenant", { exact: true })
        .inputValue()
        .catch(() => ""),
    ).toBe(tenant.id);
    expect(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage, document.cookie]))).toBe(
      '[{},{},""]',
    );
  });

  it("names the scope that each page lacks", async () => {
    const tenant = await world.tenantWith({});
    const { apiKey } = (await tenant.api("POST", "/keys", { body: { name: "narrow", scopes: ["secrets"] } })).body;
    const { page, visit } = await world.open(tenant, "", { apiKey });
    for (const [index, scope] of ["audit", "approvals", "policy", "policy", "tokens"].entries()) {
      await visit(PAGES[index]);
      await eventually(() => page.title()).toContain(PAGES[index]);
      await page.getByRole("heading", { name: `This page needs the “${scope}” scope` }).waitFor();
    }
  });

  it("lets an audit key read a policy but not publish, and says when the key is revoked", async () => {
    const tenant = await world.tenantWith({});
    const { id, apiKey } = (await tenant.api("POST", "/keys", { body: { name: "audit", scopes: ["audit"] } })).body;
    const { page, visit, write } = await world.open(tenant, "#/editor", { apiKey });
    await page.getByText("but not publish it").waitFor();
    await write("{}");
    await page.getByText("1 change").waitFor();
    expect(await page.getByRole("button", { name: "Review and sign" }).isDisabled()).toBe(true);
    await tenant.api("DELETE", `/keys/${id}`);
    await visit("Activity");
    await page.getByText("The API key is no longer valid").waitFor();
  });
});

describe("activity", () => {
  it("shows calls as they happen, counts them, filters them and says what would allow a denial", async () => {
    const tenant = await world.tenantWith({ search: {}, refund: { when: "args.amount < 10" } });
    const [first, second] = [await caller(tenant), await caller(tenant, "user-2")];
    const { page } = await world.open(tenant);
    const rows = rowsOf(page);
    await eventually(() => rows.count()).toBe(2);

    await first("search");
    await first("refund", '{"amount":50}');
    await second("export");
    await eventually(() => rows.count()).toBe(5);
    const [newest, next, oldest] = await rows.allInnerTexts();
    expect(newest).toMatch(/Denied.*tool_not_allowed Add "export": \{\} to upstreams\.crm\.tools\..*user-2/s);
    expect(next).toMatch(/rule_failed Change or remove upstreams\.crm\.tools\["refund"\]\.when/);
    expect(oldest).toMatch(/Allowed\s+search on crm/);
    await eventually(() => page.locator(".total").allInnerTexts()).toEqual(["1 allowed", "2 denied"]);

    await page.getByRole("radio", { name: "Denied" }).click();
    await eventually(() => rows.count()).toBe(2);
    await page.getByRole("searchbox", { name: "Tool" }).fill("refund");
    await eventually(() => rows.count()).toBe(1);
    await eventually(() => page.locator(".total").allInnerTexts()).toEqual(["0 allowed", "1 denied"]);
    expect(page.url()).toContain("#/activity?decision=deny&tool=refund");
    await rows.getByRole("button").click();
    await page.getByRole("heading", { name: "What would allow it" }).waitFor();
    expect(await page.getByRole("button", { name: "Draft this change" }).count()).toBe(0);

    await page.goBack();
    await eventually(() => page.getByRole("searchbox", { name: "Tool" }).inputValue()).toBe("");
    await page.getByRole("toolbar").getByRole("button").last().press("Home");
    await page.keyboard.press("Enter");
    await page.getByText("Nothing matches").waitFor();
  });

  it("survives an outage, and neither skips nor repeats an event across a burst and older pages", async () => {
    const tenant = await world.tenantWith({});
    const call = await caller(tenant);
    const { page } = await world.open(tenant, "#/activity?decision=deny");
    const names = () => rowsOf(page).locator("b").allInnerTexts();
    const newestFirst = (count) => Array.from({ length: count }, (_, index) => `t${count - 1 - index}`);
    await page.getByText("Nothing matches").waitFor();
    await page.context().setOffline(true);
    for (let index = 0; index < 120; index++) await call(`t${index}`);
    await page.getByText("The gateway cannot be reached").waitFor();
    await page.context().setOffline(false);
    await eventually(names).toEqual(newestFirst(120).slice(0, 100));

    for (let index = 120; index < 125; index++) await call(`t${index}`);
    await eventually(names).toEqual(newestFirst(125).slice(0, 100));
    await page.getByRole("button", { name: "Show older" }).click();
    await eventually(names).toEqual(newestFirst(125));
    expect(await page.getByRole("button", { name: "Show older" }).count()).toBe(0);
  });
});

describe("approvals", () => {
  it("shows the exact arguments, lets an approved call through once, and keeps cards in place", async () => {
    const tenant = await world.tenantWith({ refund: { approval: true } });
    const call = await caller(tenant);
    const [large, hidden] = ['{"order":9007199254740993}', '{"to":"a\u202eb"}'];
    await call("refund", large);
    await call("refund", hidden);
    const elsewhere = (await call("refund")).error.data.approvalId;
    const { page } = await world.open(tenant, "#/approvals");
    const cards = page.getByRole("article");
    await eventually(() => cards.locator("pre").allInnerTexts()).toEqual([
      '{\n  "order": 9007199254740993\n}',
      '{\n  "to": "a\\u{202e}b"\n}',
      "{}",
    ]);

    const secondBefore = await cards.nth(1).boundingBox();
    await tenant.api("POST", `/approvals/${elsewhere}`, { body: { approved: false } });
    await cards.nth(0).getByRole("button", { name: "Approve" }).click();
    await page.getByRole("link", { name: "Approvals 1" }).waitFor();
    await cards.nth(2).getByText("Answered elsewhere").waitFor();
    expect(await cards.nth(1).boundingBox()).toEqual(secondBefore);
    await cards.nth(1).getByRole("button", { name: "Deny" }).click();
    await cards.nth(1).getByText("Denied").waitFor();

    expect((await call("refund", large)).result).toBeDefined();
    expect((await call("refund", large)).error.data.reason).toBe("approval_required");
    expect((await call("refund", hidden)).result).toBeUndefined();
  });
});

describe("history", () => {
  it("marks what widens access and puts it first, compares any two versions, and restores one", async () => {
    const tenant = await world.tenantWith({ search: {}, refund: { approval: true } });
    const crm = (tools) => ({ upstreams: { crm: { url: world.mock.url, tools } } });
    await tenant.publish({ ...crm({ refund: {} }), version: 5 });
    await tenant.publish(crm({ refund: { limit: "1/day" } }));
    const { page } = await world.open(tenant, "#/history?version=5");
    const changes = () => page.getByRole("list", { name: "Changes" }).getByRole("listitem").allInnerTexts();
    await eventually(changes).toEqual([
      expect.stringMatching(/refund › approval\s+Widens access\s+true\s+false/),
      expect.stringMatching(/tools › search\s+\{\}$/),
    ]);

    await page.getByRole("link", { name: "Version 6" }).click();
    await eventually(changes).toEqual([expect.stringMatching(/limit\s+"1\/day"$/)]);
    await page.getByLabel("Compare with").selectOption("1");
    await page.getByText("3 changes").waitFor();

    await page.getByRole("link", { name: "Version 1" }).click();
    await page.getByRole("region", { name: "Policy" }).getByText('"approval": true').waitFor();
    await page.getByRole("button", { name: "Restore as a draft" }).click();
    await eventually(() => page.getByLabel("Findings").innerText()).toMatch(/Valid\s+3 changes\s+2 widen access/);
  });
});

describe("every page", () => {
  it("keeps other people's text as text, and fits a narrow screen in both themes", async () => {
    const name = `${MARKUP}${"W".repeat(150)}`;
    const tenant = await world.tenantWith({});
    await tenant.publish({ upstreams: { crm: { url: world.mock.url, tools: { [name]: { approval: true } } } } });
    world.mock.tools.push({
      name,
      description: MARKUP,
      inputSchema: { type: "object", properties: { [MARKUP]: { enum: [MARKUP] } } },
    });
    await (await caller(tenant, MARKUP))(name, JSON.stringify({ [MARKUP]: MARKUP }));
    const { page, visit } = await world.open(tenant, "", {
      viewport: { width: 360, height: 700 },
      colorScheme: "dark",
    });

    for (const title of PAGES) {
      await visit(title);
      await page.getByRole("heading", { name: title, level: 1 }).waitFor();
      if (title === "Activity") await rowsOf(page).first().getByRole("button").click();
      if (title === "Playground") await page.getByRole("radio", { name: "<img" }).check();
      await page.getByText("<u>hi</u>").locator("visible=true").first().waitFor();
      expect(await page.locator("main u, main img[src=x]").count(), title).toBe(0);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), title).toBe(360);
    }

    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    expect(await background()).toBe("rgb(15, 18, 24)");
    await page.getByRole("button", { name: "Light theme" }).click();
    await page.reload();
    await eventually(background).toBe("rgb(246, 247, 249)");
  });
});
