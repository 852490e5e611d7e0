import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { generatePolicyKey } from "../../../src/policy/signing.ts";
import { startGateway, type TestGateway, type TestTenant } from "../../support/gateway.ts";
import { accepts, expectProblem, HOST_ORIGIN, tenantWithPolicy, VIEW } from "./fixture.ts";

let gateway: TestGateway;
let tenant: TestTenant;
beforeAll(async () => {
  gateway = await startGateway();
  tenant = await tenantWithPolicy(gateway);
});
afterAll(() => gateway.stop());

const operate = (method, path, body?) =>
  gateway.api(method, `/v1/tenants${path}`, { token: gateway.operatorToken, body });
const open = (token, body) => tenant.api("POST", "/views", { token, body });

describe("tenants", () => {
  test("of concurrent creations of one id, one wins", async () => {
    const body = { id: "contested", policyKeys: [(await generatePolicyKey()).publicJwk] };
    const answers = await Promise.all(Array.from({ length: 6 }, () => operate("POST", "", body)));
    expect(answers.map((answer) => answer.status).toSorted()).toEqual([201, 409, 409, 409, 409, 409]);
    const token = answers.find((answer) => answer.status === 201).body.apiKey;
    expect((await gateway.api("GET", "/v1/tenants/contested/keys", { token })).status).toBe(200);
  });

  test.each(["", "Acme", "v--a", "-a", "a.b", "a".repeat(41)])("the id %j is refused", async (id) => {
    expectProblem(await operate("POST", "", { id, policyKeys: [tenant.publicJwk] }), 400, "invalid_request");
  });

  test("the operator lists them in pages, with their settings", async () => {
    for (const id of ["zz-1", "zz-2", "zz-3"]) await tenantWithPolicy(gateway, id);
    await operate("PATCH", "/zz-1", { requestCap: 600 });
    await operate("PATCH", "/zz-1", { suspended: true });
    await operate("PATCH", "/zz-2", { requestCap: 5 });
    await operate("PATCH", "/zz-2", { requestCap: null });
    const first = (await operate("GET", "?cursor=zz&limit=2")).body;
    expect(first.tenants).toEqual([
      { id: "zz-1", suspended: true, requestCap: 600, policyVersion: 1, createdAt: expect.any(String) },
      { id: "zz-2", suspended: false, policyVersion: 1, createdAt: expect.any(String) },
    ]);
    expect((await operate("GET", `?cursor=${first.cursor}`)).body).toEqual({
      tenants: [expect.objectContaining({ id: "zz-3" })],
    });
  });

  test("a suspended tenant is refused until it is resumed", async () => {
    const own = await tenantWithPolicy(gateway);
    const token = await own.token();
    await operate("PATCH", `/${own.id}`, { suspended: true });
    expectProblem(await own.api("GET", "/policy"), 403, "tenant_suspended");
    expectProblem(await own.api("GET", "/upstreams", { token }), 403, "tenant_suspended");
    await operate("PATCH", `/${own.id}`, { suspended: false });
    expect(await accepts(gateway, own.id, token)).toBe(true);
  });
});

