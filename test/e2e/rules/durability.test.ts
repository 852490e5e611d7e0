import { Pool } from "undici";
import { afterAll, expect, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { startMock, textResult } from "../../support/upstreams.ts";
import { tenantWith, times } from "./rig.ts";

const [gateway, mock] = await Promise.all([startGateway(), startMock({ kind: "modern", records: false })]);
afterAll(() => Promise.all([gateway.stop(), mock.stop()]));

/**
 * Sends up to `count` calls over 16 connections, and `signal` to the gateway at the 500th. Each call names a tool of
 * its own number, modulo 1,000, so that the upstream's record can be held against the gateway's.
 */
async function load(count, signal = undefined) {
  const tenant = await tenantWith(gateway, mock, { "*": {} });
  const client = await tenant.client();
  const arrived = [];
  let ended = Promise.resolve();
  mock.tools = Array.from({ length: 1000 }, (_, n) => ({ name: `t${n}`, inputSchema: { type: "object" } }));
  mock.on["tools/call"] = ({ params }) => {
    if (arrived.push(params.name) === 500 && signal) ended = gateway.kill(signal);
    return textResult("done");
  };
  const pool = new Pool(`http://127.0.0.1:${gateway.port}`, { connections: 16 });
  const requestIds = [];
  let sent = 0;
  await times(16, async () => {
    while (sent < count) {
      const params = { name: `t${sent++ % 1000}`, arguments: {} };
      const request = { headers: client.headers("tools/call", params), body: client.body("tools/call", params) };
      const answer = await pool
        .request({ method: "POST", path: new URL(client.url).pathname, ...request })
        .catch(() => undefined);
      if (!answer) return;
      requestIds.push(answer.headers["sallyport-request-id"]);
      await answer.body.dump().catch(() => undefined);
    }
  });
  await Promise.all([pool.destroy(), ended]);
  return { tenant, arrived, requestIds };
}

const parseLines = (text) => text.split("\n").flatMap((line) => (line.startsWith("{") ? [JSON.parse(line)] : []));
const exported = async (tenant) => parseLines((await tenant.api("GET", "/audit/export?kind=decision")).body);

test("after 20,000 calls and a clean stop, the trail has each exactly once", { timeout: 300_000 }, async () => {
  const { tenant, arrived, requestIds } = await load(20_000);
  await gateway.restart();
  expect([arrived.length, new Set(requestIds).size]).toEqual([20_000, 20_000]);
  const events = await exported(tenant);
  expect(events.map(({ requestId }) => requestId).sort()).toEqual(requestIds.sort());
  // A trail this long has several rows of signatures for a filter to cross.
  const matching = events.filter(({ tool }) => tool === "t7");
  expect(matching).toHaveLength(20);
  expect(await tenant.events("tool=t7&decision=allow")).toEqual(matching.toReversed());
});

test("a clean stop under load keeps every call that reached the upstream", async () => {
  const { tenant, arrived } = await load(50_000, "SIGTERM");
  await gateway.restart();
  const allowed = (await exported(tenant)).filter(({ decision }) => decision === "allow");
  expect(allowed.length).toBe(arrived.length);
});

test("after kill -9 under load, every call that reached the upstream has its log line", async () => {
  const { tenant, arrived } = await load(1000, "SIGKILL");
  const lines = parseLines(gateway.logs()).filter((line) => line.tenant === tenant.id && line.decision === "allow");
  const logged = new Set(lines.map(({ tool }) => tool));
  expect(arrived.length).toBeGreaterThanOrEqual(500);
  expect(arrived.length).toBeLessThan(1000);
  expect(arrived.filter((name) => !logged.has(name))).toEqual([]);
});
