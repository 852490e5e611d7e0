import { execFile } from "node:child_process";
import { request as httpRequest } from "node:http";
import { pipeline } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { afterAll, expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { LEGACY, listen, MODERN } from "../../support/upstreams.ts";
import { startFixture } from "./fixture.ts";

const SUITE = "node_modules/@modelcontextprotocol/conformance/dist/index.js";

const [gateway, fixture] = await Promise.all([startGateway(), startFixture()]);
const tenant = await gateway.createTenant();
await tenant.publish({
  hostOrigins: ["http://localhost:*"],
  upstreams: { fixture: { url: `${fixture.origin}/mcp`, tools: { "*": {} }, resources: ["*"], prompts: ["*"] } },
});
// The suite sends no token, so this adds one. Host and Origin pass as the suite sent them.
const authorization = `Bearer ${await tenant.token()}`;
const front = await listen((request, response) => {
  const headers = { ...request.headers, authorization };
  const path = `/mcp/${tenant.id}/fixture`;
  const onward = httpRequest(
    { host: "127.0.0.1", port: gateway.port, path, method: request.method, headers },
    (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      pipeline(answer, response, () => {});
    },
  );
  pipeline(request, onward, () => {});
});

afterAll(() => Promise.all([front.stop(), fixture.stop(), gateway.stop()]));

function runSuite(origin, revision) {
  const url = `${origin.replace("127.0.0.1", "localhost")}/mcp`;
  return new Promise((resolve) => {
    const args = [SUITE, "server", "--url", url, "--requirements", revision];
    execFile(process.execPath, args, { maxBuffer: 2 ** 26 }, (error, stdout) => {
      resolve({ exitCode: error?.code ?? 0, output: stripVTControlCharacters(stdout) });
    });
  });
}

test.concurrent.for([LEGACY, MODERN])(
  "every scenario that %s requires passes, directly and relayed",
  { timeout: 240_000 },
  async (revision) => {
    const summaries = [];
    for (const { origin } of [fixture, front]) {
      const { exitCode, output } = await runSuite(origin, revision);
      const summary = output.slice(output.indexOf("=== SUMMARY ==="));
      if (process.env.CONFORMANCE_OUTPUT) console.log(process.env.CONFORMANCE_OUTPUT === "all" ? output : summary);
      expect(exitCode, summary).toBe(0);
      summaries.push(summary.split(/^Total/m)[0].match(/^✓ .*/gm));
    }
    const [direct, relayed] = summaries;
    expect(direct.length).toBeGreaterThanOrEqual(30);
    expect(relayed).toEqual(expect.arrayContaining(direct));
  },
);
