// Peers that are lax, slow or briefly unwell, as real ones are.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, test } from "vitest";
import { answerOf, rawClient, textsOf } from "../../support/raw-client.ts";
import { frame, LEGACY, MODERN, textResult, tool } from "../../support/upstreams.ts";
import { SOON, sharedRelay, textOf } from "./setup.ts";

const { relayed } = sharedRelay();
const SSE = { "content-type": "text/event-stream" };
const JSON_TYPE = { "content-type": "application/json" };
const log = (data) => ({ jsonrpc: "2.0", method: "notifications/message", params: { level: "info", data } });
const fail = (response, status, id, code) =>
  void response
    .writeHead(status, JSON_TYPE)
    .end(JSON.stringify({ jsonrpc: "2.0", id, error: { code, message: "No" } }));

const trailOf = (tenant) => async () =>
  (await tenant.api("GET", "/audit")).body.events
    .filter(({ kind }) => kind === "decision")
    .map(({ method, decision, reason }) => `${method} ${decision} ${reason}`)
    .sort();

describe.concurrent("a call that may have run is not repeated", () => {
  test.for([
    [404, "answered", () => ({})],
    [404, "not known", ({ response, id }) => fail(response, 404, id, -32601)],
    [400, "met by a 503", ({ response }) => void response.writeHead(503).end()],
  ])("when it fails with %i and a ping is %s", async ([status, , ping], { expect }) => {
    const on = { ping, "tools/call": ({ response, id }) => fail(response, status, id, -32602) };
    const { mock, client } = await relayed({ on });
    expect((await (await client("modern")).call("echo")).error.code).toBe(-32602);
    expect([mock.calls().length, mock.sessions.size]).toEqual([1, 1]);
  });
});

describe.concurrent("an upstream of both eras", () => {
  async function ofBothEras(on = {}) {
    const intercept = ({ headers }) => {
      setup.mock.kind = headers["mcp-protocol-version"] === MODERN ? "modern" : "legacy";
    };
    const setup = await relayed({ intercept, on });
    return setup;
  }

  test("stays direct for legacy clients after it refuses one's handshake", async ({ expect }) => {
    const initialize = ({ params, response, id }) =>
      params.clientInfo?.name
        ? { protocolVersion: LEGACY, capabilities: { logging: {} }, serverInfo: { name: "mock", version: "1" } }
        : fail(response, 200, id, -32602);
    const { client, unconnected } = await ofBothEras({ initialize });
    const careless = await unconnected("legacy", { subject: "user-2" });
    const refused = await careless.request("initialize", { protocolVersion: LEGACY, clientInfo: {} });
    expect((await client("legacy")).handshake.result.capabilities).toEqual({ logging: {} });
    expect(refused.error.code).toBe(-32602);
  });

  test("stays direct for legacy clients after a handshake is throttled", async ({ expect }) => {
    const { mock, client, unconnected } = await ofBothEras({
      initialize: ({ response }) => void response.writeHead(429).end(),
    });
    const caller = await unconnected("legacy");
    await caller.request("initialize", { protocolVersion: LEGACY, capabilities: {} });
    await caller.call("echo");
    mock.on = {};
    expect((await client("legacy")).handshake.result.capabilities).toEqual(mock.capabilities);
  });

  test("stays direct for modern clients after it forbids one user", async ({ expect }) => {
    const { mock, client } = await ofBothEras({
      "server/discover": ({ response }) => void response.writeHead(403).end(),
    });
    await (await client("modern", { subject: "user-2" })).call("echo");
    mock.on = {};
    expect((await (await client("modern")).request("server/discover")).result.capabilities).toEqual(mock.capabilities);
  });
});

