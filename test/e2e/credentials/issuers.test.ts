import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { decodeJwt, exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { afterAll, describe, expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { newVisitor, sendJson } from "../../support/oauth.ts";
import { startOidcProvider } from "../../support/oidc.ts";
import { rawClient } from "../../support/raw-client.ts";
import { listen, startMock, textResult } from "../../support/upstreams.ts";

const PATIENCE = { timeout: 30_000, interval: 250 };
const now = () => Math.floor(Date.now() / 1000);

const servers = [];

const gateway = await startGateway();
const identify = ({ headers }) => textResult(JSON.stringify(decodeJwt(headers.authorization.split(" ")[1])));
const upstream = await startMock({ kind: "modern", on: { "tools/call": identify } });
servers.push(gateway, upstream);
afterAll(() => Promise.all(servers.map((server) => server.stop())));

async function newKey(kid, alg = "ES256") {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  return { privateKey, header: { alg, kid }, jwk: { ...(await exportJWK(publicKey)), kid } };
}

/** A tenant with the upstreams `crm` and `wiki`, which tell who called, and one issuer. */
async function setUp(rules = {}) {
  const key = await newKey("first");
  const jwks = { keys: [key.jwk], fetches: 0, status: 200 };
  const server = await listen((_request, response) => {
    jwks.fetches++;
    sendJson(response, { keys: jwks.keys }, jwks.status);
  });
  servers.push(server);
  const entry = { issuer: "https://id.acme.example", jwksUrl: `${server.origin}/jwks`, ...rules };
  const tenant = await gateway.createTenant();
  const identified = upstream.entry({ auth: { type: "identity", claims: ["role"] } });
  const publish = (issuers) => tenant.publish({ issuers, upstreams: { crm: identified, wiki: identified } });
  await publish([entry]);

  const claims = (changes) => ({
    iss: entry.issuer,
    sub: "alice",
    aud: tenant.mcpUrl("crm"),
    iat: now(),
    exp: now() + 600,
    ...changes,
  });
  const sign = (changes = {}, { header, privateKey } = key) =>
    new SignJWT(claims(changes)).setProtectedHeader(header).sign(privateKey);
  const call = async (token, name = "crm") => rawClient(tenant.mcpUrl(name), await token, "modern").call("echo");
  const status = async (token, name = "crm") => (await call(token, name)).status;
  const seenAs = async (token) => JSON.parse((await call(token)).result.content[0].text);
  return { tenant, entry, key, jwks, publish, claims, sign, call, status, seenAs };
}

describe.concurrent("an issuer's token", () => {
  test("makes its holder a model with its claims, and never reaches the upstream", async () => {
    const { sign, seenAs, tenant } = await setUp();
    const token = await sign({ role: "support", actor: "host" });
    expect(await seenAs(token)).toMatchObject({
      sub: "https://id.acme.example#alice",
      actor: "model",
      claims: { role: "support" },
    });
    expect(JSON.stringify(upstream.seen)).not.toContain(token);
    const view = await tenant.api("POST", "/views", { token, body: { app: "any" } });
    expect(view.status).toBe(403);
  });

  test("is refused unless its issuer, audience, times, subject and signature all hold", async () => {
    const { tenant, claims, key, jwks, sign, status } = await setUp({ algorithms: ["ES256"] });
    const unlisted = await newKey("edwards", "Ed25519");
    jwks.keys.push(unlisted.jwk);
    const publicKeyAsSecret = {
      header: { alg: "HS256", kid: "first" },
      privateKey: Buffer.from(JSON.stringify(key.jwk)),
    };
    const bad = {
      "another issuer": sign({ iss: "https://id.acme.example/" }),
      "no audience": sign({ aud: undefined }),
      "another upstream": sign({ aud: tenant.mcpUrl("wiki") }),
      "a longer audience": sign({ aud: `${tenant.mcpUrl("crm")}x` }),
      "another tenant": sign({ aud: `${gateway.url}/mcp/other/crm` }),
      expired: sign({ exp: now() - 1 }),
      "no expiry": sign({ exp: undefined }),
      "a year's life": sign({ exp: now() + 365 * 86_400 }),
      "not valid yet": sign({ nbf: now() + 300 }),
      "dated ahead": sign({ iat: now() + 300 }),
      "no subject": sign({ sub: undefined }),
      "a subject that is no text": sign({ sub: 7 }),
      "a subject that no revocation could name": sign({ sub: "alice\n" }),
      "bound to a key": sign({ cnf: { jkt: "thumbprint" } }),
      "another key": sign({}, await newKey("first")),
      "an algorithm that is not listed": sign({}, unlisted),
      "HMAC under the public key": sign({}, publicKeyAsSecret),
      unsigned: new UnsecuredJWT(claims()).encode(),
      "not a JWT": "a.b.c",
    };
    expect(await status(sign())).toBe(200);
    for (const [fault, token] of Object.entries(bad)) expect(await status(token), fault).toBe(401);
  });

  test("reaches the upstreams that its audience covers", async () => {
    const { tenant, entry, publish, sign, status } = await setUp();
    const forCrm = await sign();
    const listed = await tenant.api("GET", "/upstreams", { token: forCrm });
    expect(JSON.stringify(listed.body)).toContain(tenant.mcpUrl("crm"));
    expect(JSON.stringify(listed.body)).not.toContain("wiki");
    expect([await status(forCrm), await status(forCrm, "wiki")]).toEqual([200, 401]);

    await publish([{ ...entry, audience: "api://acme" }]);
    const forAll = await sign({ aud: ["api://acme", "other"] });
    expect([await status(forAll), await status(forAll, "wiki"), await status(forCrm)]).toEqual([200, 200, 401]);
  });

  test("needs every scope that the issuer's entry lists", async () => {
    const { sign, status } = await setUp({ scopes: ["read", "write"] });
    const granted = [
      { scope: "write admin read" },
      { scp: ["read", "write"] },
      { scope: "read" },
      { scope: "readwrite" },
      {},
    ];
    expect(await Promise.all(granted.map((claims) => status(sign(claims))))).toEqual([200, 200, 401, 401, 401]);
  });

  test("names another user than the same subject from elsewhere", async () => {
    const { tenant, entry, publish, sign, seenAs } = await setUp();
    await publish([entry, { ...entry, issuer: "https://other.example" }]);
    const tokens = [
      sign(),
      sign({ iss: "https://other.example" }),
      tenant.token({ subject: "alice" }),
      tenant.token({ subject: "https://id.acme.example#alice" }),
    ];
    const subjects = await Promise.all(tokens.map(async (token) => (await seenAs(token)).sub));
    expect(new Set(subjects).size).toBe(4);
  });

  test("stops working when its user is revoked or its issuer is removed", async () => {
    const { tenant, entry, publish, sign, status } = await setUp();
    const [alice, bob] = [await sign({ iat: now() - 5 }), await sign({ sub: "bob" })];
    const ownAlice = await tenant.token({ subject: "alice" });
    expect([await status(alice), await status(bob)]).toEqual([200, 200]);
    await tenant.api("POST", "/revocations", { body: { subject: "alice", issuer: entry.issuer } });
    expect([await status(alice), await status(bob), await status(ownAlice)]).toEqual([401, 200, 200]);
    await publish([]);
    expect(await status(bob)).toBe(401);
  });

  test("causes one fetch of the keys for many users at once, and follows a rotation", async ({ expect }) => {
    const { jwks, sign, status } = await setUp();
    const users = await Promise.all(Array.from({ length: 20 }, (_, n) => sign({ sub: `user-${n}` })));
    expect(new Set(await Promise.all(users.map((token) => status(token))))).toEqual(new Set([200]));
    expect(jwks.fetches).toBe(1);

    const second = await newKey("second");
    jwks.keys = [second.jwk];
    await expect.poll(() => status(sign({}, second)), PATIENCE).toBe(200);
    // Every poll but the last came with an unknown key, and none of them was let through to the issuer.
    expect(jwks.fetches).toBe(2);
    expect(await status(sign({ sub: "late" }))).toBe(401);
  });

  test("without a kid is tried against the first ten keys that fit", async () => {
    const { jwks, sign, status } = await setUp();
    const keys = await Promise.all(Array.from({ length: 11 }, (_, n) => newKey(`key-${n}`)));
    jwks.keys = keys.map(({ jwk }) => jwk);
    const by = (key, claims = {}) => status(sign(claims, { ...key, header: { alg: "ES256" } }));
    expect([await by(keys[0]), await by(keys[9]), await by(keys[10])]).toEqual([200, 200, 401]);
    expect([await by(keys[1], { exp: now() - 60 }), await by(await newKey("unlisted"))]).toEqual([401, 401]);
  });

  test("is refused while the keys have never been fetched", async ({ expect }) => {
    const { jwks, sign, status } = await setUp();
    jwks.status = 503;
    expect(await status(sign())).toBe(401);
    jwks.status = 200;
    await expect.poll(() => status(sign()), PATIENCE).toBe(200);
  });

  test("is accepted on known keys during an outage", async ({ expect }) => {
    const { jwks, sign, status } = await setUp();
    expect(await status(sign())).toBe(200);
    jwks.status = 503;
    const unknown = await newKey("unknown");
    await expect.poll(async () => (await status(sign({}, unknown))) && jwks.fetches, PATIENCE).toBe(2);
    expect(await status(sign({ sub: "bob" }))).toBe(200);
  });
});

describe.concurrent("a client without a token", () => {
  test("is led to metadata that any page may read and that gives away no upstream's name", async () => {
    const { tenant, call } = await setUp({ scopes: ["read"] });
    for (const name of ["crm", "no-such-upstream"]) {
      const path = `/.well-known/oauth-protected-resource/mcp/${tenant.id}/${name}`;
      const refused = await call("", name);
      expect(refused.headers.get("www-authenticate")).toBe(
        `Bearer resource_metadata="${gateway.url}${path}", scope="read"`,
      );
      const metadata = await gateway.api("GET", path, { headers: { origin: "https://client.example" } });
      expect(metadata.headers.get("access-control-allow-origin")).toBe("*");
      expect(metadata.body).toMatchObject({
        resource: tenant.mcpUrl(name),
        authorization_servers: ["https://id.acme.example"],
      });
    }
  });

  test("gets a bare challenge where there is no issuer", async () => {
    const { tenant, publish, call } = await setUp();
    await publish([]);
    expect((await call("")).headers.get("www-authenticate")).toBe("Bearer");
    expect((await gateway.api("GET", `/.well-known/oauth-protected-resource/mcp/${tenant.id}/crm`)).status).toBe(404);
  });

  test("signs in with the official MCP client at a real provider, given only the endpoint's URL", async () => {
    const oidc = await startOidcProvider();
    servers.push(oidc);
    const { tenant, publish } = await setUp();
    await publish([oidc.entry]);

    const saved = {};
    const keep = (name) => (value) => void Object.assign(saved, { [name]: value });
    const redirectUrl = "http://127.0.0.1/never-visited";
    const authProvider = {
      redirectUrl,
      clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
      clientInformation: () => saved.client,
      saveClientInformation: keep("client"),
      tokens: () => saved.tokens,
      saveTokens: keep("tokens"),
      codeVerifier: () => saved.verifier,
      saveCodeVerifier: keep("verifier"),
      discoveryState: () => saved.discovery,
      saveDiscoveryState: keep("discovery"),
      redirectToAuthorization: keep("authorizationUrl"),
    };
    const transport = () => new StreamableHTTPClientTransport(new URL(tenant.mcpUrl("crm")), { authProvider });
    const client = new Client({ name: "stock", version: "1" });

    const first = transport();
    await expect(client.connect(first)).rejects.toThrow(UnauthorizedError);
    await first.finishAuth(new URL(await oidc.signIn(newVisitor(), saved.authorizationUrl, "carol")).searchParams);
    await client.connect(transport());
    const { content } = await client.callTool({ name: "echo", arguments: {} });
    expect(JSON.parse(content[0].text).sub).toBe(`${oidc.issuer}#carol`);
    await client.close();
  });
});
