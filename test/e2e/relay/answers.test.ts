import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { answerOf, textsOf, UI } from "../../support/raw-client.ts";
import { frame, META, textResult, tool } from "../../support/upstreams.ts";
import { PAIRS, SOON, sharedRelay, textOf } from "./setup.ts";

const { relayed } = sharedRelay();
const SSE = { "content-type": "text/event-stream" };
const JSON_TYPE = { "content-type": "application/json" };
const progress = (call, value = 1) => ({
  method: "notifications/progress",
  params: { progressToken: call.params._meta.progressToken, progress: value },
});
const withProgress = (progressToken) => ({ name: "echo", _meta: { progressToken } });

describe.for(PAIRS)("a %s client of a %s upstream", ([era, kind]) => {
  test("gets ids, digits, text and unknown fields as they were sent, small or large", async () => {
    const odd = '"_meta":{"k":[1.0,-0,1e400]},"unknown":{"n":9007199254740993,"s":"é😀\\ud83d\\u2028\\n"}';
    const on = {
      "tools/list": () => `{"tools":[{"name":"echo","inputSchema":{},${odd}}],${odd}}`,
      "resources/read": () => `{"contents":[{"uri":"a://b","text":"",${odd}}]}`,
      "tools/call": ({ params }) =>
        `{"content":[],"structuredContent":{"n":9007199254740993,"pad":"${"é".repeat(params.arguments.size)}"},${odd}}`,
    };
    const { mock, client } = await relayed({ kind, on });
    const caller = await client(era);
    expect((await caller.request("tools/list")).text).toContain(`"inputSchema":{},${odd}}],${odd}`);
    expect((await caller.request("resources/read", { uri: "a://b" })).text).toContain(odd);
    for (mock.framing of ["json", "sse"]) {
      for (const [id, size] of [
        ["0", 0],
        ["9007199254740993", 1],
        ['"é\\"1"', 0],
        ["7", 16_380],
        ['"big"', 500_000],
      ]) {
        const edit = (body) => body.replace('"ID"', id).replace('"BIG"', "9007199254740993");
        const params = { name: "echo", arguments: { size, n: "BIG" }, _meta: { mine: 1 }, unknown: 2 };
        const answer = await caller.request("tools/call", params, { id: "ID", edit });
        expect(answer.text).toContain(`"structuredContent":{"n":9007199254740993,"pad":"${"é".repeat(size)}"},${odd}`);
        expect(answer.text.match(/"id":(.*?)}?$/)[1]).toBe(id);
        expect(answer.result.resultType).toBe(era === "modern" && kind !== "modern" ? "complete" : undefined);
        expect(mock.calls().at(-1).raw).toContain('"n":9007199254740993');
        expect(mock.calls().at(-1).params).toMatchObject({ _meta: { mine: 1 }, unknown: 2 });
      }
    }
  });

  test("gets progress at once, under its own token", async () => {
    const seen = Promise.withResolvers();
    const answerLate = async (call) => {
      call.send(progress(call));
      await seen.promise;
      return textResult("done");
    };
    const caller = await (await relayed({ kind, on: { "tools/call": answerLate } })).client(era);
    const messages = [];
    for await (const text of textsOf(await caller.post("tools/call", withProgress(0), { id: 0 }))) {
      messages.push(JSON.parse(text));
      seen.resolve();
    }
    expect(messages).toMatchObject([
      { params: { progressToken: 0, progress: 1 } },
      { id: 0, result: textResult("done") },
    ]);
  });

  test.for(["before", "after"])("cancels one call %s its answer starts, in the upstream's own way", async (moment) => {
    const release = Promise.withResolvers();
    const hold = async (call) => {
      if (moment === "after") call.send(progress(call));
      await release.promise;
      return call.params._meta.progressToken === undefined || call.params.arguments
        ? textResult("survived")
        : undefined;
    };
    const { mock, client } = await relayed({ kind, on: { "tools/call": hold } });
    const caller = await client(era);
    const abort = new AbortController();
    const slow = caller.post("tools/call", withProgress("slow"), { id: 0, signal: abort.signal });
    slow.catch(() => {});
    await expect.poll(() => mock.calls().length, SOON).toBe(1);
    const other = caller.request("tools/call", { ...withProgress("other"), arguments: {} }, { id: 1 });
    await expect.poll(() => mock.calls().length, SOON).toBe(2);
    if (moment === "after") await slow;

    if (era === "modern") abort.abort();
    else expect((await caller.notify("notifications/cancelled", { requestId: 0 })).status).toBe(202);
    const cancelled = () =>
      kind === "modern"
        ? mock
            .calls()
            .filter(({ closed }) => closed)
            .map(({ id }) => id)
        : mock.calls("notifications/cancelled").map(({ params }) => params.requestId);
    await expect.poll(cancelled, SOON).toEqual([mock.calls()[0].id]);
    release.resolve();
    expect(textOf(await other)).toBe("survived");
    abort.abort();
  });

  test("carries the MCP Apps capability, and no other that the pair cannot", async () => {
    const { mock, client } = await relayed({ kind });
    const caller = await client(era, {}, { ...UI, sampling: {} });
    await caller.call("echo");
    const told =
      kind === "modern"
        ? mock.calls()[0].params._meta[`${META}clientCapabilities`]
        : mock.calls("initialize").at(-1).params.capabilities;
    const offered = (caller.handshake ?? (await caller.request("server/discover"))).result.capabilities;
    const isSameEra = (era === "modern") === (kind === "modern");
    expect(told).toEqual(isSameEra ? { ...UI, sampling: {} } : UI);
    expect(offered).toEqual(isSameEra ? mock.capabilities : { tools: {}, resources: {}, prompts: {} });
    const listening =
      era === "modern" ? ["subscriptions/listen", { notifications: {} }] : ["resources/subscribe", { uri: "a://b" }];
    expect((await caller.request(...listening)).reason).toBe(isSameEra ? undefined : "not_carried");
  });

  test.concurrent("gets one error when the upstream stays silent, while progress keeps another call alive", async () => {
    const work = async (call) => {
      if (!call.params._meta?.progressToken) return undefined;
      for (let step = 0; step < 16; step++) await sleep(250, call.send(progress(call, step)));
      return textResult("done");
    };
    const { mock, client } = await relayed({ kind, on: { "tools/call": work } }, { timeoutSeconds: 3 });
    const caller = await client(era);
    const [silent, busy] = await Promise.all([
      caller.call("echo", {}, { id: "silent" }),
      caller.request("tools/call", withProgress("p")),
    ]);
    expect(silent.messages).toMatchObject([{ id: "silent", error: { data: { reason: "upstream_timeout" } } }]);
    expect(textOf(busy)).toBe("done");
    expect(mock.calls()).toHaveLength(2);
  });
});

