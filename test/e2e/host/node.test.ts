import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { startMock, tool } from "../../support/upstreams.ts";

// The tests need a newer Node than the package does, so this takes away what Node 20 lacks.
const ON_NODE_20 = `
for (const [owner, name] of [[Array, "fromAsync"], [Promise, "withResolvers"], [Promise, "try"], [Object, "groupBy"],
  [Map, "groupBy"], [Uint8Array, "fromBase64"], [globalThis, "navigator"]]) delete owner[name];
const { relayClient } = await import("sallyport/host");
const [url, token] = process.argv.slice(1);
const client = relayClient({ url, token: () => token });
console.log(JSON.stringify([(await client.listTools()).map(({ name }) => name), await client.callTool("echo")]));
`;

test("relayClient lists and calls tools with what Node 20 has", async () => {
  const [gateway, mock] = await Promise.all([startGateway(), startMock({ tools: [tool("echo")] })]);
  onTestFinished(async () => void (await Promise.all([gateway.stop(), mock.stop()])));
  const tenant = await gateway.createTenant();
  await tenant.publish({ upstreams: { mock: mock.entry() } });
  const args = ["--input-type=module", "-e", ON_NODE_20, `${gateway.url}/mcp/${tenant.id}/mock`, await tenant.token()];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  expect(JSON.parse(stdout)).toMatchObject([["echo"], { content: [{ type: "text" }] }]);
});
