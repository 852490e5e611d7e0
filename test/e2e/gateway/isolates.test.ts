// A change is made through one isolate and watched through another, whose cache knows nothing of it.
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startIsolates } from "../../support/isolates.ts";
import { accepts, expectProblem, POLICY, tenantWithPolicy, VIEW } from "./fixture.ts";

const PROMISE_MS = 10_000;
const PATIENCE = { timeout: 30_000, interval: 250 };

/** Counts the objects' calls, and breaks the object of a tenant on request. They all live in the first isolate. */
const wrapper = `
import worker, * as real from "./worker.js";
export * from "./worker.js";
const calls = {}, faults = {};
const count = (name) => { calls[name] = (calls[name] ?? 0) + 1; };
export class DirectoryObject extends real.DirectoryObject {
  lookUp(id, version) { count(id.split("-")[0]); return super.lookUp(id, version); }
}
export class TenantObject extends real.TenantObject {
  snapshot(...known) {
    const { id } = super.snapshot();
    count("snapshot:" + id);
    if (faults[id] === "throw") throw new Error("injected");
    return faults[id] === "hang" ? scheduler.wait(60_000) : super.snapshot(...known);
  }
  async delete() {
    if (faults[super.snapshot().id] !== "crash") return super.delete();
    this.alarm = () => scheduler.wait(60_000);
    super.delete();
    await this.ctx.storage.sync();
    this.ctx.abort("injected");
  }
}
export default {
  fetch(request, env, ctx) {
    const url = new URL(request.url);
    if (url.pathname !== "/probe") return worker.fetch(request, env, ctx);
    Object.assign(faults, Object.fromEntries(url.searchParams));
    return Response.json(calls);
  },
};`;

let cluster: Awaited<ReturnType<typeof startIsolates>>;
let here: (typeof cluster.isolates)[number];
let there: typeof here;
beforeAll(async () => {
  cluster = await startIsolates({ wrapper });
  [here, there] = cluster.isolates;
});
afterAll(() => cluster.stop());

const probe = async (faults = {}) => (await here.api("GET", `/probe?${new URLSearchParams(faults)}`)).body;
const operate = (method, tenant, body?) =>
  here.api(method, `/v1/tenants/${tenant.id}`, { token: cluster.operatorToken, body });
const openView = (tenant, token, body = VIEW) => there.api("POST", `/v1/tenants/${tenant.id}/views`, { token, body });

async function revokeFirstKey(tenant) {
  await tenant.api("DELETE", `/keys/${(await tenant.api("GET", "/keys")).body.keys[0].id}`);
}

const CHANGES = {
  "a narrower policy": (tenant) => tenant.publish({ ...POLICY, apps: {}, upstreams: {} }),
  "a revoked user": (tenant) => tenant.api("POST", "/revocations", { body: { subject: "user-1" } }),
  "a revoked API key": revokeFirstKey,
  "a suspended tenant": (tenant) => operate("PATCH", tenant, { suspended: true }),
  "a deleted tenant": (tenant) => operate("DELETE", tenant),
  "a deleted tenant whose id is taken again": async (tenant) => {
    await operate("DELETE", tenant);
    await tenantWithPolicy(here, tenant.id);
  },
};

// These tests mostly wait, so they and their cases run at once.
test.concurrent("each change holds in another isolate within 10 s, busy or idle", async ({ expect }) => {
  const changes = Object.entries(CHANGES).flatMap(([name, change]) =>
    [true, false].map(async (busy) => {
      const tenant = await tenantWithPolicy(here);
      const token = await tenant.token({ actor: "host" });
      expect((await openView(tenant, token)).status).toBe(200);
      await change(tenant);
      const due = Date.now() + PROMISE_MS;
      for (; Date.now() < due; await sleep(100)) if (busy) await openView(tenant, token);
      expect((await openView(tenant, token)).status, name).toBeOneOf([401, 403]);
    }),
  );
  await Promise.all(changes);
});

test.concurrent("a failing object harms only its tenant", async ({ expect }) => {
  const bystander = await tenantWithPolicy(here);
  const failures = ["throw", "hang"].map(async (fault) => {
    const tenant = await tenantWithPolicy(here);
    const token = await tenant.token();
    expect(await accepts(there, tenant.id, token)).toBe(true);
    await probe({ [tenant.id]: fault });
    expect(await accepts(there, tenant.id, token)).toBe(true);
    await sleep(PROMISE_MS);

    const before = (await probe())[`snapshot:${tenant.id}`];
    const refused = Array.from({ length: 20 }, () => there.api("GET", `/v1/tenants/${tenant.id}/upstreams`, { token }));
    expect(await accepts(there, bystander.id, await bystander.token())).toBe(true);
    for (const answer of await Promise.all(refused)) expectProblem(answer, 503, "unavailable");
    expect((await probe())[`snapshot:${tenant.id}`] - before).toBeLessThan(5);
    await probe({ [tenant.id]: "" });
    await expect.poll(() => accepts(there, tenant.id, token), { timeout: 10_000 }).toBe(true);
  });
  await Promise.all(failures);
});

test.concurrent("a deletion that a crash cuts short at its start is finished all the same", async ({ expect }) => {
  const tenant = await here.createTenant();
  await probe({ [tenant.id]: "crash" });
  expectProblem(await operate("DELETE", tenant), 503, "unavailable");
  await probe({ [tenant.id]: "" });
  const body = { id: tenant.id, policyKeys: [tenant.publicJwk] };
  const create = async () => (await here.api("POST", "/v1/tenants", { token: cluster.operatorToken, body })).status;
  await expect.poll(create, PATIENCE).toBe(201);
});

