import { describe, expect, test } from "vitest";
import { answerOf, ERAS, textsOf } from "../../support/raw-client.ts";
import { frame, textResult } from "../../support/upstreams.ts";
import { SOON, sharedRelay, textOf } from "./setup.ts";

const relay = sharedRelay();
const { relayed } = relay;
const counting = {
  "tools/call": ({ state }) => {
    state.count = (state.count ?? 0) + 1;
    return textResult(String(state.count));
  },
};
const count = async (caller) => textOf(await caller.call("echo"));

describe.for(["legacy", "sse"])("with a stateful %s upstream", (kind) => {
  test("a user's concurrent first calls open one session, which no other user shares", async () => {
    const { mock, client, unconnected } = await relayed({ kind, on: counting });
    const first = await client("modern");
    const counts = await Promise.all(Array.from({ length: 20 }, () => count(first)));
    expect(counts.map(Number).sort((a, b) => a - b)).toEqual(Array.from({ length: 20 }, (_, index) => index + 1));
    expect(await count(await unconnected("legacy"))).toBe("21");
    expect(await count(await client("modern", { subject: "user-2" }))).toBe("1");
    expect(mock.calls("initialize")).toHaveLength(2);
  });

  test("a session id hides the upstream's, and works for its own user only", async () => {
    const { mock, client, unconnected, view } = await relayed({ kind, on: counting });
    const owner = await client("legacy");
    expect(owner.session).not.toContain([...mock.sessions.keys()][0]);
    const thief = Object.assign(await unconnected("legacy", { subject: "user-2" }), { session: owner.session });
    expect((await thief.call("echo")).status).toBe(404);
    expect((await (await view("modern", owner.session, "user-2")).call("echo")).reason).toBe("session_ended");
    expect(mock.calls()).toEqual([]);
  });

  test("views join their opener's session, and equal ids never cross", async () => {
    const allArrived = Promise.withResolvers();
    const together = async ({ params, send }) => {
      if (mock.calls().length === 4) allArrived.resolve();
      await allArrived.promise;
      send({
        method: "notifications/progress",
        params: { ...params._meta, progress: 1, message: params.arguments.who },
      });
      return textResult(params.arguments.who);
    };
    const { mock, client, view, url } = await relayed({ kind, on: { "tools/call": together } });
    const owner = await client("legacy", { actor: "host" });
    const holder = Object.assign(await view("legacy"), { session: owner.session });
    const views = [await view("modern", owner.session), await (await view("legacy", owner.session)).connect(), holder];
    const call = (caller, who) =>
      caller.request(
        "tools/call",
        { name: "echo", arguments: { who: `${who}` }, _meta: { progressToken: 1 } },
        { id: 1 },
      );
    for (const [who, { messages }] of (await Promise.all([owner, ...views].map(call))).entries()) {
      expect(messages).toMatchObject([
        { params: { progressToken: 1, message: `${who}` } },
        { id: 1, result: textResult(`${who}`) },
      ]);
    }
    expect(new Set(mock.calls().map(({ session }) => session)).size).toBe(1);
    expect(new Set(mock.calls().map(({ id }) => id)).size).toBe(4);

    for (const guest of views) {
      for (const method of ["GET", "DELETE"])
        expect((await fetch(url, { method, headers: guest.headers() })).status).toBe(405);
    }
    const forged = await holder.request(
      "",
      {},
      { edit: () => '{"jsonrpc":"2.0","id":0,"result":{"action":"accept"}}' },
    );
    expect(forged.reason).toBe("not_carried");
    expect((await fetch(url, { method: "DELETE", headers: owner.headers() })).ok).toBe(true);
    expect((await views[0].call("echo")).reason).toBe("session_ended");
  });

  test("a lost session is a 404 for its legacy client, and is opened afresh where it is the gateway's", async () => {
    const { mock, client } = await relayed({ kind, on: counting });
    const [legacy, modern] = [await client("legacy"), await client("modern")];
    expect([await count(legacy), await count(modern), await count(modern)]).toEqual(["1", "1", "2"]);
    mock.sessions.clear();
    expect((await legacy.call("echo")).status).toBe(404);
    expect([await count(await legacy.connect()), await count(modern), await count(modern)]).toEqual(["1", "1", "2"]);
  });

  test("the session's stream carries notifications until the policy drops the upstream", async () => {
    const { mock, client, url, tenant } = await relayed({ kind }, { resources: ["a://ok"] });
    const stream = textsOf(await fetch(url, { headers: (await client("legacy")).headers() }));
    const updated = (uri) => ({ jsonrpc: "2.0", method: "notifications/resources/updated", params: { uri } });
    [...mock.sessions.values()][0].stream.write(frame(updated("a://secret")) + frame(updated("a://ok")));
    expect(JSON.parse((await stream.next()).value)).toEqual(updated("a://ok"));
    await tenant.publish({});
    expect((await stream.next()).done).toBe(true);
  });
});

test("a stored session that was lost is replaced, even by a call that must first find the upstream's era", async () => {
  const { mock, unconnected, publish } = await relayed({ on: counting });
  const caller = await unconnected("legacy");
  expect(await count(caller)).toBe("1");
  mock.sessions.clear();
  await publish();
  expect(await count(caller)).toBe("1");
});