describe("failures", () => {
  const big = (id) => `{"result":{"text":"${"x".repeat(200_000)}"},"jsonrpc":"2.0","id":${JSON.stringify(id)}}`;
  const cut = (response, text) => response.write(text, () => response.destroy());
  const FAULTS = {
    "an HTML 502": ["upstream_http_error", ({ response }) => response.writeHead(502).end("<html>")],
    "an HTML 200": ["upstream_invalid_answer", ({ response }) => response.writeHead(200).end("<html>")],
    "a 202": ["upstream_invalid_answer", ({ response }) => response.writeHead(202).end()],
    "a reset": ["upstream_unreachable", ({ response }) => response.destroy()],
    "half a JSON body": [
      "upstream_unreachable",
      ({ response }) => cut(response.writeHead(200, JSON_TYPE), '{"result":{'),
    ],
    "another's answer": [
      "upstream_invalid_answer",
      ({ response }) => response.writeHead(200, JSON_TYPE).end('{"jsonrpc":"2.0","id":99,"result":{}}'),
    ],
    "an empty stream": ["upstream_unreachable", ({ response }) => response.writeHead(200, SSE).end(": hello\n\n")],
    "a stream that is reset": [
      "upstream_unreachable",
      (call) => cut(call.response.writeHead(200, SSE), frame(progress(call))),
    ],
    "a large event that breaks off": [
      "upstream_unreachable",
      ({ response, id }) => response.writeHead(200, SSE).end(frame(big(id)).slice(0, -9)),
    ],
    "another's large event": [
      "upstream_invalid_answer",
      ({ response }) => response.writeHead(200, SSE).end(frame(big(99))),
    ],
    "a 401": [
      "upstream_unauthorized",
      ({ response }) => response.writeHead(401, { "www-authenticate": "Bearer" }).end(),
    ],
  };

  test.for(PAIRS.filter(([, kind]) => kind !== "sse"))(
    "a %s client of a %s upstream gets one error for each, and no call is repeated",
    async ([era, kind]) => {
      const { mock, client } = await relayed({ kind });
      const caller = await client(era);
      for (const [name, [reason, fault]] of Object.entries(FAULTS)) {
        mock.seen.length = 0;
        mock.on["tools/call"] = (call) => void fault(call);
        const answer = await caller.request("tools/call", withProgress(1), { id: name });
        expect(
          answer.messages.filter(({ method }) => !method),
          name,
        ).toMatchObject([{ id: name, error: { data: { reason } } }]);
        expect([answer.status, answer.headers.get("www-authenticate"), mock.calls().length], name).toEqual([
          200,
          null,
          1,
        ]);
      }
      mock.on["tools/list"] = (call) => void FAULTS["a 401"][1](call);
      expect((await caller.request("tools/list")).reason).toBe("upstream_unauthorized");
    },
  );

  test("a piped answer that breaks midway aborts the response", async () => {
    const on = {
      "tools/call": ({ response, id }) => void cut(response.writeHead(200, JSON_TYPE), big(id).slice(0, -9)),
    };
    const { client } = await relayed({ on });
    for (const era of ["legacy", "modern"])
      await expect((await client(era)).call("echo")).rejects.toThrow(/terminated|fetch failed/);
  });

  test("an HTTP+SSE connection that drops fails its calls, and the next call opens another", async () => {
    const { mock, client } = await relayed({
      kind: "sse",
      on: { "tools/call": ({ state }) => void state.stream.destroy() },
    });
    const caller = await client("modern");
    expect((await caller.call("echo")).reason).toBe("upstream_unreachable");
    mock.on = {};
    expect(textOf(await caller.call("echo"))).toBe("{}");
    expect(mock.calls()).toHaveLength(2);
  });

  test("calls that hang on one upstream hold up no other", async () => {
    const dead = await relayed({ kind: "modern", on: { "tools/call": () => undefined } });
    const abort = new AbortController();
    const stuck = await dead.client("modern");
    const hanging = Array.from({ length: 100 }, () =>
      stuck.call("echo", {}, { signal: abort.signal }).catch(() => "aborted"),
    );
    await expect.poll(() => dead.mock.calls().length, SOON).toBe(100);
    expect(textOf(await (await (await relayed()).client("modern")).call("echo"))).toBe("{}");
    abort.abort();
    expect(new Set(await Promise.all(hanging))).toEqual(new Set(["aborted"]));
  });

  test("large answers that stall as they stream leave room for a list", async () => {
    const tools = [tool("echo", { description: "x".repeat(2 ** 20) })];
    const stall = ({ response, id }) => void response.writeHead(200, SSE).write(frame(big(id)).slice(0, 40_000));
    const caller = await (await relayed({ tools, on: { "tools/call": stall } })).client("legacy");
    await caller.toolNames();
    const stalled = await Promise.all(Array.from({ length: 70 }, () => caller.post("tools/call", { name: "echo" })));
    expect((await caller.request("tools/list", {}, { signal: AbortSignal.timeout(20_000) })).result).toEqual({ tools });
    await Promise.all(stalled.map(({ body }) => body.cancel()));
  });
});