describe.concurrent("the deadline", () => {
  test("is not spent by a slow upload", async ({ expect }) => {
    const on = { "tools/call": () => sleep(100, textResult("done")) };
    const { client, url } = await relayed({ on }, { timeoutSeconds: 3 });
    const caller = await client("legacy");
    const text = caller.body("tools/call", { name: "echo" });
    async function* slowly() {
      yield Buffer.from(text.slice(0, 10));
      yield await sleep(4000, Buffer.from(text.slice(10)));
    }
    const init = { method: "POST", headers: caller.headers(), body: slowly(), duplex: "half" };
    expect(textOf(await answerOf(await fetch(url, init)))).toBe("done");
  });

  test("is not lifted by an upstream's ping", async ({ expect }) => {
    const on = { "tools/call": ({ send }) => void send({ id: "p", method: "ping" }) };
    const { client } = await relayed({ on }, { timeoutSeconds: 3 });
    expect((await (await client("legacy")).call("echo")).reason).toBe("upstream_timeout");
  });

  test("holds for a subscription that the upstream never opens", async ({ expect }) => {
    const { client } = await relayed(
      { kind: "modern", on: { "subscriptions/listen": () => {} } },
      { timeoutSeconds: 3 },
    );
    const answer = await (await client("modern")).request("subscriptions/listen", { notifications: {} });
    expect(answer.reason).toBe("upstream_timeout");
  });
});

describe.concurrent("event streams", () => {
  test.for([
    ["closed", (response) => response.end("id: 2\ndata: {")],
    ["reset", (response) => response.destroy()],
  ])("one that is %s is resumed after its last whole event", async ([, breakOff], { expect }) => {
    const on = { "tools/call": ({ response }) => void response.writeHead(200, SSE).write(`id: 1\n${frame(log("a"))}`) };
    const intercept = ({ headers }, response) =>
      headers["last-event-id"] &&
      response
        .writeHead(200, SSE)
        .end(frame({ jsonrpc: "2.0", id: 7, result: textResult(`after ${headers["last-event-id"]}`) }));
    const { mock, client } = await relayed({ on, intercept });
    const caller = await client("legacy");
    const responses = [];
    mock.server.on("request", (_, response) => responses.push(response));
    const texts = textsOf(await caller.post("tools/call", { name: "echo" }, { id: 7 }));
    await texts.next();
    breakOff(responses.at(-1));
    expect((await texts.next()).value).toContain("after 1");
    expect(mock.calls()).toHaveLength(1);
  });

  test("a session's events keep their own ids, and the upstream learns that the listener has gone", async ({
    expect,
  }) => {
    const { mock, client, url } = await relayed();
    const response = await fetch(url, { headers: (await client("legacy")).headers() });
    const [{ stream }] = mock.sessions.values();
    stream.write(`id: 1\n${frame(log("a"))}id: 2\n${frame(log("b"))}`);
    let text = "";
    for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
      text += chunk;
      if (text.includes('"b"')) break;
    }
    await expect.poll(() => stream.closed, SOON).toBe(true);
    expect(text.match(/^id: .*/gm)).toEqual(["id: 1", "id: 2"]);
  });

  test("one that has carried a large notification keeps no room from the others", async ({ expect }) => {
    const { mock, client, url } = await relayed();
    const streams = [];
    for (let count = 0; count < 6; count++) {
      streams.push(textsOf(await fetch(url, { headers: (await client("legacy")).headers() })));
      [...mock.sessions.values()].at(-1).stream.write(frame(log("x".repeat(1_000_000))));
      expect((await streams.at(-1).next()).value?.length).toBeGreaterThan(1_000_000);
    }
    await Promise.all(streams.map((stream) => stream.return()));
  });
});

