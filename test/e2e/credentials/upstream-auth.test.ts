import { createRemoteJWKSet, jwtVerify } from "jose";
import { describe, expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { sendJson, startAuthorizationServer, startProtectedUpstream } from "../../support/oauth.ts";
import { rawClient } from "../../support/raw-client.ts";
import { startMock } from "../../support/upstreams.ts";
import { stoppedAfterAll } from "./servers.ts";

const started = stoppedAfterAll();

const gateway = await started(startGateway());

async function tenantWith(upstream, auth, id = undefined) {
  const tenant = await gateway.createTenant(id);
  const apps = { board: { upstream: "crm", ui: ["ui://crm/*"], tools: ["*"] } };
  const publish = (changed) => tenant.publish({ upstreams: { crm: upstream.entry({ auth: changed }) }, apps });
  await publish(auth);
  const own = await tenant.token();
  const call = (token = own) => rawClient(tenant.mcpUrl("crm"), token, "modern").call(upstream.tools[0].name);
  return {
    tenant,
    publish,
    call,
    store: (value) => tenant.api("PUT", "/secrets/key", { body: { value } }),
    async headersOfCall(token = own) {
      expect((await call(token)).error).toBeUndefined();
      return upstream.calls().at(-1).headers;
    },
  };
}

describe.concurrent("a stored secret", () => {
  test("is sent as the policy says, and a new secret or policy holds at once", async () => {
    const upstream = await started(startMock({ kind: "modern" }));
    const { tenant, publish, call, store, headersOfCall } = await tenantWith(upstream, {
      type: "bearer",
      secret: "key",
    });
    expect((await call()).reason).toBe("secret_missing");
    expect(upstream.seen).toEqual([]);

    await store("first");
    expect((await headersOfCall()).authorization).toBe("Bearer first");
    await store("second");
    expect((await headersOfCall()).authorization).toBe("Bearer second");
    await publish({ type: "header", name: "X-Api-Key", secret: "key" });
    expect(await headersOfCall()).toMatchObject({ "x-api-key": "second" });
    expect(await headersOfCall()).not.toHaveProperty("authorization");
    await tenant.api("DELETE", "/secrets/key");
    expect((await call()).reason).toBe("secret_missing");
  });

  test("is not lent to another tenant that names it", async () => {
    const upstream = await started(startMock({ kind: "modern" }));
    const auth = { type: "bearer", secret: "key" };
    const owner = await tenantWith(upstream, auth);
    await owner.store("mine");
    await owner.headersOfCall();
    expect((await (await tenantWith(upstream, auth)).call()).reason).toBe("secret_missing");
  });

  test("does not follow the upstream's redirect to another origin", async () => {
    const elsewhere = await started(startMock({ kind: "modern" }));
    const intercept = (_request, response) => response.writeHead(307, { location: elsewhere.url }).end();
    const upstream = await started(startMock({ kind: "modern", intercept }));
    const { call, store } = await tenantWith(upstream, { type: "header", name: "X-Api-Key", secret: "key" });
    await store("mine");
    expect((await call()).error).toBeDefined();
    expect(elsewhere.seen).toEqual([]);
  });

  test.each([
    [{ type: "header", name: "Mcp-Session-Id", secret: "key" }, "name"],
    [{ type: "header", name: "a: b\r\nc", secret: "key" }, "name"],
    [{ type: "oauth", clientId: "acme", secret: "key" }, "issuer"],
    [{ type: "oauth", issuer: "https://id.crm.example", secret: "key" }, "clientId"],
    [{ type: "oauth", issuer: "https://user@id.crm.example" }, "issuer"],
    [{ type: "oauth", scopes: ["two scopes"] }, "scopes"],
    [{ type: "client_credentials", tokenUrl: "ftp://id.crm.example", clientId: "acme", secret: "key" }, "tokenUrl"],
  ])("cannot be used as %j", async (auth, field) => {
    const tenant = await gateway.createTenant();
    const policy = { upstreams: { crm: { url: "https://mcp.crm.example/mcp", auth } } };
    await expect(tenant.publish(policy)).rejects.toThrow(`["upstreams","crm","auth","${field}"`);
  });
});

describe.concurrent("client_credentials", () => {
  async function setUp(more = {}, options = {}) {
    const server = await started(startAuthorizationServer({ clients: new Map([["acme", "right"]]), ...options }));
    const upstream = await started(startProtectedUpstream(server));
    const auth = { type: "client_credentials", tokenUrl: server.tokenUrl, clientId: "acme", secret: "key", ...more };
    const made = await tenantWith(upstream, auth);
    await made.store("right");
    return { ...made, server, upstream, issued: () => server.tokenRequests("client_credentials") };
  }

  test("gets one token for 50 concurrent calls of different users", async () => {
    const { tenant, call, upstream, issued } = await setUp({ scopes: ["read", "write"] });
    const users = await Promise.all(["a", "b"].map((subject) => tenant.token({ subject })));
    const answers = await Promise.all(Array.from({ length: 50 }, (_, n) => call(users[n % 2])));
    expect(answers.map(({ result }) => result?.content[0].text)).toEqual(Array(50).fill("acme"));
    expect(issued()).toMatchObject([{ params: { scope: "read write", resource: upstream.url } }]);
    expect(issued()[0].params).not.toHaveProperty("client_secret");
  });

  test("renews its token as it runs out, without the upstream's prompting", async ({ expect }) => {
    const { headersOfCall, issued } = await setUp({ clientAuth: "client_secret_post" }, { lifetimeSeconds: 2 });
    const first = (await headersOfCall()).authorization;
    await expect
      .poll(async () => (await headersOfCall()).authorization, { timeout: 30_000, interval: 250 })
      .not.toBe(first);
    expect(issued()[0].params).toMatchObject({ client_id: "acme", client_secret: "right" });
  });

  test("replaces a rejected token, but not on every call", async () => {
    const { server, upstream, call, headersOfCall, issued } = await setUp();
    await headersOfCall();
    server.accessTokens.clear();
    await headersOfCall();
    expect(issued()).toHaveLength(2);

    upstream.intercept = (_request, response) => response.writeHead(401).end();
    for (let n = 0; n < 10; n++) expect((await call()).reason).toBe("upstream_unauthorized");
    expect(issued().length).toBeLessThan(6);
  });

  test("drops its token when the secret changes, and the trail says why there is no new one", async ({ expect }) => {
    const { tenant, call, store, headersOfCall } = await setUp();
    await headersOfCall();
    await store("wrong");
    expect((await call()).reason).toBe("token_unavailable");
    const trail = async () => JSON.stringify((await tenant.api("GET", "/audit")).body);
    await expect.poll(trail, { timeout: 30_000 }).toContain("invalid_client");
  });

  test("backs off from a failing token endpoint, until it recovers or the secret changes", async ({ expect }) => {
    const { server, call, store, issued } = await setUp();
    const failTimes = async (count) => {
      for (let n = 0; n < count; n++) expect((await call()).reason).toBe("token_unavailable");
    };
    await store("wrong");
    await failTimes(30);
    expect(issued().length).toBeLessThan(10);
    await store("right");
    expect((await call()).error).toBeUndefined();

    server.accessTokens.clear();
    server.intercept = (_request, response) => response.writeHead(503).end();
    await failTimes(5);
    server.intercept = undefined;
    await expect.poll(async () => (await call()).error, { timeout: 30_000, interval: 250 }).toBeUndefined();
  });

  test("sends the secret to the policy's token URL and nowhere else", async () => {
    const { server, call } = await setUp();
    server.intercept = ({ path }, response) =>
      path === "/token" && response.writeHead(307, { location: "/moved" }).end();
    expect((await call()).reason).toBe("token_unavailable");
    expect(server.requests.map(({ path }) => path)).toEqual(["/token"]);
  });

  test("refuses a token that would add a header", async () => {
    const { server, upstream, call } = await setUp();
    server.intercept = (_request, response) =>
      sendJson(response, { token_type: "Bearer", access_token: "a\r\nx-admin: 1" });
    expect((await call()).reason).toBe("token_unavailable");
    expect(upstream.seen).toEqual([]);
  });
});

describe.concurrent("identity", () => {
  const auth = { type: "identity", claims: ["role", "absent", "constructor"] };

  /** What an upstream does, once it has been told a tenant's issuer. */
  async function verifierFor(tenant, audience) {
    const { issuer, jwks_uri } = (await gateway.api("GET", `/identity/${tenant.id}`)).body;
    const keys = createRemoteJWKSet(new URL(jwks_uri));
    const options = { issuer, audience, typ: "sallyport-identity+jwt" };
    return async ({ authorization }) => (await jwtVerify(authorization.split(" ")[1], keys, options)).payload;
  }

  test("tells the upstream the user, actor, app and chosen claims", async () => {
    const upstream = await started(startMock({ kind: "modern" }));
    const { tenant, headersOfCall } = await tenantWith(upstream, auth);
    const verify = await verifierFor(tenant, upstream.url);
    const host = await tenant.token({ subject: "alice", actor: "host", claims: { role: "support", salary: 1 } });
    const view = await tenant.view(host, { upstream: "crm", resourceUri: "ui://crm/board" });

    const { iat, exp, iss: _, ...said } = await verify(await headersOfCall(host));
    expect(said).toEqual({
      aud: upstream.url,
      sub: "alice",
      tenant: tenant.id,
      actor: "host",
      claims: { role: "support" },
    });
    expect(exp - iat).toBe(120);
    expect(await verify(await headersOfCall(view.token))).toMatchObject({ sub: "alice", actor: "app", app: "board" });
    const demoted = await tenant.token({ subject: "alice", actor: "host", claims: { role: "guest" } });
    expect((await verify(await headersOfCall(demoted))).claims).toEqual({ role: "guest" });
  });

  test("gains nothing for another tenant that lists the upstream, nor for a later one of the same id", async () => {
    const upstream = await started(startMock({ kind: "modern" }));
    const { tenant, headersOfCall } = await tenantWith(upstream, auth);
    const verify = await verifierFor(tenant, upstream.url);
    const { jwks_uri } = (await gateway.api("GET", `/identity/${tenant.id}`)).body;
    expect((await verify(await headersOfCall())).sub).toBe("user-1");
    expect((await (await fetch(jwks_uri)).json()).keys[0]).not.toHaveProperty("d");

    const other = await tenantWith(upstream, auth);
    await expect(verify(await other.headersOfCall())).rejects.toThrow("no applicable key");

    await gateway.api("DELETE", `/v1/tenants/${tenant.id}`, { token: gateway.operatorToken });
    const successor = await tenantWith(upstream, auth, tenant.id);
    await expect(verify(await successor.headersOfCall())).rejects.toThrow("no applicable key");
    expect((await fetch(jwks_uri)).status).toBe(404);
  });
});
