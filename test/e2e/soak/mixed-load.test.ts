import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { Pool } from "undici";
import { afterAll, expect, test } from "vitest";
import { answerOf, ERAS, rawClient } from "../../support/raw-client.ts";
import { KINDS, startMock, textResult, tool } from "../../support/upstreams.ts";
import { fillCaches } from "./full-caches.ts";
import { startWeighedGateway } from "./heap.ts";
import { inParallel, LONG, report, SEED, size } from "./size.ts";

const CALLS = size(6000, 1_000_000);
const TENANTS = size(16, 100);
const LANES = 48;
const STAGES = size(2, 10);
const ISOLATE_MB = 128;

const gateway = await startWeighedGateway();
const pool = new Pool(`http://127.0.0.1:${gateway.port}`);
const mocks = [];
afterAll(() => Promise.all([gateway.stop(), pool.destroy(), ...mocks.map((mock) => mock.stop())]));

const timesRun = new Uint8Array(CALLS);
const faults = [];

async function work({ params, state, send, response }) {
  const { mark, user, act } = params.arguments;
  timesRun[mark]++;
  if (state) state.user ??= user;
  if (state && state.user !== user) faults.push(`${user} reached the session of ${state.user}`);
  if (act === "stall") return undefined;
  if (act === "reset") return void (state?.stream ?? response).destroy();
  if (act === "progress")
    send({ method: "notifications/progress", params: { progressToken: params._meta.progressToken, progress: mark } });
  return { ...textResult(`${user} ${mark}`), pad: act === "large" ? "x".repeat(100_000) : undefined };
}

async function addTenant(index) {
  const mock = mocks[index % mocks.length];
  const tenant = await gateway.createTenant();
  /** `epoch` is odd while a policy is on its way. */
  const flip = { allowed: false, epoch: 0 };
  async function publish() {
    flip.epoch++;
    flip.allowed = !flip.allowed;
    const entry = mock.entry({ timeoutSeconds: 2, tools: { open: {}, ...(flip.allowed && { flip: {} }) } });
    await tenant.publish({ upstreams: { up: entry }, apps: { app: { upstream: "up", ui: ["ui://*"], tools: ["*"] } } });
    flip.epoch++;
  }
  await publish();
  const callers = [];
  for (const subject of ["ada", "bo"]) {
    const token = await tenant.token({ subject, actor: "host", ttlSeconds: 7200 });
    const view = await tenant.view(token, { upstream: "up", resourceUri: "ui://app" });
    const user = `${tenant.id}/${subject}`;
    for (const era of ERAS) callers.push({ user, flip, client: await rawClient(view.mcpUrl, token, era).connect() });
    callers.push(
      { user, flip, client: rawClient(view.mcpUrl, token, "modern") },
      { user, flip, client: rawClient(view.mcpUrl, token, "legacy") },
    );
  }
  return { publish, callers };
}

/** Every caller uses the same id and progress token, so that only the relay keeps them apart. */
async function call({ user, flip, client }, mark, name, act, id) {
  const params = { name, arguments: { mark, user, act }, _meta: { progressToken: id } };
  const before = { ...flip };
  const headers = client.headers("tools/call", params);
  const answer = await pool.request({
    path: new URL(client.url).pathname,
    method: "POST",
    headers,
    body: client.body("tools/call", params, id),
  });
  const body = await answer.body.text();
  const messages = (body.startsWith("{") ? [body] : (body.match(/(?<=^data: ).*/gm) ?? [])).map((text) =>
    JSON.parse(text),
  );
  const responses = messages.filter(({ method }) => !method);
  const outcome = responses[0]?.error ? (responses[0].error.data?.reason ?? "upstream's own error") : "ok";
  const isDenied =
    name === "shut" || (name === "flip" && !before.allowed && before.epoch % 2 === 0 && before.epoch === flip.epoch);

  if (responses.length !== 1 || responses[0].id !== id) faults.push(`call ${mark} was answered ${body.slice(0, 300)}`);
  else if (outcome === "ok" && responses[0].result.content[0].text !== `${user} ${mark}`)
    faults.push(`call ${mark} got another's answer`);
  if (messages.some(({ params }) => params && params.progress !== mark))
    faults.push(`call ${mark} got another's progress`);
  if (isDenied && outcome !== "tool_not_allowed") faults.push(`denied call ${mark} ended as ${outcome}`);
  if (outcome === "session_not_found") await client.connect().catch(() => {});
  return outcome;
}

