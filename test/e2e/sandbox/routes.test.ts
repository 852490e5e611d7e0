import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { loaderUrl } from "../../../sandbox-origin/view-origin.ts";
import { fetchHost, startGateway, type TestGateway, type TestTenant } from "../../support/gateway.ts";

const POLICY = {
  hostOrigins: ["https://chat.acme.example", "app://shell"],
  upstreams: {
    crm: {
      url: "https://hidden-upstream.example/mcp",
      auth: { type: "bearer", secret: "hidden-secret" },
      tools: { search: { when: "args.hiddenRule == 1" }, hidden_tool: { deny: true } },
      resources: ["ui://*", "hidden://*"],
    },
  },
  apps: {
    wide: { upstream: "crm", ui: ["ui://crm/*"], tools: ["search"] },
    narrow: { upstream: "crm", ui: ["ui://crm/admin/*"] },
    online: { csp: { connectDomains: ["https://*.api.example", "wss://live.example"] } },
    "hidden-app": { functions: ["hiddenFunction"] },
  },
};

let gateway: TestGateway;
let tenant: TestTenant;
const originOf = ({ id }) => `http://${id}.sandbox.localhost:${gateway.port}`;

beforeAll(async () => {
  gateway = await startGateway();
  tenant = await gateway.createTenant();
  await tenant.publish(POLICY);
});
afterAll(() => gateway?.stop());

