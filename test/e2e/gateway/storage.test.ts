import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startGateway, type TestGateway } from "../../support/gateway.ts";
import { accepts, expectProblem, POLICY, tenantWithPolicy } from "./fixture.ts";

const newSecret = () => randomBytes(32).toString("hex");
const secrets = (current, previous?) => ({
  env: { SALLYPORT_GATEWAY_SECRET: current, SALLYPORT_GATEWAY_SECRET_PREVIOUS: previous },
});
const firstSecret = newSecret();

let gateway: TestGateway;
let upstream: Server;
beforeAll(async () => {
  gateway = await startGateway(secrets(firstSecret));
  // Its one tool answers with the Authorization header that it got.
  upstream = createServer(async (request, response) => {
    const { id, method } = JSON.parse(Buffer.concat(await request.toArray()));
    const result = {
      "server/discover": { supportedVersions: ["2026-07-28"], capabilities: { tools: {} } },
      "tools/list": { tools: [{ name: "echo", inputSchema: { type: "object" } }], ttlMs: 0, cacheScope: "private" },
      "tools/call": { content: [{ type: "text", text: request.headers.authorization }] },
    }[method];
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result: { resultType: "complete", ...result } }));
  });
  await once(upstream.listen(0, "127.0.0.1"), "listening");
});
afterAll(() => Promise.all([gateway.stop(), upstream.close()]));

const operate = (method, path) => gateway.api(method, path, { token: gateway.operatorToken });
const files = () =>
  readdirSync(gateway.dataDir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
const filesWith = (text) => files().filter((file) => readFileSync(file).includes(text));

function publishEcho(tenant, rules = {}) {
  const url = `http://127.0.0.1:${upstream.address().port}/mcp`;
  return tenant.publish({
    upstreams: { echo: { url, auth: { type: "bearer", secret: "token" }, tools: { echo: rules } } },
  });
}

async function callEcho(tenant, token, args = {}) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const { body } = await gateway.api("POST", `/mcp/${tenant.id}/echo`, {
    token,
    headers: {
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": "2026-07-28",
      "mcp-method": "tools/call",
      "mcp-name": "echo",
    },
    body: { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "echo", arguments: args, _meta } },
  });
  return body.result?.content[0].text ?? body.error.data.reason;
}

test("API keys and secrets are not in the data folder or the log", async () => {
  const tenant = await tenantWithPolicy(gateway);
  await tenant.api("PUT", "/secrets/findable-name", { body: { value: "marker-value" } });
  expect(filesWith("findable-name")).not.toEqual([]);
  for (const hidden of [tenant.apiKey, "marker-value"]) {
    expect(filesWith(hidden)).toEqual([]);
    expect(gateway.logs()).not.toContain(hidden);
  }
});

test("unknown names and bad credentials create no storage", async () => {
  const tenant = await tenantWithPolicy(gateway);
  const databases = () => files().filter((file) => file.endsWith(".sqlite"));
  const before = databases();
  const probes = Array.from({ length: 60 }, (_, n) => [
    gateway.api("GET", `/v1/tenants/unknown-${n}/policy`, { token: tenant.apiKey }),
    gateway.api("POST", `/mcp/unknown-${n}/crm`, { token: "spt_AAAA", body: {} }),
    gateway.api("GET", `/v1/tenants/${tenant.id}/upstreams`, { token: `spt_${newSecret()}` }),
    gateway.api("GET", `/v1/tenants/${tenant.id}/policy`, { token: tenant.apiKey + n }),
  ]);
  expect(new Set((await Promise.all(probes.flat())).map((answer) => answer.status))).toEqual(new Set([401]));
  expect(databases()).toEqual(before);
});

test("deleting a tenant erases its own object, its users' and its trail, and spares others", async () => {
  const [doomed, spared] = await Promise.all([gateway.createTenant(), gateway.createTenant()]);
  for (const [tenant, marker] of [
    [doomed, "doomed-marker"],
    [spared, "spared-marker"],
  ]) {
    await tenant.api("PUT", `/secrets/${marker}`, { body: { value: "value" } });
    await tenant.api("PUT", "/secrets/token", { body: { value: "value" } });
    await publishEcho(tenant, { approval: true });
    expect(await callEcho(tenant, await tenant.token({ subject: marker }), { marker })).toBe("approval_required");
  }
  await Promise.all([doomed, spared].map((tenant) => tenant.api("GET", "/audit")));
  const objectsWith = (text) => [...new Set(filesWith(text).map((file) => /\w+Object/.exec(file)[0]))].sort();
  expect(objectsWith("doomed-marker")).toEqual(["AuditObject", "TenantObject", "UserObject"]);

  expect((await operate("DELETE", `/v1/tenants/${doomed.id}`)).status).toBe(204);
  expectProblem(await operate("DELETE", `/v1/tenants/${doomed.id}`), 404, "not_found");
  expect(objectsWith("doomed-marker")).toEqual([]);
  expect(objectsWith("spared-marker")).toEqual(["AuditObject", "TenantObject", "UserObject"]);
  const reborn = await gateway.createTenant(doomed.id);
  expectProblem(await reborn.api("GET", "/policy"), 404, "not_found");
  expect((await reborn.api("GET", "/audit")).body.events).toHaveLength(1);
});

