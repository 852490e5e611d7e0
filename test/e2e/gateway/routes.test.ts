// Tests that hold for every route. They take the routes from the OpenAPI document, so none can be forgotten.
import { once } from "node:events";
import { createServer, request } from "node:http";
import * as fc from "fast-check";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { afterAll, beforeAll, expect, test } from "vitest";
import { fetchHost, startGateway, type TestGateway } from "../../support/gateway.ts";
import { expectProblem, POLICY, VIEW } from "./fixture.ts";

const SCOPES = ["tokens", "policy", "secrets", "audit", "approvals", "keys"];

/** Who may call what. This is the intent, written apart from the guards that the document comes from. */
const ACCESS = {
  "GET /v1/deployment": "anyone",
  "POST /v1/flush": "operator",
  "POST /v1/reseal": "operator",
  "GET /v1/tenants": "operator",
  "POST /v1/tenants": "operator",
  "PATCH ~": "operator",
  "DELETE ~": "operator",
  "PUT ~/policy": "key:policy",
  "GET ~/policy": "key:policy key:audit",
  "GET ~/policy/versions": "key:policy key:audit",
  "GET ~/policy/versions/{version}": "key:policy key:audit",
  "GET ~/policy/diff": "key:policy key:audit",
  "GET ~/policy-keys": "key:policy operator",
  "PUT ~/policy-keys": "key:policy",
  "POST ~/policy-keys/recovery": "operator",
  "POST ~/data-key": "operator",
  "GET ~/keys": "key:keys operator",
  "POST ~/keys": "key:keys operator",
  "DELETE ~/keys/{id}": "key:keys operator",
  "GET ~/secrets": "key:secrets",
  "PUT ~/secrets/{name}": "key:secrets",
  "DELETE ~/secrets/{name}": "key:secrets",
  "POST ~/tokens": "key:tokens",
  "POST ~/revocations": "key:tokens",
  "GET ~/upstreams": "model host",
  "POST ~/views": "host key:tokens",
  "GET ~/approvals": "key:approvals host",
  "GET ~/approvals/{id}": "key:approvals host model",
  "POST ~/approvals/{id}": "key:approvals host",
  "GET ~/audit": "key:audit",
  "GET ~/audit/export": "key:audit",
  "GET ~/audit/counts": "key:audit",
  "POST ~/explain": "key:policy key:audit",
  "GET ~/connections/{upstream}": "model host app",
  "DELETE ~/connections/{upstream}": "model host",
};

let gateway: TestGateway;
let issuer: Awaited<ReturnType<typeof startIssuer>>;
let routes: { name: string; method: string; path: string; operation }[];

beforeAll(async () => {
  [gateway, issuer] = await Promise.all([startGateway(), startIssuer()]);
  const document = (await gateway.api("GET", "/v1/openapi.json")).body;
  routes = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      name: `${method.toUpperCase()} ${path.replace("/v1/tenants/{tenant}", "~")}`,
      method: method.toUpperCase(),
      path,
      operation,
    })),
  );
});
afterAll(() => Promise.all([gateway.stop(), issuer.stop()]));

async function startIssuer() {
  const { privateKey, publicKey } = await generateKeyPair("ES256");
  const jwks = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  const server = createServer((_, response) => response.setHeader("content-type", "application/json").end(jwks));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    entry: { issuer: url, jwksUrl: `${url}/jwks` },
    token: (aud) =>
      new SignJWT({ iss: url, sub: "user-1", aud })
        .setProtectedHeader({ alg: "ES256" })
        .setExpirationTime("1h")
        .sign(privateKey),
    stop: () => server.close(),
  };
}

