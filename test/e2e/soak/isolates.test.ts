// Three copies of the built Worker, each an isolate with caches of its own, on the same Durable Objects.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, describe, expect, test } from "vitest";
import { startIsolates } from "../../support/isolates.ts";
import { rawClient } from "../../support/raw-client.ts";
import { startMock, textResult } from "../../support/upstreams.ts";
import { SOON, textOf } from "../relay/setup.ts";

const PROMISE_MS = 10_000;
const wrapper = readFileSync(new URL("failing-worker.js", import.meta.url), "utf8");
const { isolates, stop } = await startIsolates({ count: 3, wrapper });
const urls = isolates.map(({ url }) => url);
const mocks = [];
afterAll(() => Promise.all([stop(), ...mocks.map((mock) => mock.stop())]));

/** A tenant made through the first copy, and one user's client on each. */
async function everywhere(mockOptions = {}, rules = {}, era = "modern") {
  const mock = await startMock(mockOptions);
  mocks.push(mock);
  const tenant = await isolates[0].createTenant();
  await tenant.publish({ upstreams: { up: mock.entry(rules) } });
  const token = await tenant.token();
  const clients = urls.map((url) => rawClient(`${url}/mcp/${tenant.id}/up`, token, era));
  const outcomes = () => Promise.all(clients.map(async (client) => (await client.call("echo")).reason ?? "ok"));
  return { mock, tenant, clients, outcomes };
}

describe.concurrent("many isolates", () => {
  test.for([
    [
      "a stricter policy",
      ({ tenant, mock }) => tenant.publish({ upstreams: { up: mock.entry({ tools: {} }) } }),
      "tool_not_allowed",
    ],
    [
      "a revocation",
      ({ tenant }) => tenant.api("POST", "/revocations", { body: { subject: "user-1" } }),
      "unauthorized",
    ],
  ])("%s holds at once where it was made, and within 10 s everywhere", async ([, change, reason]) => {
    const [busy, quiet] = [await everywhere(), await everywhere()];
    for (const world of [busy, quiet]) {
      expect(await world.outcomes()).toEqual(["ok", "ok", "ok"]);
      await change(world);
    }
    const promised = Date.now() + PROMISE_MS;
    // The others still serve from their caches, which shows that they are isolates of their own.
    expect(await quiet.outcomes()).toEqual([reason, "ok", "ok"]);
    while (Date.now() < promised) await sleep(200, await busy.outcomes());
    for (const world of [busy, quiet]) expect(await world.outcomes()).toEqual([reason, reason, reason]);
  });

  test("a limit is exact across them", async () => {
    const { mock, outcomes } = await everywhere({}, { tools: { echo: { limit: "10/hour" } } });
    const all = (await Promise.all(Array.from({ length: 30 }, outcomes))).flat();
    expect([mock.calls().length, all.filter((outcome) => outcome === "rate_limited").length]).toEqual([10, 80]);
  });

  test.for([
    ["legacy", "modern"],
    ["sse", "modern"],
    ["legacy", "legacy"],
    ["sse", "legacy"],
  ])("one session of a %s upstream serves a %s client on all of them", async ([kind, era]) => {
    const { mock, clients } = await everywhere(
      { kind, on: { "tools/call": ({ session }) => textResult(session) } },
      {},
      era,
    );
    const { session } = await clients[0].connect();
    const answers = await Promise.all(
      clients.map((client, id) => Object.assign(client, { session }).call("echo", {}, { id })),
    );
    expect(new Set(answers.map(textOf))).toEqual(new Set(mock.sessions.keys()));
    expect(mock.calls("initialize")).toHaveLength(1);
  });

  test("a cancellation finds its call in another isolate", async ({ expect }) => {
    const { mock, clients } = await everywhere({ kind: "modern", on: { "tools/call": () => undefined } }, {}, "legacy");
    clients[1].session = (await clients[0].connect()).session;
    const waiting = clients[0].call("echo", {}, { id: 0 });
    await expect.poll(() => mock.calls().length, SOON).toBe(1);
    await clients[1].notify("notifications/cancelled", { requestId: 0 });
    expect((await waiting).reason).toBe("cancelled");
    await expect.poll(() => mock.calls()[0].closed, SOON).toBe(true);
  });

  test.for(["throw", "hang"])(
    "while a tenant's object fails (%s), its calls are refused after the bound, and others go on",
    async (fault, { expect }) => {
      const [broken, healthy] = [await everywhere(), await everywhere()];
      const setFault = (name) => isolates[0].api("POST", `/fault/${broken.tenant.id}/${name}`);
      expect(await broken.outcomes()).toEqual(["ok", "ok", "ok"]);
      await setFault(fault);
      await sleep(PROMISE_MS + 500);
      broken.mock.seen.length = 0;
      expect(await broken.outcomes()).toEqual(Array(3).fill("tenant_unavailable"));
      expect(broken.mock.seen).toEqual([]);
      expect(await healthy.outcomes()).toEqual(["ok", "ok", "ok"]);
      await setFault("none");
      await expect.poll(broken.outcomes, SOON).toEqual(["ok", "ok", "ok"]);
    },
  );
});