describe("tokens", () => {
  test("a user sees the upstreams of the policy that the token is not narrowed from", async () => {
    const list = async (request) =>
      (await tenant.api("GET", "/upstreams", { token: await tenant.token(request) })).body;
    expect((await list({})).upstreams.map((entry) => entry.name)).toEqual(["crm", "wiki"]);
    expect(await list({ upstreams: ["wiki", "gone"] })).toEqual({
      upstreams: [{ name: "wiki", mcpUrl: tenant.mcpUrl("wiki") }],
    });
    expect(await list({ upstreams: [] })).toEqual({ upstreams: [] });
  });

  test("the largest token that can be asked for works, and so does its view", async () => {
    const token = await tenant.token({
      subject: "語".repeat(256),
      actor: "host",
      claims: { text: "x".repeat(4080) },
      upstreams: ["crm", ...Array.from({ length: 49 }, (_, n) => String(n).padEnd(64, "u"))],
    });
    const view = await tenant.view(token, { ...VIEW, session: '"'.repeat(2048) });
    expect(await accepts(gateway, tenant.id, view.token)).toBe(true);
  });

  test.each([
    { actor: "app" },
    { subject: "" },
    { subject: "a\nb" },
    { ttlSeconds: 86_401 },
    { issuer: "x" },
    { upstreams: ["é"] },
  ])("%j is refused", async (request) => {
    expectProblem(await tenant.api("POST", "/tokens", { body: { subject: "a", ...request } }), 400, "invalid_request");
  });

  test("revoking a user ends that user's tokens and views at once, and no others", async () => {
    const host = await tenant.token({ subject: "leaver", actor: "host" });
    const revoked = [
      host,
      (await tenant.view(host, VIEW)).token,
      (await tenant.view(tenant.apiKey, { ...VIEW, subject: "leaver" })).token,
    ];
    const other = await tenant.token({ subject: "stayer" });
    const accepted = (tokens) => Promise.all(tokens.map((token) => accepts(gateway, tenant.id, token)));
    await tenant.api("POST", "/revocations", { body: { subject: "leaver", issuer: "https://id.example" } });
    expect(await accepted(revoked)).toEqual([true, true, true]);

    await tenant.api("POST", "/revocations", { body: { subject: "leaver" } });
    const later = await tenant.token({ subject: "leaver" });
    expect(await accepted([...revoked, other, later])).toEqual([false, false, false, true, true]);
    await operate("PATCH", `/${tenant.id}`, { requestCap: null });
    expect(await accepted([host, later]), "after another change").toEqual([false, true]);
  });

  test("revocations, which every isolate holds, are bounded by the length of their names too", async () => {
    const own = await gateway.createTenant();
    // As JSON, each name has 12,804 characters, so 163 fit.
    const issuer = "\u0001".repeat(2048);
    const revoke = (n) => own.api("POST", "/revocations", { body: { subject: `${n}`.padEnd(256, '"'), issuer } });
    const answers = await Promise.all(Array.from({ length: 165 }, (_, n) => revoke(100 + n)));
    expect(answers.filter(({ status }) => status === 204)).toHaveLength(163);
    expect((await revoke(700)).body).toMatchObject({ code: "limit_reached", detail: expect.stringContaining("2 MiB") });
    expect((await revoke(100 + answers.findIndex(({ status }) => status === 204))).status).toBe(204);
  });
});

