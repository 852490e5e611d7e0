import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { connectUser, sendJson, startAuthorizationServer, startProtectedUpstream } from "../../support/oauth.ts";
import { rawClient } from "../../support/raw-client.ts";
import { startMock } from "../../support/upstreams.ts";

/** Starts every stored secret, and every token and client secret that the authorization server issues. */
const MARKER = `marker${randomBytes(9).toString("hex")}`;
const newSecret = () => randomBytes(32).toString("hex");
const FIRST_SECRET = newSecret();
const NAMES = ["bearer", "header", "service", "registered", "dynamic", "identity"];

const answers = [];

function noted(answer) {
  answers.push(JSON.stringify({ ...answer, headers: [...answer.headers] }));
  return answer;
}

/** What each upstream's call came to: "ok", or the reason for its refusal. */
async function callAll() {
  const token = await tenant.token();
  const call = (name) => rawClient(tenant.mcpUrl(name), token, "modern").call("whoami");
  return Promise.all(NAMES.map(async (name) => noted(await call(name)).error?.data.reason ?? "ok"));
}

const gateway = await startGateway({ env: { SALLYPORT_GATEWAY_SECRET: FIRST_SECRET } });
const server = await startAuthorizationServer({ prefix: MARKER, clients: new Map([["acme", `${MARKER}-stored`]]) });
const guarded = await startProtectedUpstream(server);
const open = await startMock({ kind: "modern", tools: guarded.tools });
const tenant = await gateway.createTenant();
const client = { clientId: "acme", secret: "key" };
await tenant.publish({
  upstreams: {
    bearer: open.entry({ auth: { type: "bearer", secret: "key" } }),
    header: open.entry({ auth: { type: "header", name: "X-Api-Key", secret: "key" } }),
    service: guarded.entry({ auth: { type: "client_credentials", tokenUrl: server.tokenUrl, ...client } }),
    registered: guarded.entry({ auth: { type: "oauth", issuer: server.issuer, ...client } }),
    dynamic: guarded.entry({ auth: { type: "oauth" } }),
    identity: open.entry({ auth: { type: "identity" } }),
  },
});
noted(await tenant.api("PUT", "/secrets/key", { body: { value: `${MARKER}-stored` } }));
for (const name of ["registered", "dynamic"]) noted(await connectUser(tenant, name, await tenant.token()));
afterAll(() => Promise.all([gateway, server, open, guarded].map((started) => started.stop())));

test("secrets, grants, clients and the identity key survive a rotation of the gateway secret", async () => {
  const { jwks_uri } = (await gateway.api("GET", `/identity/${tenant.id}`)).body;
  const keys = await (await fetch(jwks_uri)).json();
  expect(await callAll()).toEqual(NAMES.map(() => "ok"));

  const secret = newSecret();
  await gateway.restart({ env: { SALLYPORT_GATEWAY_SECRET: secret, SALLYPORT_GATEWAY_SECRET_PREVIOUS: FIRST_SECRET } });
  await gateway.api("POST", "/v1/reseal", { token: gateway.operatorToken });
  await gateway.restart({ env: { SALLYPORT_GATEWAY_SECRET: secret } });

  expect(await callAll()).toEqual(NAMES.map(() => "ok"));
  expect(await (await fetch(jwks_uri)).json()).toEqual(keys);
  await connectUser(tenant, "dynamic", await tenant.token({ subject: "newcomer" }));
  expect(server.requests.filter(({ path }) => path === "/register")).toHaveLength(1);
});

test("a marker secret is nowhere in the data folder, the logs or any answer, even when servers echo it", async () => {
  expect(await callAll()).toEqual(NAMES.map(() => "ok"));
  expect(JSON.stringify(open.seen)).toContain(MARKER);

  const echo = (status) => (request, response) =>
    response.writeHead(status, { "www-authenticate": `Bearer error="${MARKER}"` }).end(JSON.stringify(request.headers));
  const tokenEndpoints = [
    (response) => sendJson(response, { error: MARKER, error_description: MARKER }, 400),
    (response) => sendJson(response, { error: "invalid_request", error_description: MARKER }, 400),
    (response) => response.end(MARKER),
    (response) => sendJson(response, { token_type: "Bearer", access_token: `${MARKER}\n` }),
  ];
  const token = await tenant.token();
  for (const [n, answer] of tokenEndpoints.entries()) {
    open.intercept = echo(n % 2 ? 401 : 500);
    guarded.intercept = echo(401);
    server.intercept = ({ path }, response) => path === "/token" && answer(response);
    expect(await callAll()).not.toContain("ok");
    answers.push(await connectUser(tenant, "registered", token).then(() => expect.unreachable(), String));
  }

  noted(await tenant.api("PUT", "/secrets/key", { body: { value: `${MARKER}\n` } }));
  noted(
    await tenant.api("PUT", "/secrets/key", {
      body: `{"value":${MARKER}}`,
      headers: { "content-type": "application/json" },
    }),
  );
  for (const path of ["/upstreams", "/connections/dynamic"]) noted(await tenant.api("GET", path, { token }));
  await gateway.api("POST", "/v1/flush", { token: gateway.operatorToken });
  for (const path of ["/secrets", "/secrets/key", "/policy", "/audit", "/audit/export"])
    noted(await tenant.api("GET", path));
  await gateway.kill("SIGTERM");

  const files = readdirSync(gateway.dataDir, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const data = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join("");
  const places = { data, logs: gateway.logs(), answers: answers.join("") };
  expect(data).toContain("grant/dynamic");
  expect(places.logs).toContain("secret_set");
  expect(places.answers).toContain("token_unavailable");

  // In base64, a text has one spelling for each of the three offsets at which it can start.
  const encoded = ["", "-", "--"].map((shift) => btoa(shift + MARKER).slice(4, -4));
  for (const [place, text] of Object.entries(places)) {
    for (const spelling of [MARKER, Buffer.from(MARKER).toString("hex"), ...encoded, '"d":"']) {
      expect(text.includes(spelling), `${spelling} in the ${place}`).toBe(false);
    }
  }
});