describe.concurrent("an HTTP+SSE upstream", () => {
  test("may keep a POST waiting until its call is done", async ({ expect }) => {
    const ask = ({ send }) => void send({ id: "ask", method: "elicitation/create", params: {} });
    const { mock, client } = await relayed({ kind: "sse", on: { "tools/call": ask } });
    const caller = await client("legacy");
    await caller.toolNames();
    mock.intercept = (_, response) => void Object.assign(response, { end() {} });
    const texts = textsOf(await caller.post("tools/call", { name: "echo" }, { id: 7 }));
    expect((await texts.next()).value).toContain("elicitation/create");
    [...mock.sessions.values()][0].stream.write(frame({ jsonrpc: "2.0", id: 7, result: textResult("done") }));
    expect((await texts.next()).value).toContain("done");
  });

  test("stays connected while a person is being asked", async ({ expect }) => {
    const ask = ({ send }) => {
      send({ id: "ask", method: "elicitation/create", params: {} });
      return sleep(5000, textResult("done"));
    };
    const { client } = await relayed({ kind: "sse", on: { "tools/call": ask } }, { idleSeconds: 3, timeoutSeconds: 3 });
    expect(textOf(await (await client("legacy")).call("echo"))).toBe("done");
  });

  test("may greet before it names its endpoint, and report a task's progress after its call", async ({ expect }) => {
    const intercept = ({ method }, response) => {
      if (method === "GET") response.flushHeaders = () => response.write("event: ping\ndata: hello\n\n");
    };
    const { mock, client, url } = await relayed({ kind: "sse", intercept });
    const texts = textsOf(await fetch(url, { headers: (await client("legacy")).headers() }));
    const progress = { jsonrpc: "2.0", method: "notifications/progress", params: { progressToken: 1, progress: 1 } };
    [...mock.sessions.values()][0].stream.write(frame(progress) + frame(log("a")));
    expect(JSON.parse((await texts.next()).value)).toEqual(progress);
    await texts.return();
  });
});

describe.concurrent("lax peers", () => {
  test.for([
    [403, "upstream_http_error"],
    [200, "upstream_invalid_answer"],
  ])("an API's own error body under HTTP %i becomes a JSON-RPC error", async ([status, reason], { expect }) => {
    const body = '{"error":{"code":403,"message":"Key k-1 is not valid","status":"PERMISSION_DENIED"}}';
    const on = { "tools/call": ({ response }) => void response.writeHead(status, JSON_TYPE).end(body) };
    const caller = await (await relayed({ on })).client("legacy");
    expect(await caller.call("echo", {}, { id: 7 })).toMatchObject({ jsonrpc: "2.0", id: 7, reason });
  });

  test.for(["legacy", "modern"])(
    "null stands for an absent member or an empty list, at a %s upstream",
    async (kind, { expect }) => {
      const { client } = await relayed({ kind, on: { "prompts/list": () => ({ prompts: null }) } });
      const caller = await client("legacy");
      expect((await caller.request("tools/list", null)).result?.tools).toEqual([tool("echo")]);
      expect(textOf(await caller.request("tools/call", { name: "echo", _meta: null, task: null }))).toBe("{}");
      expect((await caller.request("prompts/list")).result?.prompts).toEqual([]);
    },
  );

  test("a legacy upstream that drops server/discover still serves a modern client", async ({ expect }) => {
    const intercept = ({ headers }, response) =>
      headers["mcp-method"] === "server/discover" && response.writeHead(200, SSE).end();
    const { client } = await relayed({ intercept });
    expect(textOf(await (await client("modern")).call("echo"))).toBe("{}");
  });

  test("a large result is unfinished by its resultType, and not by a word in its data", async ({ expect }) => {
    const result = { ...textResult("x".repeat(100_000)), structuredContent: { state: "input_required" } };
    const { mock, client } = await relayed({ kind: "modern", framing: "sse", on: { "tools/call": () => result } });
    const caller = await client("legacy");
    expect((await caller.call("echo")).result?.structuredContent).toEqual(result.structuredContent);
    mock.on["tools/call"] = () => JSON.stringify({ ...result, resultType: "input_required" });
    expect((await caller.call("echo")).reason).toBe("upstream_invalid_answer");
  });
});

