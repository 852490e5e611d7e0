// node bench/api.ts: each control route on a small tenant, and on one with ten times as much of everything.
import assert from "node:assert/strict";
import { signPolicy } from "../src/policy/signing.ts";
import { startGateway } from "../test/support/gateway.ts";
import { type Arm, compare, type Load, ms, printTable, times } from "./harness.ts";

const SMALL = { rules: 600, versions: 20, keys: 9, secrets: 19, revocations: 200, tenants: 50 };
const HOT: Load = { requests: 1000, connections: 16 };
const COLD: Load = { requests: 10, connections: 1 };

const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

async function inBatches(count: number, work: (index: number) => Promise<unknown>): Promise<void> {
  for (let done = 0; done < count; done += 25) {
    await Promise.all(range(Math.min(25, count - done)).map((index) => work(done + index)));
  }
}

/** A quarter of the rules have a condition, each a different one. 6,000 rules come to nearly 512 KiB. */
function policyOf(rules: number, variant = 0) {
  const tools = range(rules).map((n) => [
    `a_tool_with_a_name_longer_than_most_of_them_${n}`,
    n % 4 ? { limit: `${1 + variant}/minute` } : { when: `args.amount <= ${n} && user.claims.role == 'support'` },
  ]);
  return {
    upstreams: { up: { url: "http://127.0.0.1:9/mcp", tools: Object.fromEntries(tools) } },
    apps: { app: { upstream: "up", ui: ["ui://*"] } },
  };
}

async function prepare(scale: number) {
  const gateway = await startGateway();
  await inBatches(SMALL.tenants * scale, () => gateway.createTenant());
  const tenant = await gateway.createTenant();
  const fill = (count: number, method: string, path: (n: number) => string, body: (n: number) => object) =>
    inBatches(count * scale, async (n) => assert((await tenant.api(method, path(n), { body: body(n) })).status < 300));
  await fill(
    SMALL.keys,
    "POST",
    () => "/keys",
    (n) => ({ name: `key ${n}`, scopes: ["audit"] }),
  );
  await fill(
    SMALL.secrets,
    "PUT",
    (n) => `/secrets/s${n}`,
    () => ({ value: "x".repeat(100) }),
  );
  await fill(
    SMALL.revocations,
    "POST",
    () => "/revocations",
    (n) => ({ subject: `former-${n}` }),
  );
  for (const _ of range(SMALL.versions * scale)) await tenant.publish({});
  const policy = policyOf(SMALL.rules * scale);
  const from = await tenant.publish(policyOf(SMALL.rules * scale, 1));
  const to = await tenant.publish(policy);
  const host = await tenant.token({ actor: "host" });

  // Signed ahead, so that the client's work is not in the latency. The harness asks for one extra each round.
  const signed = await Promise.all(
    range(4 * (COLD.requests + 1)).map((n) =>
      signPolicy({ ...policy, tenant: tenant.id, version: to + 1 + n }, tenant.privateJwk),
    ),
  );

  const arm = (method: string, path: string, body?: (n: number) => unknown, token = tenant.apiKey): Arm => ({
    pid: gateway.pid,
    request(n) {
      const content = body?.(n);
      const isJws = typeof content === "string";
      return {
        url: gateway.url + path.replace("~", `/v1/tenants/${tenant.id}`),
        method,
        headers: { authorization: `Bearer ${token}`, "content-type": isJws ? "application/jose" : "application/json" },
        body: isJws ? content : JSON.stringify(content),
        check: (text, status) => assert(status < 300, text),
      };
    },
  });
  const { operatorToken } = gateway;
  const routes: Record<string, [Arm, Load]> = {
    "mint a token": [arm("POST", "~/tokens", (n) => ({ subject: `user-${n}` })), HOT],
    "open a view": [arm("POST", "~/views", () => ({ upstream: "up", resourceUri: "ui://main" }), host), HOT],
    "read the policy": [arm("GET", "~/policy"), COLD],
    "list versions": [arm("GET", "~/policy/versions"), COLD],
    "diff two versions": [arm("GET", `~/policy/diff?from=${from}&to=${to}`), COLD],
    "publish a policy": [arm("PUT", "~/policy", () => signed.shift()), COLD],
    "list keys": [arm("GET", "~/keys"), COLD],
    "store a secret": [arm("PUT", "~/secrets/again", (n) => ({ value: `value-${n}` })), COLD],
    "revoke a user": [arm("POST", "~/revocations", (n) => ({ subject: `user-${n}` })), COLD],
    "list 50 tenants": [arm("GET", "/v1/tenants?limit=50", undefined, operatorToken), COLD],
    "create a tenant": [
      arm("POST", "/v1/tenants", (n) => ({ id: `new-${n}`, policyKeys: [tenant.publicJwk] }), operatorToken),
      COLD,
    ],
  };
  return { routes, policyKiB: Math.round(JSON.stringify(policy).length / 1024), stop: gateway.stop };
}

const [small, large] = await Promise.all([prepare(1), prepare(10)]);
try {
  const rows = [];
  for (const [name, [arm, load]] of Object.entries(small.routes)) {
    const { one, ten } = await compare({ one: arm, ten: large.routes[name][0] }, { ...load, rounds: 3 });
    rows.push([name, ms(one.cpuMs), ms(ten.cpuMs), times(ten.cpuMs / one.cpuMs), ms(one.p50Ms), ms(ten.p50Ms)]);
  }
  printTable(
    `Small: ${JSON.stringify(SMALL)}. Policies of ${small.policyKiB} and ${large.policyKiB} KiB`,
    ["Route", "CPU, small", "CPU, 10×", "Ratio", "p50, small", "p50, 10×"],
    rows,
  );
} finally {
  await Promise.all([small.stop(), large.stop()]);
}