/** A tenant, and one credential of each kind. */
async function populate(id?: string) {
  const tenant = await gateway.createTenant(id);
  await tenant.publish({ ...POLICY, issuers: [issuer.entry] });
  const host = await tenant.token({ actor: "host" });
  const credentials = [
    ["model", await tenant.token()],
    ["model", await issuer.token(tenant.mcpUrl("crm"))],
    ["host", host],
    ["app", (await tenant.view(host, VIEW)).token],
  ];
  for (const scope of SCOPES) {
    credentials.push([
      `key:${scope}`,
      (await tenant.api("POST", "/keys", { body: { name: scope, scopes: [scope] } })).body.apiKey,
    ]);
  }
  return { tenant, credentials };
}

const fill = (path, tenant, other = "1") =>
  path
    .replace("{tenant}", tenant)
    .replace("{upstream}", "crm")
    .replace(/{\w+}/g, () => other);

test("the document lists the routes of the table, each with the credentials that it takes", () => {
  const named = ({ operatorToken, apiKey, userToken }) =>
    operatorToken ? "operator" : apiKey ? `key:${apiKey}` : userToken[0];
  const documented = routes.map(({ name, operation }) => [
    name,
    (operation.security ?? []).map(named).sort().join(" ") || "anyone",
  ]);
  const intended = Object.entries(ACCESS).map(([name, kinds]) => [name, kinds.split(" ").sort().join(" ")]);
  expect(Object.fromEntries(documented)).toEqual(Object.fromEntries(intended));
  expect(new Set(routes.map(({ operation }) => operation.operationId).filter(Boolean)).size).toBe(routes.length);
});

test("every route admits exactly its credentials, and none of another or a deleted tenant", async () => {
  const deleted = await populate("reborn");
  await gateway.api("DELETE", "/v1/tenants/reborn", { token: gateway.operatorToken });
  const [own, other] = await Promise.all([populate("reborn"), populate()]);
  const credentials = [
    ["none", undefined],
    ["garbage", "spt_AAAA"],
    ...other.credentials.map(([kind, token]) => [`another tenant's ${kind}`, token]),
    // An issuer's token is not ours to void: the new tenant has chosen to trust the same issuer.
    ...deleted.credentials
      .filter(([, token]) => !token.includes("."))
      .map(([kind, token]) => [`a deleted tenant's ${kind}`, token]),
    ...own.credentials,
    ["operator", gateway.operatorToken],
  ];
  const wrong = [];
  const tryRoute = async ({ name, method, path }) => {
    for (const [kind, token] of credentials) {
      const { status, body } = await gateway.api(method, fill(path, own.tenant.id), {
        token,
        body: method === "GET" ? undefined : {},
      });
      const admitted = status !== 401 && body.code !== "forbidden";
      const intended = ACCESS[name] === "anyone" || ACCESS[name]?.split(" ").includes(kind);
      if (admitted !== intended || status >= 500) wrong.push(`${name} with ${kind}: ${status} ${body.code}`);
    }
  };
  await Promise.all(routes.filter(({ name }) => name !== "DELETE ~").map(tryRoute));
  await tryRoute(routes.find(({ name }) => name === "DELETE ~"));
  expect(wrong).toEqual([]);
});

