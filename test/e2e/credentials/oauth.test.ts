import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import {
  beginConnecting,
  connectLink,
  connectUser,
  grantAs,
  newVisitor,
  sendJson,
  startAuthorizationServer,
  startProtectedUpstream,
} from "../../support/oauth.ts";
import { rawClient } from "../../support/raw-client.ts";
import { textResult } from "../../support/upstreams.ts";
import { stoppedAfterAll } from "./servers.ts";

const HOST = "https://chat.acme.example";
const PATIENCE = { timeout: 30_000, interval: 100 };

const started = stoppedAfterAll();

const gateway = await started(startGateway());

async function setUp({ auth = () => ({}), resourceMetadata = {}, kind = "modern", ...options } = {}) {
  const server = await started(startAuthorizationServer(options));
  const upstream = await started(startProtectedUpstream(server, resourceMetadata, kind));
  const tenant = await gateway.createTenant();
  const crm = upstream.entry({ auth: { type: "oauth", ...auth(server) } });
  const apps = { board: { upstream: "crm" } };
  const publish = (changes = {}) =>
    tenant.publish({ hostOrigins: [HOST], upstreams: { crm: { ...crm, ...changes } }, apps });
  await publish();
  const [alice, bob] = await Promise.all(["alice", "bob"].map((subject) => tenant.token({ subject })));
  const call = (token) => rawClient(tenant.mcpUrl("crm"), token, "modern").call("whoami");
  return {
    ...{ server, upstream, tenant, publish, alice, bob, call },
    /** The account that the upstream sees, or else why the call was refused. */
    whoami: (token) => call(token).then(({ result, reason }) => result?.content[0].text ?? reason),
    connect: (token, account) => connectUser(tenant, "crm", token, account),
    begin: (visit, token) => beginConnecting(visit, tenant, "crm", token),
    connection: (method, token) => tenant.api(method, "/connections/crm", { token }),
    refreshes: () => server.tokenRequests("refresh_token"),
  };
}

/** The code is dropped from the address bar, and then the user is told. */
async function expectTurnedAway(visit, callback) {
  const { location } = await visit(callback);
  expect(location).toBe(`${String(callback).split("?")[0]}#`);
  expect(await visit(location)).toMatchObject({
    status: 400,
    body: expect.stringContaining("not started in this browser"),
  });
}