test("the relay refuses a suspended tenant's calls", async () => {
  const tenant = await gateway.createTenant();
  await tenant.api("PUT", "/secrets/token", { body: { value: "stored" } });
  await publishEcho(tenant);
  const token = await tenant.token();
  expect(await callEcho(tenant, token)).toBe("Bearer stored");
  await tenant.api("PATCH", "", { token: gateway.operatorToken, body: { suspended: true } });
  expect(await callEcho(tenant, token)).toBe("tenant_suspended");
});

test("after kill -9 during writes, every acknowledged tenant and policy is there", async () => {
  const acknowledged = new Map();
  let published = 0;
  const write = async () => {
    for (;;) {
      const tenant = await gateway.createTenant();
      acknowledged.set(tenant, 0);
      for (let n = 0; n < 3; n++, published++) acknowledged.set(tenant, await tenant.publish(POLICY));
    }
  };
  const writers = Promise.allSettled([write(), write(), write(), write()]);
  await expect.poll(() => published, { timeout: 30_000, interval: 5 }).toBeGreaterThan(20);
  await gateway.kill();
  await writers;
  await gateway.restart();
  for (const [tenant, version] of acknowledged) {
    const { status, body } = await tenant.api("GET", "/policy/versions");
    expect(status).toBe(200);
    expect(body.versions[0]?.version ?? 0).toBeGreaterThanOrEqual(version);
  }
});

test("the gateway secret rotates without losing stored secrets", async () => {
  const tenant = await gateway.createTenant();
  await tenant.api("PUT", "/secrets/token", { body: { value: "stored" } });
  await publishEcho(tenant);
  const oldToken = await tenant.token();
  const second = newSecret();

  await gateway.restart(secrets(second, firstSecret));
  expect(await callEcho(tenant, oldToken)).toBe("Bearer stored");
  for (let cursor = ""; cursor !== undefined; ) {
    const { body } = await operate("POST", `/v1/reseal?limit=5${cursor && `&cursor=${cursor}`}`);
    expect(body.unreadable).toEqual([]);
    cursor = body.cursor;
  }

  await gateway.restart(secrets(second));
  expect(await accepts(gateway, tenant.id, oldToken)).toBe(false);
  expect(await callEcho(tenant, await tenant.token())).toBe("Bearer stored");
});

test("a lost gateway secret costs stored secrets only, and only once the operator gives them up", async () => {
  const tenant = await gateway.createTenant();
  const store = () => tenant.api("PUT", "/secrets/token", { body: { value: "stored" } });
  await store();
  await publishEcho(tenant);
  await gateway.restart(secrets(newSecret()));

  expect(await callEcho(tenant, await tenant.token())).toBe("secret_missing");
  expectProblem(await store(), 503, "misconfigured");
  expect((await operate("POST", "/v1/reseal")).body.unreadable).toContain(tenant.id);
  expect((await operate("POST", `/v1/tenants/${tenant.id}/data-key`)).status).toBe(204);
  expect((await tenant.api("GET", "/secrets")).body.secrets).toEqual([]);
  await store();
  expect(await callEcho(tenant, await tenant.token())).toBe("Bearer stored");
  expectProblem(await operate("POST", `/v1/tenants/${tenant.id}/data-key`), 409, "conflict");
});

test("a stored policy is checked again when it is loaded, under the present settings", async () => {
  const tenant = await tenantWithPolicy(gateway);
  await gateway.restart({ allowPrivateUpstreams: false });
  expectProblem(await tenant.api("POST", "/views", { body: { app: "pong", subject: "a" } }), 403, "no_policy");
  expect(gateway.logs()).toContain("stored_policy_refused");
});

test("a weak secret stops the service with a message", async () => {
  await expect(startGateway(secrets("weak"))).rejects.toThrow(/GATEWAY_SECRET/);
});