test.concurrent("a token expires, though it is cached", async ({ expect }) => {
  const tenant = await tenantWithPolicy(here);
  const token = await tenant.token({ ttlSeconds: 8 });
  expect(await accepts(there, tenant.id, token)).toBe(true);
  await expect.poll(() => accepts(there, tenant.id, token), { ...PATIENCE, timeout: 11_000 }).toBe(false);
});

test.concurrent("a policy that expires while cached stops governing", async ({ expect }) => {
  const tenant = await here.createTenant();
  const token = await tenant.token({ actor: "host" });
  await tenant.publish({ ...POLICY, exp: Math.ceil(Date.now() / 1000) + 8 });
  expect((await openView(tenant, token)).status).toBe(200);
  const code = async () => (await openView(tenant, token)).body.code;
  await expect.poll(code, { ...PATIENCE, timeout: 15_000 }).toBe("no_policy");
});

test("a new API key and its tokens work at once in an isolate that has cached the tenant", async () => {
  const tenant = await tenantWithPolicy(here);
  expect(await accepts(there, tenant.id, await tenant.token())).toBe(true);
  const { apiKey } = (await tenant.api("POST", "/keys", { body: { name: "new", scopes: ["tokens"] } })).body;
  const { token } = (await tenant.api("POST", "/tokens", { token: apiKey, body: { subject: "a" } })).body;
  expect(await accepts(there, tenant.id, token)).toBe(true);
  expect((await openView(tenant, apiKey, { ...VIEW, subject: "a" })).status).toBe(200);
});

test("a revoked key cannot create its successor through an isolate that has not heard of the revocation", async () => {
  const tenant = await tenantWithPolicy(here);
  const keys = (method, body?) => there.api(method, `/v1/tenants/${tenant.id}/keys`, { token: tenant.apiKey, body });
  expect((await keys("GET")).status).toBe(200);
  await revokeFirstKey(tenant);
  expectProblem(await keys("POST", { name: "successor", scopes: ["keys"] }), 401, "unauthorized");
});

test("the operator's deletion reaches the tenant that has the id now, whichever one an isolate has cached", async () => {
  const old = await here.createTenant();
  const path = `/v1/tenants/${old.id}`;
  expect((await there.api("GET", `${path}/keys`, { token: old.apiKey })).status).toBe(200);
  await operate("DELETE", old);
  await here.createTenant(old.id);
  expect((await there.api("DELETE", path, { token: cluster.operatorToken })).status).toBe(204);
  expectProblem(await operate("PATCH", old, {}), 404, "not_found");
});

test("warm calls touch no object, and concurrent cold ones share one read", async () => {
  const tenant = await tenantWithPolicy(here);
  const token = await tenant.token();
  const before = (await probe())[`snapshot:${tenant.id}`];
  const started = Date.now();
  for (let round = 0; round < 3; round++) {
    const accepted = await Promise.all(Array.from({ length: 30 }, () => accepts(there, tenant.id, token)));
    expect(accepted).not.toContain(false);
  }
  const refreshes = Math.floor((Date.now() - started) / 5_000);
  expect((await probe())[`snapshot:${tenant.id}`] - before).toBeLessThanOrEqual(1 + refreshes);
});

test("a flood of unknown names spares the directory, and a tenant created during it works at once", async () => {
  const started = Date.now();
  let sent = 0;
  let flooding = true;
  const flood = Array.from({ length: 8 }, async () => {
    while (flooding || sent < 1_000) await there.api("GET", `/v1/tenants/flood-${sent++}/policy`);
  });
  for (const id of ["awaited-1", "awaited-2"]) {
    const read = (token) => there.api("GET", `/v1/tenants/${id}/keys`, { token });
    expect((await read(cluster.operatorToken)).status).toBe(404);
    expect((await read((await here.createTenant(id)).apiKey)).status).toBe(200);
  }
  flooding = false;
  await Promise.all(flood);
  // Four lookups may be in flight each time the half-second lease ends.
  expect((await probe()).flood).toBeLessThanOrEqual(4 * (2 + (Date.now() - started) / 500));
});

test("a weak operator token is warned of in the log", async () => {
  const settings = { OPERATOR_TOKEN: "guessable", GATEWAY_URL: "https://gateway.example" };
  const exposed = await startIsolates({ count: 1, settings });
  try {
    expect((await exposed.isolates[0].api("GET", "/healthz")).status).toBe(200);
    await expect.poll(() => exposed.logs.join()).toContain("OPERATOR_TOKEN is too weak");
    expect(exposed.logs.join()).not.toContain("guessable");
  } finally {
    await exposed.stop();
  }
});

test("a misconfigured Worker serves nothing, and says why", async () => {
  const broken = await startIsolates({ count: 1, settings: { GATEWAY_SECRET: "" } });
  try {
    for (const path of ["/healthz", "/v1/deployment", "/mcp/acme/crm"]) {
      const answer = await broken.isolates[0].api("GET", path);
      expectProblem(answer, 503, "misconfigured");
      expect(answer.body.detail).toContain("GATEWAY_SECRET is not set");
    }
  } finally {
    await broken.stop();
  }
});