describe.concurrent("the trail", () => {
  test("has each refusal, as a refusal", async ({ expect }) => {
    const { tenant, url, unconnected } = await relayed({ kind: "stateless" });
    const caller = await unconnected("legacy");
    await caller.request("tasks/list");
    await caller.call("echo", {}, { headers: { "mcp-name": "other" } });
    await caller.request("prompts/get", { name: "a", Name: "b" });
    await answerOf(await fetch(url.replace(/up$/, "other"), { headers: caller.headers() }));
    await expect
      .poll(trailOf(tenant), SOON)
      .toEqual([
        "GET deny upstream_not_allowed",
        "prompts/get deny not_relayed",
        "tasks/list deny tasks_shared",
        "tools/call deny not_relayed",
      ]);
  });

  test.for([
    ["legacy", "GET"],
    ["modern", "subscriptions/listen"],
  ])("has a %s stream while it is still open", async ([era, method], { expect }) => {
    const listen = ({ send }) => void send({ method: "notifications/subscriptions/acknowledged", params: {} });
    const { tenant, url, client } = await relayed({ kind: era, on: { "subscriptions/listen": listen } });
    const caller = await client(era);
    const response = await (era === "legacy"
      ? fetch(url, { headers: caller.headers() })
      : caller.post(method, { notifications: {} }));
    await expect.poll(trailOf(tenant), SOON).toContain(`${method} allow allowed`);
    await response.body.cancel();
  });
});

describe.concurrent("sessions that the relay keeps", () => {
  test.for([401, 403, 410])("one is opened afresh if the upstream disowns it with %i", async (status, { expect }) => {
    const { mock, client } = await relayed({ lostSessionStatus: status });
    const caller = await client("modern");
    await caller.call("echo");
    mock.sessions.clear();
    expect(textOf(await caller.call("echo"))).toBe("{}");
    mock.seen.length = 0;
    mock.on["tools/call"] = ({ response }) => void response.writeHead(status).end();
    expect((await caller.call("echo")).error).toBeDefined();
    expect([mock.calls().length, mock.sessions.size]).toEqual([1, 1]);
  });

  test("a bridged client may ping after a change of policy, and announce new roots", async ({ expect }) => {
    const on = { ping: ({ response, id }) => fail(response, 404, id, -32601) };
    const { client, publish } = await relayed({ kind: "modern", on });
    const caller = await client("legacy", {}, { roots: { listChanged: true } });
    await publish();
    expect.soft((await caller.request("ping")).result).toEqual({});
    expect((await caller.notify("notifications/roots/list_changed")).status).toBe(202);
  });

  test("a view cancels its own call, and not another view's of the same id", async ({ expect }) => {
    const release = Promise.withResolvers();
    const { mock, tenant, url } = await relayed({ on: { "tools/call": () => release.promise } });
    const host = await tenant.token({ actor: "host", ttlSeconds: 120 });
    const open = async (resourceUri) =>
      rawClient(url, (await tenant.view(host, { upstream: "up", resourceUri })).token);
    const views = [await open("ui://app/a.html"), await open("ui://app/b.html")];
    const [first, second] = views.map((view) => view.call("echo", {}, { id: 1 }));
    await expect.poll(() => mock.calls().length, SOON).toBe(2);
    await views[0].notify("notifications/cancelled", { requestId: 1 });
    expect((await first).reason).toBe("cancelled");
    await sleep(500);
    release.resolve(textResult("done"));
    expect(textOf(await second)).toBe("done");
  });
});

test.concurrent.for(["legacy", "modern"])(
  "the trail has the call of a %s client that hung up",
  async (era, { expect }) => {
    const { mock, tenant, client } = await relayed({ on: { "tools/call": () => {} } }, { timeoutSeconds: 3 });
    const abort = new AbortController();
    const call = (await client(era)).call("echo", {}, { signal: abort.signal }).catch(() => {});
    await expect.poll(() => mock.calls().length, SOON).toBe(1);
    abort.abort();
    await call;
    await expect.poll(trailOf(tenant), SOON).toContain("tools/call allow allowed");
  },
);