describe("framing", () => {
  const response = (id) => JSON.stringify({ jsonrpc: "2.0", id, result: textResult("né") }, null, 2);
  const FRAMINGS = {
    "CRLF and many data lines": (id) => [
      SSE,
      `\ufeff${response(id).replace(/^/gm, "data:").replaceAll("\n", "\r\n")}\r\n\r\n`,
    ],
    "other events first": (id) => [
      SSE,
      `event: ping\ndata: {}\n\ndata: not json\n\n${frame({ id: 99, result: {} })}${frame(JSON.parse(response(id)))}`,
    ],
    "a batch": (id) => [SSE, frame([JSON.parse(response(id))])],
    gzip: (id) => [{ ...JSON_TYPE, "content-encoding": "gzip" }, gzipSync(response(id))],
  };

  test.for(Object.keys(FRAMINGS))("%s, a byte at a time", async (name) => {
    const trickle = async ({ response, id }) => {
      const [headers, body] = FRAMINGS[name](id);
      response.writeHead(200, headers);
      for (const byte of Buffer.from(body)) await new Promise((sent) => response.write(Buffer.of(byte), sent));
      response.end();
    };
    const { client } = await relayed({ on: { "tools/call": trickle } });
    for (const era of ["legacy", "modern"]) {
      expect((await (await client(era)).call("echo", {}, { id: 5 })).messages).toMatchObject([
        { id: 5, result: textResult("né") },
      ]);
    }
  });

  test("a result past the limit for held answers streams, in either framing and across eras", async () => {
    const text = "x".repeat(20 * 2 ** 20);
    const { mock, client } = await relayed({ on: { "tools/call": () => textResult(text) } });
    for (const era of ["legacy", "modern"]) {
      const caller = await client(era);
      for (mock.framing of ["json", "sse"]) expect(textOf(await caller.call("echo")) === text).toBe(true);
    }
  });

  test("large answers over HTTP+SSE that must wait for each other all arrive", async () => {
    const text = "x".repeat(9 * 2 ** 20);
    const { client } = await relayed({ kind: "sse", on: { "tools/call": () => textResult(text) } });
    const callers = await Promise.all(["a", "b", "c"].map((subject) => client("legacy", { subject })));
    for (const answer of await Promise.all(callers.map((caller) => caller.call("echo")))) {
      expect(textOf(answer) === text).toBe(true);
    }
  });

  test("a long list keeps every character, in either framing", async () => {
    const tools = [0, 1, 2].map((pad) => tool(`t${pad}`, { description: `${"x".repeat(pad)}${"é😀".repeat(90_000)}` }));
    const { mock, client } = await relayed({ tools });
    const caller = await client("legacy");
    for (mock.framing of ["json", "sse"]) expect((await caller.request("tools/list")).result).toEqual({ tools });
  });

  test("a large JSON answer with line breaks survives, when it is so late that it must become an event", async () => {
    const started = Promise.withResolvers();
    const result = { resultType: "complete", content: [], rows: Array(20_000).fill("row") };
    const on = {
      "tools/call": () => started.promise.then(() => JSON.stringify(result, null, 1).replaceAll("\n", "\r\n")),
    };
    const response = await (await (await relayed({ kind: "modern", on })).client("modern")).post("tools/call", {
      name: "echo",
    });
    started.resolve();
    expect((await answerOf(response)).result).toEqual(result);
  });

  test("a stream that the upstream closes early is resumed, and a resumed list is still filtered", async () => {
    let pending = "";
    const on = {
      "tools/list": ({ response, id }) => {
        pending = JSON.stringify(id);
        response.writeHead(200, SSE).end(`id: ${pending}\nretry: 10\ndata:\n\n`);
      },
    };
    const intercept = ({ headers }, response) =>
      headers["last-event-id"] &&
      response
        .writeHead(200, SSE)
        .end(frame({ jsonrpc: "2.0", id: JSON.parse(pending), result: { tools: [tool("open"), tool("shut")] } }));
    const { client, url } = await relayed({ on, intercept }, { tools: { open: {} } });
    const caller = await client("legacy");
    expect(await caller.toolNames()).toEqual(["open"]);
    const replayed = await answerOf(await fetch(url, { headers: { ...caller.headers(), "last-event-id": pending } }));
    expect([replayed.status, replayed.messages]).toEqual([200, []]);
  });
});