test("a 400 is repeated only if the session proves to be lost", async () => {
  const { mock, client } = await relayed({ lostSessionStatus: 400, on: counting });
  const caller = await client("modern");
  await count(caller);
  mock.sessions.clear();
  expect(await count(caller)).toBe("1");
  mock.seen.length = 0;
  mock.on = { "tools/call": ({ response }) => void response.writeHead(400).end() };
  expect((await caller.call("echo")).reason).toBe("upstream_http_error");
  expect(mock.calls()).toHaveLength(1);
});

test("a modern subscription ends when its user is revoked", async () => {
  const listen = ({ send }) => void send({ method: "notifications/subscriptions/acknowledged", params: {} });
  const { mock, client, tenant } = await relayed(
    { kind: "modern", on: { "subscriptions/listen": listen } },
    { timeoutSeconds: 1 },
  );
  const response = await (await client("modern")).post("subscriptions/listen", { notifications: {} });
  await new Promise((resolve) => setTimeout(resolve, 1500));
  await tenant.api("POST", "/revocations", { body: { subject: "user-1" } });
  expect((await answerOf(response)).reason).toBe("unauthorized");
  await expect.poll(() => mock.calls("subscriptions/listen")[0].closed, SOON).toBe(true);
});

test.for([400, 403, 410])("a client's session that the upstream disowns with %i counts as lost", async (status) => {
  const { mock, client, view } = await relayed({ lostSessionStatus: status });
  const owner = await client("legacy", { actor: "host" });
  const guest = await view("modern", owner.session);
  mock.on["tools/call"] = ({ response }) => void response.writeHead(status).end();
  expect((await owner.call("echo")).reason).toBe("upstream_http_error");
  mock.sessions.clear();
  expect([(await owner.call("echo")).status, (await guest.call("echo")).reason]).toEqual([404, "session_ended"]);
});

test("a view can join a session whose id is of the longest", async () => {
  const { mock, client, view } = await relayed({ kind: "stateless" });
  mock.intercept = (_, response) => void response.setHeader("mcp-session-id", "s".repeat(2048));
  const owner = await client("legacy", { actor: "host" });
  expect(await count(await view("modern", owner.session))).toBe("{}");
  expect(mock.calls()[0].session).toHaveLength(2048);
});

test("a user never inherits a session that explain opened with claims of its own", async () => {
  const { mock, tenant, client } = await relayed({}, { auth: { type: "identity", claims: ["role"] } });
  const body = { subject: "user-1", claims: { role: "admin" }, upstream: "up", tool: "echo" };
  expect((await tenant.api("POST", "/explain", { body })).body.definition).toBe("upstream");
  await count(await client("modern"));
  expect(mock.calls()[0].session).not.toBe(mock.calls("tools/list")[0].session);
});

test("an idle HTTP+SSE connection closes, once nobody listens", async () => {
  const { mock, client, url } = await relayed({ kind: "sse" }, { idleSeconds: 2 });
  const abort = new AbortController();
  const listener = await client("legacy");
  const listening = await fetch(url, { headers: listener.headers(), signal: abort.signal });
  await count(await client("modern"));
  await expect.poll(() => mock.sessions.size, SOON).toBe(1);
  expect([listening.status, await count(listener)]).toEqual([200, "{}"]);
  abort.abort();
  await expect.poll(() => mock.sessions.size, SOON).toBe(0);
});

test.for([
  ["legacy", "json"],
  ["legacy", "sse"],
  ["modern", "sse"],
  ["sse", "sse"],
])("calls to a %s upstream that answers in %s reuse its connections", async ([kind, framing]) => {
  const { mock, client } = await relayed({ kind, framing });
  const caller = await client("legacy");
  let connections = 0;
  mock.server.on("connection", () => connections++);
  for (let call = 0; call < 40; call++) expect(await count(caller)).toBe("{}");
  expect(connections).toBeLessThan(10);
});

test.for([
  ["stalls", "Acc"],
  ["is long", "x".repeat(1000)],
])("an HTTP+SSE acknowledgement that %s is dropped, and its call is answered", async ([, start]) => {
  const { mock, client } = await relayed({ kind: "sse" });
  const caller = await client("legacy");
  mock.intercept = (_, response) => {
    response.end = () => response.write(start);
  };
  expect(await count(caller)).toBe("{}");
  await expect.poll(() => mock.calls("tools/call")[0].closed, SOON).toBe(true);
});

test.for(ERAS)("an upstream's era is remembered, and a %s client follows when it changes", async (era) => {
  const { mock, unconnected } = await relayed({ kind: "stateless" });
  const caller = await unconnected(era);
  for (mock.kind of ["stateless", "modern", "legacy", "modern", "stateless"]) {
    expect([await count(caller), await count(caller)], mock.kind).toEqual(["{}", "{}"]);
    mock.seen.length = 0;
    await count(caller);
    expect(mock.seen.map(({ method }) => method)).toEqual(["tools/call"]);
  }
});

test("a legacy client is told to start again when its upstream turns modern", async () => {
  const { mock, client } = await relayed();
  const caller = await client("legacy");
  mock.kind = "modern";
  expect((await caller.call("echo")).status).toBe(404);
  expect(await count(await caller.connect())).toBe("{}");
});

test("sessions outlast a restart of the gateway", async () => {
  const { client } = await relayed({ on: counting });
  const callers = [await client("legacy"), await client("modern")];
  expect(await Promise.all(callers.map(count))).toEqual(["1", "1"]);
  await relay.gateway.restart();
  expect(await Promise.all(callers.map(count))).toEqual(["2", "2"]);
});
