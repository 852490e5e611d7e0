import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { Pool } from "undici";
import { afterAll, expect, test } from "vitest";
import { signPolicy } from "../../../src/policy/signing.ts";
import { startGateway } from "../../support/gateway.ts";
import { hostileBody } from "../../support/hostile-bodies.ts";
import { rawClient } from "../../support/raw-client.ts";
import { startMock } from "../../support/upstreams.ts";
import { inParallel, LONG, report, SEED, size } from "./size.ts";

const [gateway, mock] = await Promise.all([startGateway(), startMock({ kind: "stateless", records: false })]);
const pool = new Pool(`http://127.0.0.1:${gateway.port}`, { headersTimeout: 20_000, bodyTimeout: 20_000 });
afterAll(() => Promise.all([gateway.stop(), mock.stop(), pool.destroy()]));

const policy = {
  hostOrigins: ["https://chat.example.com"],
  upstreams: { up: mock.entry({ tools: { echo: { when: "args.size() < 9" } } }) },
  apps: {
    app: { upstream: "up", ui: ["ui://*"], tools: ["echo"], csp: { connectDomains: ["https://*.example.com"] } },
  },
};

async function addTenant() {
  const tenant = await gateway.createTenant();
  await tenant.publish(policy);
  const token = await tenant.token({ actor: "host", ttlSeconds: 7200 });
  const client = rawClient(tenant.mcpUrl("up"), token);
  expect((await client.call("echo")).result).toBeDefined();
  return { ...tenant, hostToken: token, client };
}

async function send({ host = "localhost", token, headers, ...request }) {
  const sent = {
    host: `${host}:${gateway.port}`,
    "content-type": "application/json",
    ...(token && { authorization: `Bearer ${token}` }),
    ...headers,
  };
  const answer = await pool.request({ method: "POST", ...request, headers: sent });
  return { status: answer.statusCode, text: await answer.body.text() };
}

test(
  "floods of bad tokens, unknown tenants and one tenant's calls create no storage and lock nobody out",
  LONG,
  async () => {
    const [flooder, bystander] = [await addTenant(), await addTenant()];
    const objects = async () => {
      await gateway.api("POST", "/v1/flush", { token: gateway.operatorToken });
      return readdirSync(join(gateway.dataDir, "objects"), { recursive: true })
        .filter((file) => file.endsWith(".sqlite"))
        .sort();
    };
    const before = await objects();
    const body = flooder.client.body("tools/call", { name: "echo" });
    const floods = [
      [401, (n) => ({ path: `/mcp/nobody-${n}/up`, token: flooder.hostToken, body })],
      [
        401,
        (n) => ({
          path: `/mcp/${bystander.id}/up`,
          token: `${bystander.hostToken.slice(0, -8)}${String(n).padStart(8, "0")}`,
          body,
        }),
      ],
      [401, (n) => ({ path: `/v1/tenants/nobody-${n}/tokens`, token: flooder.apiKey, body: '{"subject":"a"}' })],
      [
        401,
        (n) => ({
          path: `/v1/tenants/${bystander.id}/tokens`,
          token: `${bystander.apiKey}${n}`,
          body: '{"subject":"a"}',
        }),
      ],
      [404, (n) => ({ method: "GET", host: `nobody-${n}.sandbox.localhost`, path: "/app/sandbox.html" })],
      [200, () => ({ path: `/mcp/${flooder.id}/up`, token: flooder.hostToken, body })],
    ];
    await inParallel(size(1800, 60_000), 96, async (n) => {
      const [status, request] = floods[n % floods.length];
      expect((await send(request(n))).status, request(n).path).toBe(status);
      if (n % 100 === 0) expect((await bystander.client.call("echo")).result).toBeDefined();
      if (n % 600 === 0) await bystander.token();
    });
    expect(await objects()).toEqual(before);
  },
);

const odd = fc.oneof(
  fc.jsonValue({ maxDepth: 3 }),
  fc.string({ unit: "binary" }),
  fc.constantFrom(
    "",
    "*",
    "__proto__",
    "\0",
    "\ud800",
    -1,
    2 ** 53,
    1e308,
    "x".repeat(5000),
    "https://a b; script-src *",
    "https://*.com",
    "((((",
    "a".repeat(30).concat("!"),
  ),
  fc.webUrl().map((url) => url.replace(/^(\w+:\/\/)[^/]*/, "$1*.[::1")),
);

/** `value` with one part replaced, or one key added. */
function damaged(value) {
  const replace = (node, route, part) => {
    if (typeof node !== "object" || node === null || route.length === 0) return part;
    const keys = [...Object.keys(node), ...(Array.isArray(node) ? [] : [route[0] % 2 ? "__proto__" : "extra"])];
    const key = keys[route[0] % keys.length];
    const changed = replace(Object.hasOwn(node, key) ? node[key] : undefined, route.slice(1), part);
    return Array.isArray(node) ? node.with(Number(key ?? 0), changed) : { ...node, [key]: changed };
  };
  return fc
    .tuple(fc.array(fc.nat(), { minLength: 1, maxLength: 6 }), odd)
    .map(([route, part]) => replace(value, route, part));
}

