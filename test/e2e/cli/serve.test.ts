import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { startWorkerd } from "../../../src/cli/serve/workerd.ts";
import { createProject } from "../../support/cli.ts";
import { startGateway, type TestGateway } from "../../support/gateway.ts";
import { answerOf, rawClient } from "../../support/raw-client.ts";
import { listen, startMock, textResult } from "../../support/upstreams.ts";

const PATIENT = { timeout: 30_000 };
const project = createProject();
let gateway: TestGateway;
beforeAll(async () => {
  gateway = await startGateway({ args: ["--drain-seconds", "3000"] });
});
afterAll(async () => {
  await gateway.stop();
  project.remove();
});

function descendants(pid: number): number[] {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,ppid="], { encoding: "utf8" }).trim().split("\n");
  const pairs = rows.map((row) => row.trim().split(/\s+/).map(Number));
  const below = (parent) => pairs.filter(([, ppid]) => ppid === parent).flatMap(([child]) => [child, ...below(child)]);
  return below(pid);
}

function running(pids: number[]): string[] {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,stat="], { encoding: "utf8" }).trim().split("\n");
  return rows.filter((row) => pids.includes(Number.parseInt(row, 10)) && !row.includes("Z"));
}

test("generates its secrets once, privately, and writes them nowhere else", async () => {
  const secrets = ["operator-token.key", "gateway-secret.key"].map((name) => join(gateway.dataDir, name));
  const before = secrets.map((path) => readFileSync(path, "utf8"));
  await gateway.restart();

  expect(secrets.map((path) => readFileSync(path, "utf8"))).toEqual(before);
  expect(secrets.map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o600]);
  const elsewhere = gateway.logs() + readFileSync(join(gateway.dataDir, "workerd.capnp"), "utf8");
  for (const secret of before) expect(elsewhere).not.toContain(secret.trim());
  expect(readdirSync(gateway.dataDir)).toContain(".gitignore");
});

test.concurrent.each([
  ["a weak secret", "", { SALLYPORT_GATEWAY_SECRET: "secret" }, "GATEWAY_SECRET is too weak"],
  ["one public URL without the other", " --gateway-url https://a.example.com", {}, "together"],
  [
    "a sandbox on the gateway's site",
    " --gateway-url https://a.example.com --sandbox-url https://b.example.com",
    {},
    "shares a site",
  ],
  [
    "a weak operator token behind a proxy",
    " --gateway-url https://a.example.com --sandbox-url https://example.net",
    { SALLYPORT_OPERATOR_TOKEN: "admin" },
    "operator token is too weak",
  ],
])("does not start with %s", async (name, flags, env, message) => {
  const { code, stderr } = await project.run(`serve --port 0 --data ${name.replace(/\W/g, "-")}${flags}`, { env });
  expect(stderr).toContain(message);
  expect(code).toBe(2);
});

test.concurrent("refuses a data folder or a port that another process holds", async () => {
  const folder = await project.run(["serve", "--port", "0", "--data", gateway.dataDir]);
  expect(folder).toMatchObject({ code: 4, stderr: expect.stringContaining("in use by another process") });
  const port = await project.run(`serve --port ${gateway.port} --data other`);
  expect(port).toMatchObject({ code: 4, stderr: expect.stringContaining(`Port ${gateway.port} is in use`) });
  expect((await gateway.api("GET", "/healthz")).status).toBe(200);
});

test("after kill -9 of the parent alone, nothing is left running and every acknowledged policy is there", async () => {
  const tenant = await gateway.createTenant();
  await tenant.publish({ hostOrigins: ["https://chat.example.com"] });
  const children = descendants(gateway.pid);
  expect(running(children)).not.toEqual([]);

  await gateway.kill();
  await vi.waitFor(() => expect(running(children)).toEqual([]), PATIENT);
  await gateway.restart();
  expect((await tenant.api("GET", "/policy")).body.policy.hostOrigins).toEqual(["https://chat.example.com"]);
});

test("a copy of the data folder restores the gateway elsewhere", async () => {
  const tenant = await gateway.createTenant();
  await tenant.publish({});
  await gateway.kill("SIGTERM");
  const dataDir = join(project.folder, "backup");
  cpSync(gateway.dataDir, dataDir, { recursive: true });
  const [restored] = await Promise.all([startGateway({ dataDir }), gateway.restart()]);
  onTestFinished(restored.stop);
  const { body } = await restored.api("GET", `/v1/tenants/${tenant.id}/policy`, { token: tenant.apiKey });
  expect(body.version).toBe(1);
});

test("on SIGTERM to every process, a running call finishes and reaches the trail, and an idle stream ends", async () => {
  const release = Promise.withResolvers();
  const mock = await startMock({ on: { "tools/call": () => release.promise } });
  onTestFinished(mock.stop);
  const tenant = await gateway.createTenant();
  await tenant.publish({ upstreams: { slow: mock.entry() } });
  const client = await rawClient(tenant.mcpUrl("slow"), await tenant.token()).connect();
  const stream = await fetch(client.url, { headers: client.headers() });
  const call = client.call("echo");
  await vi.waitFor(() => expect(mock.calls()).toHaveLength(1), PATIENT);

  for (const pid of descendants(gateway.pid)) process.kill(pid, "SIGTERM");
  const exitCode = gateway.kill("SIGTERM");
  await answerOf(stream);
  expect((await client.call("echo")).status).toBe(503);
  release.resolve(textResult("finished"));

  expect((await call).result.content[0].text).toBe("finished");
  expect(await exitCode).toBe(0);
  await gateway.restart();
  expect((await tenant.api("GET", "/audit?tool=echo")).body.events).toMatchObject([{ decision: "allow" }]);
});

test("the runtime's own network refuses a name that resolves to loopback, unless that is allowed", async () => {
  let reached = 0;
  const target = await listen((_request, response) => response.end(String(++reached)));
  onTestFinished(target.stop);
  const url = target.origin.replace("127.0.0.1", "localhost");
  project.write("fetcher.js", `export default { fetch: () => fetch("${url}").catch(() => new Response("refused")) };`);

  async function fetchThrough(allowPrivateUpstreams) {
    const script = join(project.folder, "fetcher.js");
    const workerd = await startWorkerd({
      script,
      dataDir: project.folder,
      durableObjects: false,
      allowPrivateUpstreams,
    });
    const answer = await (await fetch(`http://127.0.0.1:${workerd.port}`)).text();
    await workerd.stop();
    return answer;
  }
  expect([await fetchThrough(false), await fetchThrough(true)]).toEqual(["refused", "1"]);
});