test(
  "under policy changes and upstream faults each call gets one answer, its own, and memory levels off",
  LONG,
  async () => {
    const tools = ["open", "flip", "shut"].map((name) => tool(name));
    for (const kind of KINDS) {
      for (const framing of ["json", "sse"])
        mocks.push(await startMock({ kind, framing, tools, records: false, on: { "tools/call": work } }));
    }
    const tenants = [];
    for (let index = 0; index < TENANTS; index++) tenants.push(await addTenant(index));
    const callers = tenants.flatMap((tenant) => tenant.callers);
    const dice = await fc.sample(fc.noBias(fc.nat(2 ** 30)), { seed: SEED, numRuns: CALLS });
    const refused = [];
    const outcomes = {};
    const heap = [];

    async function step(mark) {
      const roll = dice[mark] % 2000;
      const pick = (list) => list[Math.floor(dice[mark] / 2000) % list.length];
      const changing = mark % 250 === 0 ? tenants[(mark / 250) % TENANTS] : undefined;
      if (changing?.callers[0].flip.epoch % 2 === 0) await changing.publish();
      if (mark % 2500 === 1000) {
        const restarting = pick(mocks);
        restarting.sessions.clear();
        restarting.server.closeAllConnections();
      }
      const name = roll % 10 === 9 ? "shut" : roll % 10 === 8 ? "flip" : "open";
      const act = roll < 2 ? "stall" : roll < 8 ? "reset" : roll < 30 ? "large" : roll < 300 ? "progress" : "plain";
      const caller = pick(callers);
      // A client that owns its session must not reuse an id in it.
      const outcome = await call(caller, mark, name, act, caller.client.session ? mark : 1);
      outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
      if (outcome === "tool_not_allowed") refused.push(mark);
    }
    for (let stage = 0; stage < STAGES; stage++) {
      await inParallel(CALLS / STAGES, LANES, (index) => step((stage * CALLS) / STAGES + index));
      await sleep(1500);
      heap.push(await gateway.heapMb());
    }

    report(`${CALLS} calls: ${JSON.stringify(outcomes)}\nHeap after each tenth, MB: ${heap.join(" ")}`);
    expect(faults.slice(0, 10)).toEqual([]);
    expect(refused.filter((mark) => timesRun[mark] > 0)).toEqual([]);
    expect(timesRun.findIndex((count) => count > 1)).toBe(-1);
    expect(outcomes.ok).toBeGreaterThan(CALLS * 0.7);
    expect(Object.keys(outcomes)).toEqual(expect.arrayContaining(["upstream_timeout", "upstream_unreachable"]));
    expect(outcomes.gateway_unavailable).toBeUndefined();
    expect(Math.max(...heap)).toBeLessThan(ISOLATE_MB);
    expect(heap.at(-1) - heap[STAGES / 2 - 1]).toBeLessThan(8);
  },
);

/** Sends large requests and asks for large lists. The upstream dawdles over some, and the heap is weighed meanwhile. */
async function heapUnderLargeMessages(count, filler, framing) {
  const heap = [];
  let arrivals = 0;
  let weighing = Promise.resolve();
  const weigh = async () => {
    if (arrivals++ % 4 !== 1) return weighing;
    weighing = weighing.then(async () => heap.push(await gateway.heapMb()));
    return weighing;
  };
  const prompts = [{ name: "p", description: filler(16_000_000) }, { name: "hidden" }, { name: "q" }];
  const list = JSON.stringify({ prompts });
  const on = {
    "tools/call": ({ params }) => weigh().then(() => textResult(String(params.arguments.text.length))),
    "prompts/list": () => weigh().then(() => list),
  };
  const mock = await startMock({ kind: "stateless", framing, records: false, on });
  mocks.push(mock);
  const clients = [];
  for (let index = 0; index < 4; index++) {
    const tenant = await gateway.createTenant();
    await tenant.publish({ upstreams: { up: mock.entry({ prompts: ["p", "q"] }) } });
    clients.push(rawClient(tenant.mcpUrl("up"), await tenant.token(), "modern"));
  }
  const text = filler(8_300_000);
  const call = async (client) => {
    const { reason, result } = await client.call("echo", { text });
    return reason ?? result.content[0].text === String(text.length);
  };
  const listPrompts = async (client) => {
    const response = await client.post("prompts/list");
    // A list keeps its room until it is read, so this is when the most is held.
    await weigh();
    const { reason, result } = await answerOf(response);
    return reason ?? (result.prompts.length === 2 && result.prompts[0].description === prompts[0].description);
  };
  const served = await Promise.all(
    Array.from({ length: count }, (_, index) => clients[index % 4]).flatMap((client) => [
      call(client),
      listPrompts(client),
    ]),
  );
  expect(new Set(served)).toEqual(new Set([true]));
  return Math.max(...heap);
}

test.for([
  ["ASCII of a stated length", (bytes) => "x".repeat(bytes), "json"],
  // One such character doubles the memory of the whole text.
  ["wide text in an event stream", (bytes) => `€${"x".repeat(bytes)}`, "sse"],
])("large requests and large lists of %s, all at once, fit in one isolate", LONG, async ([kind, filler, framing]) => {
  const count = size(4, 40);
  const full = await fillCaches(gateway, size(0.1, 1));
  mocks.push(full);
  const before = await gateway.heapMb();
  const peak = await heapUnderLargeMessages(count, filler, framing);
  report(`Full caches: heap ${before} MB. With ${count} requests and ${count} lists of ${kind}: at most ${peak} MB`);
  expect(peak).toBeLessThan(ISOLATE_MB);
});