async function get(url, init?) {
  const response = await fetchHost(new URL(url, originOf(tenant)), init);
  const text = await response.text();
  const directives = response.headers.get("content-security-policy").split("; ");
  return {
    status: response.status,
    headers: response.headers,
    text,
    csp: Object.fromEntries(directives.map((directive) => directive.split(/ (.*)/))),
    config: () => JSON.parse(/application\/json">(.*?)<\/script>/.exec(text)[1]),
  };
}

async function loaderOf(app, csp = {}, owner = tenant) {
  const { entry } = (await get(`${originOf(owner)}/${app}/sandbox.html`)).config();
  return loaderUrl(entry, "scope", csp);
}

function expectLocked({ status, csp, headers }, expectedStatus) {
  expect(status).toBe(expectedStatus);
  expect(csp).toMatchObject({ "default-src": "'none'", "frame-ancestors": "'none'" });
  expect(headers.get("content-security-policy")).toMatch(/; sandbox$/);
  expect(headers.get("content-type")).toBe("text/plain; charset=utf-8");
  expect(headers.get("x-content-type-options")).toBe("nosniff");
  expect(headers.get("origin-agent-cluster")).toBe("?1");
}

test("an app's origin asks for a process of its own", async () => {
  const { status, headers } = await get(await loaderOf("wide"));
  expect([status, headers.get("origin-agent-cluster")]).toEqual([200, "?1"]);
});

test("the proxy page is framed by hostOrigins only, and holds its own entry's names and nothing else", async () => {
  const { status, csp, text } = await get("/wide/sandbox.html");
  expect(status).toBe(200);
  expect(csp["frame-ancestors"]).toBe("https://chat.acme.example app://shell");
  expect(csp["script-src"]).toMatch(/^'sha256-[^ ]+'$/);
  expect(text).toContain('"search"');
  expect(text).not.toMatch(/hidden/i);
  expect(text).not.toContain(tenant.apiKey);
});

test("a policy without hostOrigins lets nobody frame it", async () => {
  const closed = await gateway.createTenant();
  await closed.publish({ apps: { app: {} } });
  expect((await get(`${originOf(closed)}/app/sandbox.html`)).csp["frame-ancestors"]).toBe("'none'");
});

test("the longest ui pattern picks the entry", async () => {
  const appFor = async (resource) =>
    (await get(`/sandbox.html?${new URLSearchParams({ upstream: "crm", resource })}`)).config().entry.filter.app;
  expect([await appFor("ui://crm/main"), await appFor("ui://crm/admin/main")]).toEqual(["wide", "narrow"]);
});

test("the default CSP is no wider than the specification's", async () => {
  const { csp, headers } = await get(await loaderOf("wide"));
  expect(csp).toEqual({
    "default-src": "'none'",
    "script-src": "'unsafe-inline'",
    "style-src": "'unsafe-inline'",
    "img-src": "data:",
    "media-src": "data:",
    "font-src": "'none'",
    "worker-src": "'none'",
    "connect-src": "'none'",
    "frame-src": "'none'",
    "object-src": "'none'",
    "base-uri": "'self'",
    "form-action": "'none'",
    "frame-ancestors": `${originOf(tenant)} https://chat.acme.example app://shell`,
    sandbox: "allow-scripts allow-same-origin allow-forms",
  });
  expect(headers.get("connection-allowlist")).toBe("();webrtc=block;redirects=allow");
});

test("declared domains reach both headers", async () => {
  const { csp, headers } = await get(await loaderOf("online", POLICY.apps.online.csp));
  expect(csp["connect-src"]).toBe("https://*.api.example wss://live.example");
  expect(headers.get("connection-allowlist")).toMatch('("https://*.api.example" "https://live.example")');
});

test("a loader's origin is served under no other CSP, scope, app or tenant", async () => {
  const twin = await gateway.createTenant();
  await twin.publish(POLICY);
  const changes = { csp: JSON.stringify(POLICY.apps.online.csp), scope: "other", app: "wide", tenant: twin.id };
  for (const [name, value] of Object.entries(changes)) {
    const url = await loaderOf("online");
    url.searchParams.set(name, value);
    expectLocked(await get(url), 409);
  }
});

test.each([{ grants: ["eval"] }, { permissions: ["camera"] }])("adding %o retires an app's origin", async (change) => {
  const owner = await gateway.createTenant();
  await owner.publish({ apps: { app: {} } });
  const url = await loaderOf("app", {}, owner);
  expect((await get(url)).status).toBe(200);
  await owner.publish({ apps: { app: change } });
  expectLocked(await get(url), 409);
});

test("a tenant that takes a deleted one's name gets none of its origins", async () => {
  const first = await gateway.createTenant();
  await first.publish(POLICY);
  const url = await loaderOf("wide", {}, first);
  await first.api("DELETE", "", { token: gateway.operatorToken });
  expectLocked(await get(url), 404);
  await (await gateway.createTenant(first.id)).publish(POLICY);
  expectLocked(await get(url), 409);
});

test("every other response is locked down, and none is the gateway's", async () => {
  const loader = await loaderOf("wide");
  const apex = `http://sandbox.localhost:${gateway.port}`;
  const missing = [
    "/",
    "/healthz",
    "/v1/openapi.json",
    `/mcp/${tenant.id}/crm`,
    "/nope/sandbox.html",
    "/constructor/sandbox.html",
    "/%zz/sandbox.html",
    "/sandbox.html?upstream=crm&resource=ui://other",
    loader.pathname + loader.search,
    `${loader.origin}/wide/sandbox.html`,
    `${loader.origin}/view.html`,
    `${apex}/wide/sandbox.html`,
    `${originOf({ id: "nobody" })}/wide/sandbox.html`,
    `${originOf({ id: `a.${tenant.id}` })}/wide/sandbox.html`,
  ];
  for (const url of missing) expectLocked(await get(url), 404);
  expectLocked(await get("/sandbox.html"), 400);
  expectLocked(await get("/wide/sandbox.html", { method: "POST" }), 405);
  expectLocked(await get(`${loader.origin}/missing`, { headers: { "sec-fetch-dest": "iframe" } }), 404);
  expect((await gateway.api("GET", "/wide/sandbox.html")).status).toBe(404);
});

test("a signed URL holds for its own tenant and app only, and unchanged", async () => {
  const token = await tenant.token({ actor: "host" });
  const { sandboxUrl } = await tenant.view(token, { upstream: "crm", resourceUri: "ui://crm/main" });
  expect((await get(sandboxUrl)).config().relayed).toBe(true);
  expect((await get("/wide/sandbox.html?relayed=true")).config().relayed).toBe(false);

  const twin = await gateway.createTenant();
  await twin.publish(POLICY);
  const forgeries = [
    sandboxUrl.replace("/wide/", "/narrow/"),
    sandboxUrl.replace(tenant.id, twin.id),
    sandboxUrl.slice(0, -4),
    "/wide/sandbox.html?view=",
    "/wide/sandbox.html?view=%00!",
  ];
  for (const url of forgeries) expectLocked(await get(url), 403);
});

test("inline HTML gets no lasting origin, even with ?key= added to its signed URL", async () => {
  const { sandboxUrl } = await tenant.view(await tenant.token({ actor: "host" }), { app: "online" });
  expect((await get(`${sandboxUrl}&key=k`)).config().scope).toBeUndefined();
});

test("a signed URL and a policy both run out, and the page says which", async () => {
  const brief = await gateway.createTenant();
  await brief.publish({ ...POLICY, exp: Math.ceil(Date.now() / 1000) + 3 });
  const { sandboxUrl } = await tenant.view(await tenant.token({ actor: "host", ttlSeconds: 3 }), { app: "online" });
  const says = (url, text) =>
    vi.waitFor(async () => expect((await get(url)).text).toContain(text), { timeout: 20_000, interval: 200 });
  await Promise.all([says(sandboxUrl, "(view_expired)"), says(`${originOf(brief)}/wide/sandbox.html`, "(no_policy)")]);
});

test("the proxy and the loader together are under 10 KB gzipped", async () => {
  const pages = [await get("/wide/sandbox.html"), await get(await loaderOf("wide"))];
  expect(pages.map(({ status }) => status)).toEqual([200, 200]);
  expect(pages.reduce((sum, { text }) => sum + gzipSync(text).length, 0)).toBeLessThan(10_000);
});