test("generated input never gets a 5xx, and each refusal is a problem", async () => {
  const { tenant, credentials } = await populate();
  const tokens = { ...Object.fromEntries(credentials), operator: gateway.operatorToken };
  const text = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom("crm", "pong", "1", "-1", "1e999", "__proto__", "%", "\ud800"),
  );
  const value = fc.oneof(
    text,
    fc.jsonValue({ maxDepth: 3 }),
    fc.constantFrom(true, 2 ** 53, [], {}, [{}], [tenant.publicJwk]),
  );
  const record = (names, values) =>
    fc.record(Object.fromEntries(names.map((name) => [name, values])), { requiredKeys: [] });
  const sparing = ["DELETE ~", "PATCH ~"];

  for (const { name, method, path, operation } of routes.filter((route) => !sparing.includes(route.name))) {
    const schema = operation.requestBody?.content["application/json"]?.schema;
    const queries = (operation.parameters ?? []).filter((entry) => entry.in === "query" && entry.name !== "wait");
    const inputs = fc.record({
      segment: text.map((segment) => `x${encodeURI(segment.toWellFormed()).replace(/[/?#]/g, "%")}`),
      query: record(
        queries.map((entry) => entry.name),
        text,
      ),
      body: fc.oneof(
        {
          weight: 3,
          arbitrary: record(Object.keys(schema?.properties ?? {}), value).map((body) => JSON.stringify(body)),
        },
        text,
      ),
    });
    const answers = (await fc.sample(inputs, { seed: 7, numRuns: 40 })).map(async ({ segment, query, body }) => {
      const answer = await gateway.api(method, `${fill(path, tenant.id, segment)}?${new URLSearchParams(query)}`, {
        token: tokens[ACCESS[name].split(" ")[0]],
        body: method === "GET" ? undefined : body,
        headers: { "content-type": "application/json" },
      });
      expect(answer.status, `${name} ${JSON.stringify({ segment, query, body })}`).toBeLessThan(500);
      if (answer.status >= 400) expectProblem(answer, answer.status, expect.any(String));
    });
    await Promise.all(answers);
  }
});

test("malformed, deep and oversized bodies are refused by name", async () => {
  const tenant = await gateway.createTenant();
  const post = (body, type = "application/json") =>
    tenant.api("POST", "/tokens", { body, headers: { "content-type": type } });
  const nested = (depth) => `{"subject":"a","claims":{"a":${"[".repeat(depth - 2)}${"]".repeat(depth - 2)}}}`;
  expectProblem(await post("{"), 400, "invalid_request");
  expectProblem(await post('{"subject":"a"}', "text/plain"), 415, "unsupported_media_type");
  expectProblem(await post('{"subject":"a"}', ""), 415, "unsupported_media_type");
  expectProblem(await post(""), 400, "invalid_request");
  expect((await post('{"subject":"a"}', "Application/JSON; charset=utf-8")).status).toBe(200);
  expect((await post(nested(64))).status).toBe(200);
  expect((await post(JSON.stringify({ subject: `\\"${"[".repeat(100)}` }))).status).toBe(200);
  expect((await post(nested(65))).body.detail).toMatch(/64 levels/);
  expect((await post(nested(30_000))).body.detail).toMatch(/64 levels/);
  expect((await post(" ".repeat(65_537))).body).toMatchObject({
    code: "body_too_large",
    detail: expect.stringContaining("65536"),
  });
});

test("a body of no declared length is refused at the limit, before its end", async () => {
  const tenant = await gateway.createTenant();
  const headers = { authorization: `Bearer ${tenant.apiKey}`, "content-type": "application/json" };
  const endless = request(`http://127.0.0.1:${gateway.port}/v1/tenants/${tenant.id}/tokens`, {
    method: "POST",
    headers,
  });
  endless.write(" ".repeat(100_000));
  const [response] = await once(endless, "response");
  expect(response.statusCode).toBe(413);
  endless.destroy();
});

test("each hostname serves its own side only", async () => {
  const { tenant } = await populate();
  const status = async (host, path) => (await fetchHost(`http://${host}:${gateway.port}${path}`)).status;
  const sandbox = `${tenant.id}.sandbox.localhost`;
  for (const host of ["localhost", "127.0.0.1"]) {
    expect(await status(host, "/healthz")).toBe(200);
    expect(await status(host, "/v1/deployment")).toBe(200);
    expect(await status(host, "/pong/sandbox.html")).toBe(404);
  }
  expect(await status(sandbox, "/pong/sandbox.html")).toBe(200);
  for (const path of ["/healthz", "/v1/deployment", `/mcp/${tenant.id}/crm`]) {
    expect(await status(sandbox, path)).toBe(404);
    expect(await status("sandbox.localhost", path)).toBe(404);
  }
  expect(await status("other.localhost", "/v1/deployment")).toBe(421);
  expect(await status("notsandbox.localhost", "/pong/sandbox.html")).toBe(421);
});
