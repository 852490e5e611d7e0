// node test/e2e/stored-data/write.ts NAME: has the built Worker store one of everything, and saves that as
// samples/NAME.sql, with the throwaway keys that open it and what it answered in samples/NAME.json.
// Add a sample after a release that changes what is stored. Never rewrite one: it stands for data that users have.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connectUser, startAuthorizationServer, startProtectedUpstream } from "../../support/oauth.ts";
import { rawClient } from "../../support/raw-client.ts";
import { startMock, tool } from "../../support/upstreams.ts";
import { startRig } from "../rules/rig.ts";
import { dump } from "./dump.ts";

const [name] = process.argv.slice(2);
assert(name, "Name the sample");
const dataDir = mkdtempSync(join(tmpdir(), "sallyport-sample-"));
const gatewaySecret = `for-tests-only-${randomBytes(16).toString("hex")}`;
const rig = await startRig({ dataDir, gatewaySecret });
// In the future, so that nothing has expired when a test sets its clock to this time, and no alarm is due.
await rig.advance(Date.UTC(2200, 0) - Date.now());

const mock = await startMock({ kind: "modern", tools: [tool("limited"), tool("held")] });
const server = await startAuthorizationServer();
const personal = await startProtectedUpstream(server);
const tenant = await rig.createTenant("acme");
const tools = { limited: { limit: "3/day" }, held: { approval: true } };
await tenant.api("PUT", "/secrets/crm", { body: { value: "the-stored-secret" } });
await tenant.publish({
  upstreams: {
    crm: mock.entry({ auth: { type: "bearer", secret: "crm" }, tools }),
    personal: personal.entry({ auth: { type: "oauth" } }),
  },
});
const [token, revokedToken] = [await tenant.token(), await tenant.token({ subject: "former" })];
await tenant.api("POST", "/revocations", { body: { subject: "former" } });
await connectUser(tenant, "personal", token);
const client = rawClient(tenant.mcpUrl("crm"), token, "modern");
await client.call("limited");
const { approvalId } = (await client.call("held", { amount: 5 })).error.data;

// The last call, below, is in none of these answers.
const trail = [
  `audit?until=${new Date((await rig.advance(1000)).now).toISOString()}`,
  "audit?tool=held",
  "audit/counts?tool=held",
];
const answers = {};
for (const path of ["policy", "policy/versions", "policy-keys", "keys", "secrets", "approvals", ...trail])
  answers[path] = (await tenant.api("GET", `/${path}`)).body;
const jwksPath = new URL((await rig.api("GET", "/identity/acme")).body.jwks_uri).pathname;
const jwks = (await rig.api("GET", jwksPath)).body;

// Nothing reads the trail after this call, so its event stays in an inbox.
const inInbox = (await client.call("limited")).headers.get("sallyport-request-id");
await rig.api("POST", "/v1/flush", { token: rig.operatorToken });
const { now } = await rig.set();
await Promise.all([rig, mock, server, personal].map((running) => running.stop()));

const { apiKey, privateJwk } = tenant;
const credentials = { gatewaySecret, apiKey, privateJwk, token, revokedToken };
const sample = { now, ...credentials, approvalId, inInbox, jwksPath, jwks, answers };
const file = join(import.meta.dirname, "samples", name);
writeFileSync(`${file}.sql`, dump(dataDir), { flag: "wx" });
writeFileSync(`${file}.json`, `${JSON.stringify(sample, null, 2)}\n`);
rmSync(dataDir, { recursive: true });
