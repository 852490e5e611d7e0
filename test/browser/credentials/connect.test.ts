import { afterAll, expect, test } from "vitest";
import { bundle, launchBrowser, servePages } from "../../support/browser.ts";
import { startGateway } from "../../support/gateway.ts";
import { connectLink, startProtectedUpstream } from "../../support/oauth.ts";
import { logIn, startOidcProvider } from "../../support/oidc.ts";
import { rawClient } from "../../support/raw-client.ts";

// A host page with a Connect button of its own. Its query gives it a token, and the URLs that it needs.
const PAGE = `<!doctype html><button>Connect</button><output></output>
<form method="post"><input type="hidden" name="token"><input type="submit" value="Post"></form>
<script type="module">
  import { connectUpstream } from "/connect.js";
  const { token, url, status } = Object.fromEntries(new URLSearchParams(location.search));
  const isConnected = async () => (await (await fetch(status, { headers: { authorization: "Bearer " + token } })).json()).connected;
  document.querySelector("button").onclick = async () => {
    document.querySelector("output").value = await connectUpstream({ url, token, isConnected });
  };
  document.forms[0].action = url;
  document.forms[0].token.value = token;
</script>`;

const [gateway, crmLogin, staffLogin, browser] = await Promise.all([
  startGateway(),
  startOidcProvider(),
  startOidcProvider(),
  launchBrowser(),
]);
const upstream = await startProtectedUpstream(crmLogin);
const host = await servePages({ "/": PAGE, "/connect.js": await bundle("src/host/connect.ts") });
const originOf = (name) => `http://${name}.localhost:${host.port}`;
const tenant = await gateway.createTenant("acme");
await tenant.publish({
  hostOrigins: [originOf("chat")],
  issuers: [staffLogin.entry],
  upstreams: { crm: upstream.entry({ auth: { type: "oauth" } }) },
});
afterAll(() =>
  Promise.all([
    browser.close(),
    host.close(),
    ...[gateway, crmLogin, staffLogin, upstream].map((server) => server.stop()),
  ]),
);

const newPerson = async () => (await browser.newContext()).newPage();

async function whoami(token) {
  const { result, reason } = await rawClient(tenant.mcpUrl("crm"), token, "modern").call("whoami");
  return result?.content[0].text ?? reason;
}

async function openHost(token, name = "chat") {
  const page = await newPerson();
  const query = { token, url: connectLink(tenant, "crm"), status: `${gateway.url}/v1/tenants/acme/connections/crm` };
  await page.goto(`${originOf(name)}/?${new URLSearchParams(query)}`);
  return page;
}

async function clickConnect(page) {
  const [popup] = await Promise.all([
    page.waitForEvent("popup"),
    page.getByRole("button", { name: "Connect" }).click(),
  ]);
  return popup;
}

const outcome = (page) => page.locator("output:not(:empty)").textContent();
const heading = (page, name) => page.getByRole("heading", { name }).waitFor();

test("two users connect from a host page, and each then sees only their own data", async () => {
  const [alice, bob] = await Promise.all(["alice", "bob"].map((subject) => tenant.token({ subject, actor: "host" })));
  const pages = await Promise.all([openHost(alice), openHost(bob)]);
  // Both sign-ins are under way before either ends, and they end in the other order.
  const popups = [await clickConnect(pages[0]), await clickConnect(pages[1])];
  await logIn(popups[1], crmLogin, "bob@crm");
  expect(await outcome(pages[1])).toBe("true");
  await expect.poll(() => popups[1].isClosed(), { timeout: 20_000 }).toBe(true);
  expect([await whoami(alice), await whoami(bob)]).toEqual(["authorization_required", "bob@crm"]);

  await logIn(popups[0], crmLogin, "alice@crm");
  expect(await outcome(pages[0])).toBe("true");
  expect([await whoami(alice), await whoami(bob)]).toEqual(["alice@crm", "bob@crm"]);
});

test("the sign-in page cannot reach the host page, and closing it leaves the user unconnected", async () => {
  const page = await openHost(await tenant.token({ subject: "hesitant", actor: "host" }));
  const popup = await clickConnect(page);
  await popup.waitForURL(`${crmLogin.issuer}/**`);
  expect(await popup.evaluate(() => window.opener)).toBeNull();
  await popup.close();
  expect(await outcome(page)).toBe("false");
});

test("a page outside hostOrigins cannot start its owner's connection in a visitor's browser", async () => {
  const page = await openHost(await tenant.token({ subject: "mallory" }), "stranger");
  const popup = await clickConnect(page);
  await popup.getByText(`Add ${originOf("stranger")} to hostOrigins`).waitFor();
  await page.getByRole("button", { name: "Post" }).click();
  await heading(page, "Nothing was connected");
  expect(await page.context().cookies()).toEqual([]);
});

test("someone who is sent another's authorization URL, and consents, connects nothing", async () => {
  const mallory = await tenant.token({ subject: "mallory" });
  const page = await openHost(mallory);
  const leaving = page.waitForRequest(`${crmLogin.issuer}/auth?*`);
  await page.getByRole("button", { name: "Post" }).click();

  const victim = await newPerson();
  await victim.goto((await leaving).url());
  await logIn(victim, crmLogin, "victim@crm");
  await heading(victim, "Nothing was connected");
  expect(victim.url()).not.toContain("code=");
  expect(await whoami(mallory)).toBe("authorization_required");

  await logIn(page, crmLogin, "mallory@crm");
  await heading(page, "crm is connected");
  expect(await whoami(mallory)).toBe("mallory@crm");
});

test("without a host page, the link connects whoever signs in with the tenant's provider", async () => {
  const [carol, dave] = await Promise.all(
    ["carol", "dave"].map((subject) => staffLogin.sign(subject, tenant.mcpUrl("crm"))),
  );
  const { error } = await rawClient(tenant.mcpUrl("crm"), dave, "modern").call("whoami");

  // Dave's agent got the link, and Carol opens it.
  const page = await newPerson();
  await page.goto(error.data.url);
  await page.getByRole("button", { name: "Sign in with" }).click();
  await logIn(page, staffLogin, "carol");
  await logIn(page, crmLogin, "carol@crm");
  await heading(page, "crm is connected");
  expect([await whoami(carol), await whoami(dave)]).toEqual(["carol@crm", "authorization_required"]);
  expect(await whoami(await tenant.token({ subject: "carol" }))).toBe("authorization_required");
});