describe.concurrent("connecting", () => {
  test("is asked for with a link, and gives each user their own grant", async () => {
    const { server, upstream, tenant, alice, bob, call, whoami, connect, connection } = await setUp();
    const url = connectLink(tenant, "crm");
    expect((await call(alice)).error).toMatchObject({
      message: expect.stringContaining(url),
      data: { reason: "authorization_required", url },
    });
    expect((await connection("GET", alice)).body).toEqual({ connected: false, url });

    await connect(alice, "alice@crm");
    expect([await whoami(alice), await whoami(bob)]).toEqual(["alice@crm", "authorization_required"]);
    await connect(bob, "bob@crm");
    expect([await whoami(alice), await whoami(bob)]).toEqual(["alice@crm", "bob@crm"]);
    expect((await connection("GET", alice)).body).toEqual({ connected: true });

    expect(server.requests.filter(({ path }) => path === "/register")).toHaveLength(1);
    const asked = {
      resource: upstream.url,
      scope: "read",
      code_challenge_method: "S256",
      redirect_uri: `${url}/callback`,
    };
    expect(server.requests.find(({ path }) => path === "/authorize").params).toMatchObject(asked);
    expect(server.tokenRequests("authorization_code")[0].params.resource).toBe(upstream.url);
  });

  test("shares neither grants nor a client with another tenant", async () => {
    const { server, upstream, alice, connect } = await setUp();
    await connect(alice, "alice@crm");
    const other = await gateway.createTenant();
    await other.publish({ upstreams: { crm: upstream.entry({ auth: { type: "oauth" } }) } });
    const namesake = await other.token({ subject: "alice" });
    expect((await other.api("GET", "/connections/crm", { token: namesake })).body.connected).toBe(false);
    await connectUser(other, "crm", namesake);
    expect(server.clients.size).toBe(2);
  });

  test("takes a registered client's secret only to the policy's issuer, whatever the upstream names", async () => {
    const named = await started(startAuthorizationServer());
    const { server, tenant, alice, begin, connect, whoami } = await setUp({
      clients: new Map([["acme", "right"]]),
      auth: ({ issuer }) => ({ issuer, clientId: "acme", secret: "key", scopes: ["write"] }),
      resourceMetadata: { authorization_servers: [named.issuer] },
    });
    expect((await begin(newVisitor(), alice)).status).toBe(503);
    expect((await tenant.api("GET", "/connections/crm", { token: alice })).body.detail).toContain("key is not stored");
    const store = (value) => tenant.api("PUT", "/secrets/key", { body: { value } });
    await store("right");
    await connect(alice, "alice@crm");
    expect(server.requests.find(({ path }) => path === "/authorize").params).toMatchObject({
      client_id: "acme",
      scope: "write",
    });

    server.clients.set("acme", "rotated");
    server.accessTokens.clear();
    expect(await whoami(alice)).toBe("token_unavailable");
    await store("rotated");
    expect(await whoami(alice)).toBe("alice@crm");
    expect(named.requests).toEqual([]);
  });

  test.each([
    ["lacks PKCE", { metadata: { code_challenge_methods_supported: undefined } }, "PKCE"],
    ["claims to be another", { metadata: { issuer: "https://honest.example" } }, "not the issuer"],
    ["registers no clients", { metadata: { registration_endpoint: undefined } }, "clientId"],
    ["sends the browser off the web", { metadata: { authorization_endpoint: "app://authorize" } }, "https URL"],
    ["belongs to another resource", { resourceMetadata: { resource: "https://bank.example/mcp" } }, "another resource"],
  ])("does not begin with a server that %s", async (_fault, options, cause) => {
    const { alice, begin } = await setUp(options);
    expect(await begin(newVisitor(), alice)).toMatchObject({ status: 502, body: expect.stringContaining(cause) });
  });

  test("passes what discovery finds through the URL guard", async () => {
    const ours = `${gateway.url}/healthz`;
    const refused = expect.stringContaining("must not point at this gateway");
    for (const options of [
      { resourceMetadata: { authorization_servers: [ours] } },
      { metadata: { registration_endpoint: ours } },
    ]) {
      const { alice, begin } = await setUp(options);
      expect((await begin(newVisitor(), alice)).body).toEqual(refused);
    }
    const { alice, connect } = await setUp({ metadata: { token_endpoint: ours } });
    await expect(connect(alice)).rejects.toThrow("must not point at this gateway");
  });
});

