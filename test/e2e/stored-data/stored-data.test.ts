// What earlier releases stored must keep opening. write.ts made the samples.
import { globSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { signPolicy } from "../../../src/policy/signing.ts";
import { rawClient } from "../../support/raw-client.ts";
import { startMock, tool } from "../../support/upstreams.ts";
import { startRig } from "../rules/rig.ts";
import { restore } from "./dump.ts";

const folder = join(import.meta.dirname, "samples");
const read = (file) => readFileSync(join(folder, file), "utf8");

test.each(globSync("*.sql", { cwd: folder }))("the data in %s opens whole", async (file) => {
  const sample = JSON.parse(read(file.replace(/sql$/, "json")));
  const dataDir = mkdtempSync(join(tmpdir(), "sallyport-sample-"));
  restore(read(file), dataDir);
  const rig = await startRig({ dataDir, gatewaySecret: sample.gatewaySecret });
  const mock = await startMock({ kind: "modern", tools: [tool("limited"), tool("held")] });
  onTestFinished(() => Promise.all([rig.stop(), mock.stop()]).then(() => rmSync(dataDir, { recursive: true })));
  await rig.advance(sample.now - Date.now());
  const api = (method, path, more = {}) =>
    rig.api(method, `/v1/tenants/acme/${path}`, { token: sample.apiKey, ...more });

  expect((await api("GET", `audit?requestId=${sample.inInbox}`)).body.events).toMatchObject([{ tool: "limited" }]);
  for (const [path, answer] of Object.entries(sample.answers)) {
    expect((await api("GET", path)).body, path).toMatchObject(answer);
  }
  expect((await rig.api("GET", sample.jwksPath)).body).toEqual(sample.jwks);
  expect((await api("GET", "connections/personal", { token: sample.token })).body).toEqual({ connected: true });
  expect((await api("GET", "upstreams", { token: sample.revokedToken })).status).toBe(401);

  // The stored policy names a port that is long gone.
  const { policy } = sample.answers.policy;
  const next = { ...policy, version: 2, upstreams: { crm: { ...policy.upstreams.crm, url: mock.url } } };
  expect((await api("PUT", "policy", { body: await signPolicy(next, sample.privateJwk) })).status).toBe(200);
  const client = rawClient(`${rig.url}/mcp/acme/crm`, sample.token, "modern");
  expect((await client.call("limited")).error).toBeUndefined();
  expect(mock.calls()[0].headers.authorization).toBe("Bearer the-stored-secret");
  expect((await client.call("limited")).reason).toBe("rate_limited");
  await api("POST", `approvals/${sample.approvalId}`, { body: { approved: true } });
  expect((await client.call("held", { amount: 5 })).error).toBeUndefined();
});