describe("views", () => {
  let host: string;
  beforeAll(async () => {
    host = await tenant.token({ actor: "host", ttlSeconds: 600 });
  });

  test("the longest ui pattern names the app", async () => {
    expect(await tenant.view(host, VIEW)).toMatchObject({ app: "dashboard", mcpUrl: tenant.mcpUrl("crm") });
    const view = await tenant.view(host, { ...VIEW, resourceUri: "ui://crm/reports/q1" });
    expect(view.sandboxUrl).toContain(`//${tenant.id}.sandbox.localhost:${gateway.port}/reports/sandbox.html?`);
  });

  test("inline HTML opens only an entry without ui", async () => {
    const view = await tenant.view(host, { app: "pong" });
    expect(view.app).toBe("pong");
    expect(view).not.toHaveProperty("mcpUrl");
    for (const app of ["dashboard", "missing", "constructor", ""]) {
      expectProblem(await open(host, { app }), 403, "app_not_allowed");
    }
  });

  test("a view never exceeds the token that opened it", async () => {
    const { body: opener } = await tenant.api("POST", "/tokens", {
      body: { subject: "a", actor: "host", ttlSeconds: 60 },
    });
    expect((await tenant.view(opener.token, { ...VIEW, ttlSeconds: 3600 })).expiresAt).toBe(opener.expiresAt);
    const narrowed = await tenant.token({ actor: "host", upstreams: ["wiki"] });
    expectProblem(await open(narrowed, VIEW), 403, "upstream_not_allowed");
    expectProblem(await open(host, { ...VIEW, subject: "someone-else" }), 400, "invalid_request");
    expectProblem(await open(host, { ...VIEW, claims: { role: "admin" } }), 400, "invalid_request");
  });

  test("null stands for an optional field that is left out, and for nothing else", async () => {
    const nulls = (...names) => Object.fromEntries(names.map((name) => [name, null]));
    const post = async (path, body) => (await tenant.api("POST", path, { body })).status;
    const token = await tenant.token({ actor: "host", ...nulls("claims", "ttlSeconds") });
    const view = { ...VIEW, ...nulls("app", "session", "key", "subject", "claims", "ttlSeconds") };
    expect((await open(token, view)).body.app).toBe("dashboard");
    expect(await post("/tokens", { subject: "a", actor: null })).toBe(200);
    expect(await post("/tokens", { subject: "a", upstreams: null })).toBe(400);
    expect(await post("/revocations", { subject: "a", issuer: null })).toBe(204);
    const call = { subject: "a", upstream: "crm", tool: "t", definition: {} };
    const explained = await tenant.api("POST", "/explain", {
      body: { ...call, ...nulls("arguments", "policy", "app") },
    });
    expect(explained.body.decision).toBe("allow");
    const policyKeys = [{ ...tenant.publicJwk, ...nulls("y", "kid", "d") }];
    expect((await operate("POST", "", { id: "with-nulls", policyKeys })).status).toBe(201);
    expect((await operate("PATCH", "/with-nulls", { suspended: null })).body.suspended).toBe(false);

    expect(await post("/tokens", { subject: null })).toBe(400);
    expect(await post("/tokens", { subject: "a", upstream: null })).toBe(400);
  });

  test("a resource that no entry governs, and an incomplete request, are refused", async () => {
    expectProblem(await open(host, { ...VIEW, resourceUri: "ui://other/main.html" }), 403, "app_not_allowed");
    expectProblem(await open(host, { ...VIEW, upstream: "wiki" }), 403, "app_not_allowed");
    for (const body of [{}, { upstream: "crm" }, { ...VIEW, app: "pong" }]) {
      expectProblem(await open(host, body), 400, "invalid_request");
    }
    expectProblem(await open(tenant.apiKey, VIEW), 400, "invalid_request");
  });

  test("only a page on a listed origin may read the answers, refusals included", async () => {
    const allowed = async (origin, method, path, options = {}) => {
      const { headers } = await tenant.api(method, path, { ...options, headers: { origin } });
      return headers.get("access-control-allow-origin");
    };
    for (const [origin, expected] of [
      [HOST_ORIGIN, HOST_ORIGIN],
      [gateway.url, gateway.url],
      ["https://other.example", null],
      ["null", null],
    ]) {
      expect(await allowed(origin, "OPTIONS", "/views", { token: undefined })).toBe(expected);
      expect(await allowed(origin, "POST", "/views", { token: host, body: VIEW })).toBe(expected);
      expect(await allowed(origin, "POST", "/views", { token: host, body: {} })).toBe(expected);
      expect(await allowed(origin, "POST", "/views", { token: "wrong", body: VIEW })).toBe(expected);
    }
    expect(await allowed(HOST_ORIGIN, "OPTIONS", "/tokens")).toBeNull();
    expect(await allowed(HOST_ORIGIN, "GET", "/policy")).toBeNull();
  });
});