describe.concurrent("a grant lands in no other account", () => {
  test("when the authorization URL is forwarded to someone else", async () => {
    const { server, alice, bob, begin, whoami } = await setUp();
    const [bobs, alices] = [newVisitor(), newVisitor()];
    const forwarded = (await begin(bobs, bob)).location;
    await expectTurnedAway(alices, await grantAs("alice@crm", forwarded));
    await begin(alices, alice);
    await expectTurnedAway(alices, await grantAs("alice@crm", forwarded));

    expect(server.tokenRequests("authorization_code")).toEqual([]);
    expect([await whoami(alice), await whoami(bob)]).toEqual(["authorization_required", "authorization_required"]);
  });

  test("when someone's code is put into another's callback", async () => {
    const { alice, bob, begin, whoami } = await setUp();
    const [bobs, alices] = [newVisitor(), newVisitor()];
    const callback = new URL(await grantAs("bob@crm", (await begin(bobs, bob)).location));
    callback.searchParams.set("state", new URL((await begin(alices, alice)).location).searchParams.get("state"));
    expect((await alices(callback)).body).toContain("invalid_grant");
    expect(await whoami(alice)).toBe("authorization_required");
  });

  test("because only a page in hostOrigins may say who the user is", async () => {
    const { tenant, bob } = await setUp();
    const post = (origin, more = {}) =>
      newVisitor()(connectLink(tenant, "crm"), { origin, form: { token: bob, ...more } });
    const stranger = "https://stranger.example";
    for (const refused of [
      await post(stranger),
      await post(stranger, { opener: HOST }),
      await post("null"),
      await post(undefined),
      await post(gateway.url, { opener: stranger }),
      await post(gateway.url, { opener: "" }),
      await post(gateway.url, { opener: "<script>alert(1)</script>" }),
    ]) {
      expect(refused.status).toBe(403);
      expect(refused.headers.has("set-cookie")).toBe(false);
      expect(refused.body).not.toContain("<script");
    }
    expect([(await post(HOST)).status, (await post(gateway.url, { opener: HOST })).status]).toEqual([303, 303]);
  });

  test("because beginning takes a live token for that upstream", async () => {
    const { tenant, begin } = await setUp();
    const elsewhere = await tenant.token({ upstreams: ["wiki"] });
    const foreign = await (await gateway.createTenant()).token();
    for (const token of ["", "a\r\nb", tenant.apiKey, elsewhere, foreign]) {
      expect((await begin(newVisitor(), token)).status).toBe(403);
    }
  });

  test("when the user is revoked, or the upstream moved, during the sign-in", async () => {
    const { server, tenant, upstream, publish, alice, bob, begin } = await setUp();
    const [bobs, alices] = [newVisitor(), newVisitor()];
    const alicesCallback = await grantAs("alice@crm", (await begin(alices, alice)).location);
    const bobsCallback = await grantAs("bob@crm", (await begin(bobs, bob)).location);
    await tenant.api("POST", "/revocations", { body: { subject: "alice" } });
    expect((await alices(alicesCallback)).status).toBe(403);
    await publish({ url: `${upstream.url}/moved` });
    await expectTurnedAway(bobs, bobsCallback);
    expect(server.tokenRequests("authorization_code")).toEqual([]);
  });

  test("when the answer names another issuer or none, is a refusal, or comes twice", async () => {
    const { server, alice, begin } = await setUp();
    const visit = newVisitor();
    const answer = async (edit) => {
      const callback = new URL(await grantAs("alice@crm", (await begin(visit, alice)).location));
      edit(callback.searchParams);
      return { callback, ...(await visit(callback)) };
    };
    expect((await answer((query) => query.set("iss", "https://other.example"))).body).toContain("not the issuer");
    expect((await answer((query) => query.delete("iss"))).body).toContain("not the issuer");
    expect((await answer((query) => [query.delete("code"), query.set("error", "access_denied")])).body).toContain(
      "not granted",
    );
    expect(server.tokenRequests("authorization_code")).toEqual([]);

    const { status, callback } = await answer(() => {});
    expect(status).toBe(200);
    await expectTurnedAway(visit, callback);
  });
});

