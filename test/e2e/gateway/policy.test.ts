import { createPrivateKey, sign as signBytes } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { signKeyStatement } from "../../../src/policy/key-statement.ts";
import { generatePolicyKey, signPolicy } from "../../../src/policy/signing.ts";
import { startGateway, type TestGateway, type TestTenant } from "../../support/gateway.ts";
import { expectProblem, POLICY, tenantWithPolicy, VIEW } from "./fixture.ts";

let gateway: TestGateway;
beforeAll(async () => {
  gateway = await startGateway();
});
afterAll(() => gateway.stop());

const base64url = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
const sign = (tenant, payload, key = tenant.privateJwk) => signPolicy({ tenant: tenant.id, ...payload }, key);
const upload = (tenant, jws) => tenant.api("PUT", "/policy", { body: jws });

describe("an upload is refused, and the old policy stays in force, when it is", () => {
  let tenant: TestTenant;
  let replayed: string;
  beforeAll(async () => {
    tenant = await tenantWithPolicy(gateway);
    replayed = (await tenant.api("GET", "/policy")).body.jws;
    await tenant.publish(POLICY);
  });
  const next = () => ({ tenant: tenant.id, version: 3 });
  const signRaw = (header, payload) => {
    const input = `${base64url({ alg: "EdDSA", typ: "sallyport-policy+jwt", kid: tenant.publicJwk.kid, ...header })}.${payload}`;
    const key = createPrivateKey({ key: tenant.privateJwk, format: "jwk" });
    return `${input}.${signBytes(null, Buffer.from(input), key).toString("base64url")}`;
  };
  const inLatin1 = () => Buffer.from(JSON.stringify({ ...next(), $schema: "é" }), "latin1").toString("base64url");

  test.each([
    ["plain JSON", 403, "bad_signature", () => JSON.stringify(next())],
    [
      "unsigned",
      403,
      "bad_signature",
      () =>
        `${base64url({ alg: "none", typ: "sallyport-policy+jwt", kid: tenant.publicJwk.kid })}.${base64url(next())}.`,
    ],
    ["tampered with", 403, "bad_signature", () => replayed.replace(/\..*\./, `.${base64url(next())}.`)],
    [
      "signed by another key",
      403,
      "bad_signature",
      async () => sign(tenant, next(), (await generatePolicyKey()).privateJwk),
    ],
    [
      "signed by another key under a known kid",
      403,
      "bad_signature",
      async () => sign(tenant, next(), { ...(await generatePolicyKey()).privateJwk, kid: tenant.publicJwk.kid }),
    ],
    ["a token", 403, "bad_signature", () => tenant.token({ actor: "host" })],
    ["a key statement", 403, "bad_signature", () => signKeyStatement(next(), tenant.privateJwk)],
    ["not in base64", 422, "invalid_policy", () => signRaw({ b64: false, crit: ["b64"] }, JSON.stringify(next()))],
    ["not in UTF-8", 422, "invalid_policy", () => signRaw({}, inLatin1())],
    ["expired", 422, "invalid_policy", () => sign(tenant, { version: 3, exp: 1 })],
    ["for another tenant", 422, "invalid_policy", () => sign(tenant, { version: 3, tenant: "other" })],
    ["replayed", 409, "version_not_newer", () => replayed],
    ["of the same version", 409, "version_not_newer", () => sign(tenant, { version: 2 })],
    ["over 512 KiB", 413, "body_too_large", () => sign(tenant, { version: 3, $schema: "x".repeat(600 * 1024) })],
  ])("%s", async (_, status, code, make) => {
    expectProblem(await upload(tenant, await make()), status, code);
    expect((await tenant.api("GET", "/policy")).body).toMatchObject({ version: 2, policy: POLICY });
    const { body } = await tenant.api("GET", "/upstreams", { token: await tenant.token() });
    expect(body.upstreams).toHaveLength(2);
  });

  test("and a policy is no token", async () => {
    expectProblem(await tenant.api("GET", "/upstreams", { token: replayed }), 401, "unauthorized");
  });
});

test("an invalid policy gets every fault at once, each with its path", async () => {
  const tenant = await gateway.createTenant();
  const policy = { tenant: "other", version: 1, exp: 1, upstreams: { crm: { url: "ftp://x", tool: {} } } };
  const { body } = await upload(tenant, await sign(tenant, policy));
  const paths = body.faults.map((fault) => fault.path.join("."));
  expect(paths.sort()).toEqual(["exp", "tenant", "upstreams.crm.tool", "upstreams.crm.url"]);
});

test("of concurrent uploads of one version one wins, and only that one is in the trail", async () => {
  const tenant = await gateway.createTenant();
  const signed = await Promise.all(
    Array.from({ length: 10 }, (_, n) => sign(tenant, { version: 1, hostOrigins: [`https://host${n}.example`] })),
  );
  const statuses = (await Promise.all(signed.map((jws) => upload(tenant, jws)))).map((answer) => answer.status);
  expect(statuses.toSorted()).toEqual([200, ...Array(9).fill(409)]);
  expect((await tenant.api("GET", "/policy")).body.jws).toBe(signed[statuses.indexOf(200)]);
  const { events } = (await tenant.api("GET", "/audit")).body;
  expect(events.filter((event) => event.kind === "policy_published")).toHaveLength(1);
});

