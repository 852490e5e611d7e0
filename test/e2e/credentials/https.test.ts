import { afterAll, expect, test } from "vitest";
import { generatePolicyKey, signPolicy } from "../../../src/policy/signing.ts";
import { fetchHost, startGateway } from "../../support/gateway.ts";
import { grantAs, newVisitor, startAuthorizationServer, startProtectedUpstream } from "../../support/oauth.ts";

// A gateway behind a proxy that ends TLS. Its name is under .localhost, and requests reach it over plain loopback.
const PUBLIC = "https://gateway.localhost";

const gateway = await startGateway({ args: ["--gateway-url", PUBLIC, "--sandbox-url", "https://sandbox.localhost"] });
const server = await startAuthorizationServer({ metadata: { client_id_metadata_document_supported: true } });
const upstream = await startProtectedUpstream(server);
afterAll(() => Promise.all([gateway, server, upstream].map((started) => started.stop())));

const behindProxy = (url) => url.replace(PUBLIC, `http://gateway.localhost:${gateway.port}`);

test("on https the gateway is known by a client metadata document, and its cookie cannot be planted", async () => {
  const visit = newVisitor();
  const api = async (method, path, token, body) => {
    const type = typeof body === "string" ? "application/jose" : "application/json";
    const headers = { authorization: `Bearer ${token}`, "content-type": type };
    const sent = typeof body === "string" ? body : JSON.stringify(body);
    return (await fetchHost(behindProxy(`${PUBLIC}/v1/tenants${path}`), { method, headers, body: sent })).json();
  };
  const { privateJwk, publicJwk } = await generatePolicyKey();
  const { apiKey } = await api("POST", "", gateway.operatorToken, { id: "acme", policyKeys: [publicJwk] });
  const policy = { tenant: "acme", version: 1, upstreams: { crm: upstream.entry({ auth: { type: "oauth" } }) } };
  await api("PUT", "/acme/policy", apiKey, await signPolicy(policy, privateJwk));
  const { token } = await api("POST", "/acme/tokens", apiKey, { subject: "alice" });

  const link = `${PUBLIC}/connect/acme/crm`;
  const begun = await visit(behindProxy(link), { form: { token }, origin: PUBLIC });
  const cookie = begun.headers.get("set-cookie");
  expect(cookie).toMatch(/^__Host-/);
  expect(cookie.split("; ")).toEqual(expect.arrayContaining(["Secure", "HttpOnly", "SameSite=Lax", "Path=/"]));

  const clientId = new URL(begun.location).searchParams.get("client_id");
  const document = JSON.parse((await visit(behindProxy(clientId))).body);
  expect(document).toMatchObject({
    client_id: clientId,
    client_name: expect.stringContaining("acme"),
    redirect_uris: [`${link}/callback`],
  });
  expect((await visit(behindProxy(`${clientId}0`))).status).toBe(404);

  server.clients.set(clientId, undefined);
  expect((await visit(behindProxy(await grantAs("alice@crm", begun.location)))).status).toBe(200);
  expect(await api("GET", "/acme/connections/crm", token)).toEqual({ connected: true });
  expect(server.requests.map(({ path }) => path)).not.toContain("/register");
});
