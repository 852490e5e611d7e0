import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { generatePolicyKey } from "../../../src/policy/signing.ts";
import { callTool } from "../../support/console.ts";
import { startProtectedUpstream } from "../../support/oauth.ts";
import { startOfficialServer } from "../../support/official.ts";
import { logIn, startOidcProvider } from "../../support/oidc.ts";
import { startMock, textResult, tool } from "../../support/upstreams.ts";
import { consoleFixture, eventually, MARKUP } from "./fixture.ts";

const world = consoleFixture();
const button = (page, name) => page.getByRole("button", { name, exact: true });
const findings = (page) => eventually(() => page.getByLabel("Findings").innerText());
const published = async (tenant) => (await tenant.api("GET", "/policy")).body.policy;

async function sign({ page, chooseFile }, tenant) {
  await button(page, "Review and sign").click();
  await chooseFile("Choose key file", JSON.stringify(tenant.privateJwk));
  await button(page, "Sign and publish").click();
}

async function tabTo(page, target) {
  await target.waitFor();
  for (let presses = 0; presses < 40; presses++) {
    if (await target.evaluate((element) => element.matches(":focus"))) return;
    await page.keyboard.press("Tab");
  }
  throw new Error(`Tab never reached ${target}`);
}

describe("editor", () => {
  it("reports every fault with its line while typing, in JSON and in YAML, and completes fields", async () => {
    const { page, write, chooseFile } = await world.open(await world.gateway.createTenant(), "#/editor");
    await findings(page).toContain("This policy allows nothing yet");
    await write(
      '{\n// note\n"hostOrigin": [],\n"tenant": "other",\n"upstreams": {"a": {"url": "https://a.example",\n"tools": {"t": {"when": "arg.x"}}}}}',
    );
    await findings(page).toMatch(
      /3 problems.*Did you mean "hostOrigins"\?\s+Line 3.*The tenant here is.*Line 4.*Did you mean "args"\?\s+Line 6/s,
    );
    expect(await page.locator(".cm-lintRange-error").allInnerTexts()).toEqual(['"hostOrigin"', '"tenant"', '"when"']);
    expect(await button(page, "Review and sign").isDisabled()).toBe(true);

    await write('{"apps": {}, "apps": {}}');
    await findings(page).toContain("appears twice");
    await write(`{"apps": ${"[".repeat(20_000)}`);
    await findings(page).toContain("nested too deeply");
    await write("");
    await page.keyboard.type('{"hostO');
    await page.getByRole("option", { name: "hostOrigins" }).waitFor();

    await chooseFile("Open file", Buffer.from("\ufeff# café\r\napps:\r\n  pong: { grants: [wasn] }\r\n", "utf16le"));
    await findings(page).toMatch(/1 problem.*Did you mean "wasm"\?\s+Line 3/s);
    const download = page.waitForEvent("download");
    await button(page, "Download").click();
    expect(readFileSync(await (await download).path(), "utf8")).toBe("# café\napps:\n  pong: { grants: [wasn] }\n");
  });

  it.each(["EdDSA", "ES256"])("signs with an %s key that no request holds and no storage keeps", async (alg) => {
    const { gateway } = world;
    const { privateJwk, publicJwk } = await generatePolicyKey(alg);
    const id = `signs-${alg.toLowerCase()}`;
    const { apiKey } = (
      await gateway.api("POST", "/v1/tenants", { token: gateway.operatorToken, body: { id, policyKeys: [publicJwk] } })
    ).body;
    const { page, signIn, write, chooseFile } = await world.open();
    const requests = [];
    page.context().on("request", (request) => requests.push(request));
    await signIn(id, apiKey);
    await page.getByRole("link", { name: "Editor" }).click();
    await write('hostOrigins: ["https://chat.example.com"]');
    await findings(page).toContain("1 widens access");
    await button(page, "Review and sign").click();

    const stranger = (await generatePolicyKey(alg)).privateJwk;
    const refusals = [
      [JSON.stringify(publicJwk), "That is a public key"],
      [JSON.stringify(privateJwk).slice(0, -1), "That is not a key in JWK form."],
      [JSON.stringify(stranger), "not one of the policy keys"],
    ];
    for (const [content, message] of refusals) {
      await chooseFile("Choose key file", content);
      await page.getByText(message).waitFor();
      expect(await button(page, "Sign and publish").isDisabled()).toBe(true);
    }
    await chooseFile("Choose key file", JSON.stringify(privateJwk));
    await button(page, "Sign and publish").click();
    await page.getByText("Published version 1").waitFor();
    const { policy } = (await gateway.api("GET", `/v1/tenants/${id}/policy`, { token: apiKey })).body;
    expect(policy).toEqual({ tenant: id, version: 1, hostOrigins: ["https://chat.example.com"] });

    const sent = await Promise.all(
      requests.map(async (request) =>
        [request.url(), JSON.stringify(await request.allHeaders()), request.postData()].join(" "),
      ),
    );
    // A JWS hides its parts in base64, so those are searched decoded as well.
    const decoded = sent
      .flatMap((text) => text.match(/[\w-]{16,}/g) ?? [])
      .map((part) => Buffer.from(part, "base64url").toString("latin1"));
    const kept = await page.evaluate(async () =>
      JSON.stringify([sessionStorage, localStorage, document.cookie, await indexedDB.databases()]),
    );
    const everything = [...sent, ...decoded, kept, await page.content()].join("\n");
    expect(everything).toContain("chat.example.com");
    expect(decoded.join()).toContain("sallyport-policy+jwt");
    for (const { d } of [privateJwk, stranger]) {
      expect(everything).not.toContain(d);
      expect(everything).not.toContain(Buffer.from(d, "base64url").toString("latin1"));
    }
    expect(new Set(requests.map((request) => new URL(request.url()).origin))).toEqual(new Set([gateway.url]));

    await write("{}");
    await button(page, "Review and sign").click();
    expect(await button(page, "Sign and publish").isDisabled()).toBe(true);
  });

  it("does not overwrite, unseen, a version that was published meanwhile", async () => {
    const tenant = await world.gateway.createTenant();
    await tenant.publish({});
    const { page, write, chooseFile } = await world.open(tenant, "#/editor");
    await write('{"apps": {"mine": {}}}');
    await button(page, "Review and sign").click();
    await chooseFile("Choose key file", JSON.stringify(tenant.privateJwk));
    await tenant.publish({ apps: { theirs: {} } });
    await button(page, "Sign and publish").click();

    const dialog = page.getByRole("dialog", { name: "Publish version 3" });
    await dialog.getByText("Version 2 was published while you were editing").waitFor();
    await dialog.getByText("apps › theirs").waitFor();
    expect((await published(tenant)).apps).toEqual({ theirs: {} });
    await button(page, "Sign and publish").click();
    await page.getByText("Published version 3").waitFor();
  });

  it("leads from a denial to a published fix by keyboard alone, and offers no fix that is a wildcard", async () => {
    const tenant = await world.tenantWith({ search: {} });
    const token = await tenant.token();
    const call = (name) => callTool(tenant.mcpUrl("crm"), token, name);
    await call("export");
    await call("*");
    const { page } = await world.open(tenant, "", { permissions: ["clipboard-write"] });
    const press = async (target) => {
      await tabTo(page, target);
      await page.keyboard.press("Enter");
    };
    await press(page.getByRole("button", { name: "Denied * on crm" }));
    await page.getByText("What would allow it").waitFor();
    expect(await button(page, "Draft this change").count()).toBe(0);
    await press(page.getByRole("button", { name: "Denied export on crm" }));
    await press(button(page, "Draft this change"));
    await findings(page).toMatch(/1 change\s+1 widens access\s+upstreams › crm › tools › export/);

    await tabTo(page, page.getByRole("textbox", { name: "Policy" }));
    await page.keyboard.press("Shift+Tab");
    await press(button(page, "Review and sign"));
    await tabTo(page, page.getByLabel("Paste the private key"));
    await page.evaluate((key) => navigator.clipboard.writeText(key), JSON.stringify(tenant.privateJwk));
    await page.keyboard.press("ControlOrMeta+v");
    await page.getByText("Ready to sign").waitFor();
    expect(await page.getByLabel("Paste the private key").inputValue()).toBe("");
    await press(button(page, "Sign and publish"));
    await page.getByText("Published version 2").waitFor();
    expect((await call("export")).result).toBeDefined();
    expect((await call("refund")).error.data.reason).toBe("tool_not_allowed");
  });
});