test("history has each version's JWS, in pages, and a diff between any two", async () => {
  const tenant = await gateway.createTenant();
  expectProblem(await tenant.api("GET", "/policy"), 404, "not_found");
  const signed = await Promise.all([
    sign(tenant, { version: 1 }),
    sign(tenant, { version: 5, ...POLICY }),
    sign(tenant, { version: 9, hostOrigins: POLICY.hostOrigins }),
  ]);
  for (const jws of signed) await upload(tenant, `${jws}\n`);

  const first = (await tenant.api("GET", "/policy/versions?limit=2")).body;
  const second = (await tenant.api("GET", `/policy/versions?limit=2&cursor=${first.cursor}`)).body;
  expect([...first.versions, ...second.versions].map((entry) => entry.version)).toEqual([9, 5, 1]);
  expect(second.cursor).toBeUndefined();
  expect(first.versions[0]).toMatchObject({ kid: tenant.publicJwk.kid, publishedBy: expect.stringMatching(/^key:/) });
  expect((await tenant.api("GET", "/policy/versions/5")).body).toMatchObject({ jws: signed[1], policy: POLICY });
  expectProblem(await tenant.api("GET", "/policy/versions/2"), 404, "not_found");

  const widened = async (query) => {
    const { changes } = (await tenant.api("GET", `/policy/diff?${query}`)).body;
    return changes.filter((change) => change.widens).map((change) => change.path[0]);
  };
  expect(await widened("from=1&to=9")).toEqual(["hostOrigins"]);
  expect(await widened("from=9&to=1")).toEqual([]);
  expectProblem(await tenant.api("GET", "/policy/diff?from=1&to=2"), 404, "not_found");
});

describe("policy keys", () => {
  const statement = async (tenant, policyKeys, key = tenant.privateJwk, changes = {}) => {
    const { keySetId } = (await tenant.api("GET", "/policy-keys")).body;
    return signKeyStatement({ tenant: tenant.id, replaces: keySetId, policyKeys, ...changes }, key);
  };
  const rotate = (tenant, jws) => tenant.api("PUT", "/policy-keys", { body: jws });

  test("rotate by a statement of a current key, and the policy in force stays", async () => {
    const tenant = await tenantWithPolicy(gateway);
    const next = await generatePolicyKey("ES256");
    expect((await rotate(tenant, await statement(tenant, [next.publicJwk]))).status).toBe(200);
    await tenant.view(await tenant.token({ actor: "host" }), VIEW);
    expectProblem(await upload(tenant, await sign(tenant, { version: 2 })), 403, "bad_signature");
    expect((await upload(tenant, await sign(tenant, { version: 2 }, next.privateJwk))).status).toBe(200);
  });

  test("do not rotate by an API key alone, a policy, another tenant's statement or a replay", async () => {
    const tenant = await tenantWithPolicy(gateway);
    const added = await generatePolicyKey();
    const both = [tenant.publicJwk, added.publicJwk];
    expectProblem(await rotate(tenant, await statement(tenant, both, added.privateJwk)), 403, "bad_signature");
    expectProblem(await rotate(tenant, (await tenant.api("GET", "/policy")).body.jws), 403, "bad_signature");
    const foreign = await statement(tenant, both, tenant.privateJwk, { tenant: "other" });
    expectProblem(await rotate(tenant, foreign), 422, "invalid_statement");

    const adding = await statement(tenant, both);
    expect((await rotate(tenant, adding)).status).toBe(200);
    expect((await rotate(tenant, await statement(tenant, [tenant.publicJwk]))).status).toBe(200);
    expectProblem(await rotate(tenant, adding), 409, "stale_statement");
  });

  test("are recovered by the operator, and the trail shows it", async () => {
    const tenant = await tenantWithPolicy(gateway);
    const next = await generatePolicyKey();
    const body = { policyKeys: [next.publicJwk] };
    await tenant.api("POST", "/policy-keys/recovery", { token: gateway.operatorToken, body });
    expectProblem(await upload(tenant, await sign(tenant, { version: 2 })), 403, "bad_signature");
    expect((await upload(tenant, await sign(tenant, { version: 2 }, next.privateJwk))).status).toBe(200);
    const { events } = (await tenant.api("GET", "/audit")).body;
    expect(events).toContainEqual(expect.objectContaining({ kind: "policy_keys_recovered", by: "operator" }));
  });

  test("must be public, usable and distinct", async () => {
    const { privateJwk, publicJwk } = await generatePolicyKey("ES256");
    const offCurve = { ...publicJwk, y: publicJwk.x };
    for (const policyKeys of [[], [privateJwk], [offCurve], [{ kty: "oct", k: "AAAA" }], [publicJwk, publicJwk]]) {
      const body = { id: "bad-keys", policyKeys };
      const answer = await gateway.api("POST", "/v1/tenants", { token: gateway.operatorToken, body });
      expectProblem(answer, 400, "invalid_request");
      expect(JSON.stringify(answer.body)).not.toContain(privateJwk.d);
    }
  });
});