describe("API keys and secrets", () => {
  const createKey = (scopes, token = tenant.apiKey) =>
    tenant.api("POST", "/keys", { token, body: { name: "ci", scopes } });

  test("a key grants no scope that it lacks", async () => {
    const { apiKey } = (await createKey(["keys", "audit"])).body;
    expectProblem(await createKey(["tokens"], apiKey), 403, "forbidden");
    expect((await createKey(["audit"], apiKey)).status).toBe(201);
  });

  test("a revoked key leaves the list, and takes its tokens and their views along", async () => {
    const { apiKey, ...key } = (await createKey(["tokens"])).body;
    const { token } = (await tenant.api("POST", "/tokens", { token: apiKey, body: { subject: "a", actor: "host" } }))
      .body;
    const view = await tenant.view(token, VIEW);
    expect((await tenant.api("GET", "/keys")).body.keys).toContainEqual(key);

    expect((await tenant.api("DELETE", `/keys/${key.id}`)).status).toBe(204);
    expect((await tenant.api("GET", "/keys")).body.keys).not.toContainEqual(key);
    for (const gone of [apiKey, token, view.token]) expect(await accepts(gateway, tenant.id, gone)).toBe(false);
    expectProblem(await tenant.api("DELETE", `/keys/${key.id}`), 404, "not_found");
  });

  test("concurrent creations stop at the limit of keys", async () => {
    const own = await gateway.createTenant();
    const create = () => own.api("POST", "/keys", { body: { name: "one of many", scopes: ["audit"] } });
    const answers = await Promise.all(Array.from({ length: 102 }, create));
    expect(answers.filter((answer) => answer.body.code === "limit_reached")).toHaveLength(3);
  });

  test("a secret is listed by name and never shown", async () => {
    expect((await tenant.api("PUT", "/secrets/crm-token", { body: { value: "marker value" } })).status).toBe(204);
    expect((await tenant.api("GET", "/secrets")).body).toEqual({
      secrets: [{ name: "crm-token", updatedAt: expect.any(String) }],
    });
    expectProblem(await tenant.api("GET", "/secrets/crm-token"), 405, "method_not_allowed");
    const broken = await tenant.api("PUT", "/secrets/crm-token", { body: { value: "marker\r\nx-injected: 1" } });
    expectProblem(broken, 400, "invalid_request");
    expect(JSON.stringify(broken.body)).not.toContain("marker");
    expect((await tenant.api("DELETE", "/secrets/crm-token")).status).toBe(204);
    expect((await tenant.api("GET", "/secrets")).body.secrets).toEqual([]);
  });

  test("every change is in the trail, with who made it", async () => {
    const own = await tenantWithPolicy(gateway);
    const [{ id: firstKey }] = (await own.api("GET", "/keys")).body.keys;
    const { id } = (await own.api("POST", "/keys", { body: { name: "ci", scopes: ["audit"] } })).body;
    await own.api("DELETE", `/keys/${id}`);
    await own.api("PUT", "/secrets/name", { body: { value: "value" } });
    await own.api("DELETE", "/secrets/name");
    await own.api("POST", "/revocations", { body: { subject: "a" } });
    await operate("PATCH", `/${own.id}`, { requestCap: 10 });
    const { events } = (await own.api("GET", "/audit")).body;
    const byKey = ["policy_published", "key_created", "key_revoked", "secret_set", "secret_deleted", "user_revoked"];
    expect(Object.fromEntries(events.map((event) => [event.kind, event.by]))).toEqual({
      tenant_created: "operator",
      tenant_changed: "operator",
      ...Object.fromEntries(byKey.map((kind) => [kind, `key:${firstKey}`])),
    });
  });
});

describe("a request whose body is held back", () => {
  /** Sends the head of a request, and gives a function that sends the body and gets the answer. */
  async function holdBack(path, token, message) {
    const body = ` ${JSON.stringify(message)}`;
    const headers = {
      authorization: `Bearer ${token}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      "content-length": body.length,
    };
    const slow = request(`http://127.0.0.1:${gateway.port}${path}`, { method: "POST", headers });
    const answered = once(slow, "response");
    await new Promise((sent) => slow.write(body[0], sent));
    await gateway.api("GET", path, { token });
    return async () => {
      slow.end(body.slice(1));
      const [response] = await answered;
      return { status: response.statusCode, body: await json(response) };
    };
  }
  const read = { jsonrpc: "2.0", id: 1, method: "resources/read", params: { uri: VIEW.resourceUri } };

  test("until its user is revoked is refused, by the API and by the relay", async () => {
    const token = await tenant.token({ subject: "slow", actor: "host" });
    const view = await holdBack(`/v1/tenants/${tenant.id}/views`, token, VIEW);
    const call = await holdBack(`/mcp/${tenant.id}/crm`, token, read);
    await tenant.api("POST", "/revocations", { body: { subject: "slow" } });
    expect([(await view()).status, (await call()).status]).toEqual([401, 401]);
  });

  test("until the policy has changed is judged by the new one", async () => {
    const own = await tenantWithPolicy(gateway);
    const call = await holdBack(`/mcp/${own.id}/crm`, await own.token({ actor: "host" }), read);
    await own.publish({});
    expect((await call()).body.error.data.reason).toBe("upstream_not_allowed");
  });
});