const encoded = (value) =>
  encodeURIComponent((typeof value === "string" ? value : JSON.stringify(value)).toWellFormed());

test("generated bad input gets no 500 and no hang", LONG, async () => {
  const [tenant, publisher] = [await addTenant(), await addTenant()];
  const api = (method, path, token, body) =>
    damaged(body).map((sent) => ({
      method,
      path: `/v1/tenants/${tenant.id}${path}`,
      token,
      body: JSON.stringify(sent),
    }));
  const relayed = (body, headers) => ({ path: `/mcp/${tenant.id}/up`, token: tenant.hostToken, body, headers });
  const query = (path, ...keys) =>
    fc.tuple(fc.constantFrom(...keys), odd).map(([key, value]) => ({
      method: "GET",
      token: tenant.apiKey,
      path: `/v1/tenants/${tenant.id}${path}?${key}=${encoded(value)}`,
    }));
  const message = (method, params) =>
    damaged(JSON.parse(tenant.client.body(method, params))).map((sent) => relayed(JSON.stringify(sent)));
  const csp = damaged({ connectDomains: ["https://a.example.com"], frameDomains: ["https://b.example.com"] });
  const surfaces = {
    api: fc.oneof(
      api("POST", "/tokens", tenant.apiKey, {
        subject: "a",
        actor: "host",
        claims: { a: 1 },
        upstreams: ["up"],
        ttlSeconds: 60,
      }),
      api("POST", "/views", tenant.hostToken, { upstream: "up", resourceUri: "ui://a", session: "s", key: "k" }),
      api("POST", "/explain", tenant.apiKey, { upstream: "up", tool: "echo", arguments: {}, subject: "a" }),
      api("POST", "/approvals/abc", tenant.apiKey, { approved: true }),
      api("POST", "/keys", tenant.apiKey, { name: "k", scopes: [0] }),
      api("PUT", "/secrets/s", tenant.apiKey, { value: "v" }),
      query("/audit", "cursor", "limit", "tool", "since", "decision"),
      query("/policy/diff", "from", "to"),
      odd.map((name) => ({ method: "GET", path: `/v1/tenants/${encoded(name)}/policy`, token: tenant.apiKey })),
    ),
    relay: fc.oneof(
      hostileBody.map((body) => relayed(body)),
      message("tools/call", { name: "echo", arguments: { a: 1 }, _meta: { progressToken: 1 } }),
      message("resources/read", { uri: "ui://a" }),
      message("completion/complete", { ref: { type: "ref/prompt", name: "a" } }),
      fc
        .tuple(
          fc.constantFrom("mcp-session-id", "mcp-name", "mcp-method", "mcp-protocol-version", "origin"),
          fc.string(),
        )
        .map(([name, value]) => relayed(tenant.client.body("tools/call", { name: "echo" }), { [name]: value })),
    ),
    policy: damaged({ tenant: publisher.id, version: 1, ...policy }).map((payload) => ({ payload })),
    csp: fc.oneof(
      fc.tuple(fc.constantFrom("csp", "view", "key"), fc.oneof(csp, odd)).map(([key, value]) => ({
        method: "GET",
        host: `${tenant.id}.sandbox.localhost`,
        path: `/app/sandbox.html?${key}=${encoded(value)}`,
      })),
      fc.tuple(fc.constantFrom("csp", "c", "permissions"), csp).map(([key, value]) => ({
        method: "GET",
        host: "v--0123.sandbox.localhost",
        path: `/?tenant=${tenant.id}&app=app&${key}=${encoded(value)}`,
      })),
    ),
  };

  for (const [surface, arbitrary] of Object.entries(surfaces)) {
    const requests = await fc.sample(arbitrary, { seed: SEED, numRuns: size(400, 25_000) });
    const statuses = {};
    let slowest = 0;
    await inParallel(requests.length, 4, async (n) => {
      const { payload } = requests[n];
      const request = payload
        ? {
            method: "PUT",
            path: `/v1/tenants/${publisher.id}/policy`,
            token: publisher.apiKey,
            headers: { "content-type": "application/jose" },
            body: await signPolicy(payload, publisher.privateJwk),
          }
        : requests[n];
      const started = performance.now();
      const { status, text } = await send(request);
      slowest = Math.max(slowest, performance.now() - started);
      statuses[status] = (statuses[status] ?? 0) + 1;
      expect(
        status,
        `${request.path} ${JSON.stringify(payload) ?? request.body} → ${text}`.slice(0, 2000),
      ).toBeLessThan(500);
    });
    report(`${surface}: ${JSON.stringify(statuses)}, slowest ${slowest.toFixed(0)} ms`);
  }
  expect((await tenant.client.call("echo")).result).toBeDefined();
});