describe.concurrent("a grant", () => {
  const fifty = (work) => Promise.all(Array.from({ length: 50 }, work));

  async function connectedButExpired(options = {}) {
    const made = await setUp({ lifetimeSeconds: 1, ...options });
    await made.connect(made.alice, "alice@crm");
    made.server.lifetimeSeconds = 3600;
    await sleep(1100);
    return made;
  }

  test("is refreshed once by 50 concurrent calls at expiry, and its rotated refresh token is kept", async () => {
    const { server, alice, whoami, refreshes } = await connectedButExpired();
    expect(await fifty(() => whoami(alice))).toEqual(Array(50).fill("alice@crm"));
    expect(refreshes()).toHaveLength(1);

    server.accessTokens.clear();
    expect(await fifty(() => whoami(alice))).toEqual(Array(50).fill("alice@crm"));
    expect(refreshes()).toHaveLength(2);
  });

  test("that was revoked asks to connect again", async () => {
    const { server, alice, whoami, connect, connection } = await setUp();
    await connect(alice, "alice@crm");
    expect(await whoami(alice)).toBe("alice@crm");
    server.accessTokens.clear();
    server.refreshTokens.clear();
    expect(await whoami(alice)).toBe("authorization_required");
    expect((await connection("GET", alice)).body.connected).toBe(false);
    await connect(alice, "alice@work");
    expect(await whoami(alice)).toBe("alice@work");
  });

  test.for([
    ["bad_refresh_token", 200, "authorization_required"],
    ["invalid_refresh_token", 200, "authorization_required"],
    ["interaction_required", 400, "authorization_required"],
    ["temporarily_unavailable", 400, "token_unavailable"],
  ])("whose refresh is answered %s with status %i gives %s", async ([error, status, reason], { expect }) => {
    const { server, alice, whoami } = await connectedButExpired();
    server.intercept = (_request, response) => sendJson(response, { error }, status);
    expect(await whoami(alice)).toBe(reason);
  });

  test.for(["legacy", "sse"])(
    "keeps its %s sessions through a refresh, and leaves none to the next",
    async (kind, { expect }) => {
      const { server, upstream, tenant, alice, whoami, connect } = await setUp({ kind });
      // Like many servers, this one notes who the user is when a session opens.
      upstream.on["tools/call"] = ({ state, headers }) => {
        state.account ??= server.accountOf(headers.authorization);
        state.calls = (state.calls ?? 0) + 1;
        return textResult(`${state.account} ${state.calls}`);
      };
      await connect(alice, "home");
      const own = await rawClient(tenant.mcpUrl("crm"), alice, "legacy").connect();
      const both = async () => {
        const { result, reason } = await own.call("whoami");
        return [await whoami(alice), result?.content[0].text ?? reason];
      };
      expect(await both()).toEqual(["home 1", "home 1"]);
      server.accessTokens.clear();
      expect(await both()).toEqual(["home 2", "home 2"]);
      await connect(alice, "work");
      expect(await both()).toEqual(["work 1", "session_not_found"]);
      await own.connect();
      expect(await both()).toEqual(["work 2", "work 1"]);
    },
  );

  test("is got through a firewall that wants a User-Agent", async () => {
    const { server, alice, connect } = await setUp();
    await connect(alice);
    const fromGateway = server.requests.filter(({ path }) => path !== "/authorize");
    expect(new Set(fromGateway.map(({ headers }) => headers["user-agent"]))).toEqual(new Set(["sallyport"]));
  });

  test("outlasts an outage of the authorization server", async () => {
    const { server, alice, whoami, connection } = await connectedButExpired();
    server.intercept = (_request, response) => response.writeHead(503).end("<h1>Down</h1>");
    expect(await whoami(alice)).toBe("token_unavailable");
    expect((await connection("GET", alice)).status).toBe(502);
    server.intercept = undefined;
    expect(await whoami(alice)).toBe("alice@crm");
  });

  test("whose client the server has forgotten leads to a new registration", async () => {
    const { server, alice, whoami, connect } = await connectedButExpired();
    server.clients.clear();
    expect(await whoami(alice)).toBe("authorization_required");
    await connect(alice, "alice@crm");
    expect(await whoami(alice)).toBe("alice@crm");
  });

  test("without a lifetime or a refresh token serves until the upstream rejects it", async () => {
    const { server, alice, whoami, connect } = await setUp();
    server.accessTokens.set("lasting", { account: "alice@crm" });
    server.intercept = ({ path }, response) =>
      path === "/token" && sendJson(response, { token_type: "bearer", access_token: "lasting" });
    await connect(alice);
    expect(await whoami(alice)).toBe("alice@crm");
    server.accessTokens.clear();
    expect(await whoami(alice)).toBe("authorization_required");
  });

  test("ends when its user disconnects, here and at the authorization server", async ({ expect }) => {
    const { server, tenant, alice, bob, whoami, connect, connection } = await setUp();
    await connect(alice, "alice@crm");
    await connect(bob, "bob@crm");
    await whoami(alice);
    expect((await connection("DELETE", alice)).status).toBe(204);
    expect([await whoami(alice), await whoami(bob)]).toEqual(["authorization_required", "bob@crm"]);
    await expect
      .poll(() => [...server.refreshTokens.values()].map(({ account }) => account), PATIENCE)
      .toEqual(["bob@crm"]);
    const { events } = (await tenant.api("GET", "/audit?subject=alice")).body;
    expect(events.map(({ reason }) => reason)).toEqual(
      expect.arrayContaining(["upstream_connected", "upstream_disconnected"]),
    );
  });

  test("ends on a disconnect even while the policy asks for none", async () => {
    const { publish, alice, whoami, connect, connection } = await setUp();
    await connect(alice, "alice@crm");
    await publish({ auth: undefined });
    expect((await connection("DELETE", alice)).status).toBe(204);
    await publish();
    expect(await whoami(alice)).toBe("authorization_required");
  });

  test("can be added with a view's token, but not replaced with one", async () => {
    const { tenant, alice, whoami, connect } = await setUp();
    const { token } = await tenant.view(tenant.apiKey, { app: "board", subject: "alice" });
    await connect(token, "alice@crm");
    await expect(connect(token, "mallory@crm")).rejects.toThrow("already connected");
    expect(await whoami(alice)).toBe("alice@crm");
    await connect(alice, "alice@work");
    expect(await whoami(alice)).toBe("alice@work");
  });

  test("is not brought back by a refresh that was under way during the disconnect", async ({ expect }) => {
    const { server, tenant, alice, whoami, connection, refreshes } = await connectedButExpired();
    const held = Promise.withResolvers();
    server.intercept = () => held.promise;
    const refreshing = whoami(alice);
    await expect.poll(refreshes, PATIENCE).toHaveLength(1);
    const disconnecting = connection("DELETE", alice);
    await expect
      .poll(async () => JSON.stringify((await tenant.api("GET", "/audit")).body), PATIENCE)
      .toContain("upstream_disconnected");
    held.resolve(false);
    await Promise.all([refreshing, disconnecting]);
    expect(await whoami(alice)).toBe("authorization_required");
  });

  test("keeps its rotated refresh token when the caller hangs up during the refresh", async ({ expect }) => {
    const { server, tenant, alice, whoami, refreshes } = await connectedButExpired();
    const held = Promise.withResolvers();
    server.intercept = () => held.promise;
    const hangUp = new AbortController();
    const call = rawClient(tenant.mcpUrl("crm"), alice, "modern").call("whoami", {}, { signal: hangUp.signal });
    await expect.poll(refreshes, PATIENCE).toHaveLength(1);
    hangUp.abort();
    await expect(call).rejects.toThrow("aborted");
    await gateway.api("GET", "/healthz");
    held.resolve(false);
    await expect.poll(() => server.accessTokens.size, PATIENCE).toBe(2);
    expect(await whoami(alice)).toBe("alice@crm");
    expect(refreshes()).toHaveLength(1);
  });

  test("is never sent to the upstream's new URL", async () => {
    const { server, publish, alice, whoami, connect } = await setUp();
    await connect(alice, "alice@crm");
    await whoami(alice);
    const moved = await started(startProtectedUpstream(server));
    await publish();
    expect(await whoami(alice)).toBe("alice@crm");
    await publish({ url: moved.url });
    expect(await whoami(alice)).toBe("authorization_required");
    expect(moved.seen).toEqual([]);
  });
});