describe("playground", () => {
  let clock: Awaited<ReturnType<typeof startOfficialServer>>;
  let shop: Awaited<ReturnType<typeof startMock>>;
  beforeAll(async () => {
    const properties = {
      order: { type: "string" },
      amount: { type: "number" },
      notify: { type: "boolean" },
      odd: null,
    };
    const tools = [
      tool("refund", { inputSchema: { type: "object", properties, required: 7 } }),
      tool("wipe"),
      tool("slow"),
      tool("refresh", { _meta: { ui: { visibility: ["app"], resourceUri: "https://not-ui.example" } } }),
      ...Array.from({ length: 150 }, (_, index) =>
        tool(`filler_${index}`, { description: index === 149 ? "Needle" : "" }),
      ),
    ];
    const on = {
      "tools/call": ({ params }) => (params.name === "slow" ? undefined : textResult(`${MARKUP} ${params.name}`)),
    };
    [clock, shop] = await Promise.all([startOfficialServer(), startMock({ tools, on, kind: "modern" })]);
  });
  afterAll(() => Promise.all([clock.stop(), shop.stop()]));

  it("runs the official app in the sandbox, once the policy lets the console embed it", async () => {
    const tenant = await world.gateway.createTenant();
    await tenant.publish({
      upstreams: { clock: { url: clock.url, tools: { "*": {} }, resources: ["ui://*"] } },
      apps: { clock: { upstream: "clock", ui: ["ui://*"], tools: ["get-time"] } },
    });
    const tab = await world.open(tenant, "#/playground");
    const { page } = tab;
    await page.getByRole("radio", { name: "get-time" }).check();
    await button(page, "Call").click();
    await button(page, "Draft this change").click();
    await sign(tab, tenant);
    await page.getByText("Published version 2").waitFor();
    expect((await published(tenant)).hostOrigins).toEqual([world.gateway.url]);

    await tab.visit("Playground");
    await button(page, "Call").click();
    const app = page.frameLocator("iframe").frameLocator("iframe").frameLocator("iframe");
    const time = app.locator("#server-time");
    await eventually(() => time.innerText()).toMatch(/^\d{4}-/);
    const first = await time.innerText();
    expect(await page.getByRole("region", { name: "Content" }).innerText()).toBe(first);
    expect(await time.evaluate(() => location.hostname)).toMatch(/^v--.*\.sandbox\.localhost$/);

    await app.getByRole("button", { name: "Get Server Time" }).press("Enter");
    await eventually(() => time.innerText()).not.toBe(first);
    await app.getByRole("button", { name: "Open Link" }).press("Enter");
    await eventually(() => page.getByLabel("What the app did").innerText()).toMatch(
      /Blocked.*ui\/open-link.*Answered\s+tools\/call get-time/s,
    );
    // The app does not catch its refusal.
    await eventually(() => tab.problems).toEqual(['The request "ui/open-link" is not allowed.']);
    tab.problems.length = 0;
  });

  it("connects an OAuth upstream before it lists its tools", async () => {
    const provider = await startOidcProvider();
    const crm = await startProtectedUpstream(provider);
    onTestFinished(() => Promise.all([provider.stop(), crm.stop()]));
    const tenant = await world.gateway.createTenant();
    await tenant.publish({
      hostOrigins: [world.gateway.url],
      upstreams: { crm: crm.entry({ auth: { type: "oauth" } }) },
    });
    const { page } = await world.open(tenant, "#/playground");
    const [popup] = await Promise.all([page.waitForEvent("popup"), button(page, "Connect").click()]);
    await logIn(popup, provider, "user@crm");
    await page.getByRole("radio", { name: "whoami" }).check();
    await button(page, "Call").click();
    expect(await page.getByRole("region", { name: "Content" }).innerText()).toBe("user@crm");
  });

  it("calls as the chosen user, explains a refusal, asks for approval and cancels", async () => {
    const tenant = await world.gateway.createTenant();
    const tools = { "*": {}, refund: { when: "args.amount < 10 || has(user.claims.boss)" }, wipe: { approval: true } };
    await tenant.publish({ upstreams: { shop: { url: shop.url, tools } } });
    const { page } = await world.open(tenant, "#/playground");
    const pick = (name) => page.getByRole("radio", { name, exact: true }).check();
    const result = page.getByRole("region", { name: "Content" });

    await pick("refund");
    await page.getByLabel("amount").fill("9007199254740993");
    await page.keyboard.press("Enter");
    await page.getByText("cannot be sent exactly").waitFor();
    await page.getByLabel("amount").fill("50");
    await page.keyboard.press("Enter");
    await eventually(() => page.getByLabel("Refusal").innerText()).toMatch(
      /rule_failed.*args\.amount < 10.*false.*Change or remove/s,
    );
    expect(shop.calls()).toEqual([]);

    await page.getByText("Acting as").click();
    await page.getByLabel("Claims").fill('{"boss": true}');
    await page.getByLabel("Actor").selectOption("model");
    await button(page, "Apply").click();
    await page.getByPlaceholder("Search 153 tools").waitFor();
    await page.getByLabel("order").fill("007");
    await page.getByLabel("amount").fill("50");
    await page.getByLabel("notify").selectOption("false");
    await pick("JSON");
    await page.getByLabel("Arguments as JSON").press("ControlOrMeta+Enter");
    await eventually(() => result.innerText()).toBe(`${MARKUP} refund`);
    expect(shop.calls().map(({ params }) => params.arguments)).toEqual([{ order: "007", amount: 50, notify: false }]);

    await pick("wipe");
    await button(page, "Call").click();
    await button(page, "Approve").click();
    await eventually(() => result.innerText()).toBe(`${MARKUP} wipe`);

    await pick("slow");
    await button(page, "Call").click();
    await eventually(() => shop.calls().length).toBe(3);
    await button(page, "Cancel").click();
    await eventually(() => shop.calls()[2].closed).toBe(true);
    await button(page, "Call").waitFor();

    await page.getByLabel("Search tools").fill("needle");
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "filler_149" }).waitFor();
  });
});