test("a modern task passes, with the header that routes it, and is refused across eras", async () => {
  const task = { resultType: "task", taskId: "t-1", status: "working" };
  const { mock, client } = await relayed({
    kind: "modern",
    on: { "tools/call": () => task, "tasks/get": () => ({ status: "completed" }) },
  });
  const [modern, legacy] = [await client("modern"), await client("legacy")];
  expect((await modern.call("echo")).result).toEqual(task);
  for (const method of ["tasks/get", "tasks/update", "tasks/cancel"]) {
    expect((await modern.request(method, { taskId: "t-1" })).result.resultType).toBe("complete");
    expect(mock.calls(method)[0].headers["mcp-name"]).toBe("t-1");
  }
  expect((await legacy.request("tasks/get", { taskId: "t-1" })).reason).toBe("not_carried");
  expect((await legacy.request("tools/call", { name: "echo", task: {} })).reason).toBe("not_carried");
  expect(mock.calls()).toHaveLength(1);
});

describe("between eras", () => {
  test("a modern client gets the fields that its era requires", async () => {
    const on = { "resources/list": () => ({ resources: [] }), "resources/read": () => ({ contents: [], ttlMs: 5 }) };
    const { mock, client } = await relayed({ on });
    const caller = await client("modern");
    const cacheable = { resultType: "complete", ttlMs: 0, cacheScope: "private" };
    expect((await caller.request("resources/list")).result).toEqual({ resources: [], ...cacheable });
    expect((await caller.request("resources/read", { uri: "a://b" })).result).toEqual({
      contents: [],
      ...cacheable,
      ttlMs: 5,
    });
    expect(mock.calls("resources/read")[0].params).toEqual({ uri: "a://b" });
    mock.on["resources/read"] = ({ send, id }) => void send({ id, error: { code: -32002, message: "Not found" } });
    expect((await caller.request("resources/read", { uri: "a://b" })).error.code).toBe(-32602);
  });

  test("input_required reaches a modern client as sent, and is an error for a legacy one", async () => {
    const asking = { resultType: "input_required", requestState: "s", inputRequests: { a: { method: "roots/list" } } };
    const { client } = await relayed({ kind: "modern", on: { "tools/call": () => asking } });
    expect((await (await client("modern")).call("echo")).result).toEqual(asking);
    expect((await (await client("legacy")).call("echo")).reason).toBe("not_carried");
  });

  test.for(["legacy", "sse"])(
    "a %s upstream's request is refused for a modern client, so that nothing hangs",
    async (kind) => {
      const elicit = async ({ send }) => {
        send({ id: "ask", method: "elicitation/create", params: {} });
        const reply = () => mock.seen.find(({ id }) => id === "ask");
        await expect.poll(reply, SOON).toBeDefined();
        return textResult(String(reply().error.code));
      };
      const { mock, client } = await relayed({ kind, on: { "tools/call": elicit } });
      expect((await (await client("modern")).call("echo")).messages).toMatchObject([{ result: textResult("-32601") }]);
    },
  );
});
