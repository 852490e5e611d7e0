import { connect } from "node:net";
import { describe, expect, test } from "vitest";
import { htmlPin } from "../../../src/policy/pins.ts";
import { fetchHost } from "../../support/gateway.ts";
import { answerOf, ERAS, rawClient } from "../../support/raw-client.ts";
import { textResult, tool } from "../../support/upstreams.ts";
import { PAIRS, SOON, sharedRelay, textOf } from "./setup.ts";

const relay = sharedRelay();
const { relayed } = relay;
const visibleTo = (name, ...visibility) => tool(name, { _meta: { ui: { visibility } } });

describe("allowlists", () => {
  test.for(
    PAIRS.flatMap((pair) => [
      [...pair, "json"],
      [...pair, "sse"],
    ]),
  )(
    "a %s client of a %s upstream that answers in %s sees and calls only the allowed tool",
    async ([era, kind, framing]) => {
      const { mock, client } = await relayed(
        { kind, framing, tools: [tool("open"), tool("shut")] },
        { tools: { open: {}, gone: {} } },
      );
      const caller = await client(era);
      const listed = await caller.request("tools/list");
      expect(listed.result.tools.map(({ name }) => name)).toEqual(["open"]);
      expect(listed.result.cacheScope).toBe(era === "modern" || kind === "modern" ? "private" : undefined);
      expect(textOf(await caller.call("open", { a: 1 }))).toBe('{"a":1}');

      const [hidden, missing] = [
        await caller.call("shut", {}, { id: "x" }),
        await caller.call("gone", {}, { id: "x" }),
      ];
      expect(hidden).toMatchObject({ status: 200, id: "x", error: { code: -31000 }, reason: "tool_not_allowed" });
      expect(missing.text).toBe(hidden.text);
      expect(mock.calls().map(({ params }) => params.name)).toEqual(["open"]);
    },
  );

  test("visibility separates model, host and view, on lists and calls", async () => {
    const tools = [tool("both"), visibleTo("model", "model"), visibleTo("app", "app"), visibleTo("nobody")];
    const { mock, client, view, publish } = await relayed({ tools });
    const callers = {
      model: await client("legacy"),
      host: await client("modern", { actor: "host" }),
      app: await view("modern"),
    };
    const expected = { model: ["both", "model"], host: ["both", "model", "app"], app: ["both", "app"] };
    for (const [actor, caller] of Object.entries(callers)) {
      expect(await caller.toolNames()).toEqual(expected[actor]);
      mock.seen.length = 0;
      for (const { name } of tools) await caller.call(name);
      expect(mock.calls().map(({ params }) => params.name)).toEqual(expected[actor]);
    }
    await publish({ requireVisibility: true });
    expect(await callers.app.toolNames()).toEqual(["app"]);
    expect((await callers.app.call("both")).reason).toBe("tool_not_allowed");
  });

  test("a view reaches its own upstream only, under the names that the upstream gave", async () => {
    const named = (label) => ({
      tools: [tool("refresh", { _meta: { ui: { resourceUri: "ui://app/main.html" } } })],
      on: {
        "tools/call": () => textResult(label),
        "resources/read": ({ params }) => ({ contents: [{ uri: params.uri, text: label }] }),
      },
    });
    const [one, two, tenant] = [
      await relay.mock(named("one")),
      await relay.mock(named("two")),
      await relay.gateway.createTenant(),
    ];
    const app = (upstream) => ({ upstream, ui: ["ui://app/*"], tools: ["refresh"] });
    await tenant.publish({ upstreams: { one: one.entry(), two: two.entry() }, apps: { a: app("one"), b: app("two") } });
    const stranger = await relayed();
    for (const [upstream, other] of [
      ["one", "two"],
      ["two", "one"],
    ]) {
      const { token, mcpUrl } = await tenant.view(await tenant.token({ actor: "host" }), {
        upstream,
        resourceUri: "ui://app/main.html",
      });
      const view = rawClient(mcpUrl, token, "modern");
      const read = await view.request("resources/read", { uri: "ui://app/main.html" });
      expect(read.result.contents).toEqual([{ uri: "ui://app/main.html", text: upstream }]);
      expect(textOf(await view.call("refresh"))).toBe(upstream);
      expect((await rawClient(tenant.mcpUrl(other), token).call("refresh")).reason).toBe("upstream_not_allowed");
      expect((await rawClient(stranger.url, token).call("echo")).status).toBe(401);
    }
    expect([one.calls().length, two.calls().length, stranger.mock.seen.length]).toEqual([1, 1, 0]);
  });

  test.for(ERAS)("every %s method that names a resource or prompt is judged", async (era) => {
    const on = {
      "resources/list": () => ({ resources: [{ uri: "a://ok/1" }, { uri: "a://no/1" }, { name: "no uri" }] }),
      "resources/templates/list": () => ({
        resourceTemplates: [{ uriTemplate: "a://ok/{x}" }, { uriTemplate: "a://{x}" }],
      }),
      "prompts/list": () => ({ prompts: [{ name: "ok" }, { name: "no" }] }),
    };
    const { mock, client } = await relayed({ kind: era, on }, { resources: ["a://ok/*"], prompts: ["ok"] });
    const caller = await client(era);
    expect((await caller.request("resources/list")).result.resources).toEqual([{ uri: "a://ok/1" }]);
    expect((await caller.request("resources/templates/list")).result.resourceTemplates).toEqual([
      { uriTemplate: "a://ok/{x}" },
    ]);
    expect((await caller.request("prompts/list")).result.prompts).toEqual([{ name: "ok" }]);

    const requests = (word) => [
      ["resources/read", { uri: `a://${word}/1` }],
      ["prompts/get", { name: word }],
      ["completion/complete", { ref: { type: "ref/prompt", name: word } }],
      ["completion/complete", { ref: { type: "ref/resource", uri: `a://${word}/{x}` } }],
      era === "legacy"
        ? ["resources/subscribe", { uri: `a://${word}/1` }]
        : ["subscriptions/listen", { notifications: { resourceSubscriptions: ["a://ok/2", `a://${word}/1`] } }],
    ];
    for (const request of requests("ok")) expect((await caller.request(...request)).result, request[0]).toBeDefined();
    mock.seen.length = 0;
    for (const request of requests("no"))
      expect((await caller.request(...request)).reason).toMatch(/^(resource|prompt)_not_allowed$/);
    for (const path of ["../no/1", "%2e%2e/no/1", ".%2E/no", "..%2fno", "x/..\\..\\no", "%252e%252e/no"]) {
      expect((await caller.request("resources/read", { uri: `a://ok/${path}` })).reason, path).toBe(
        "resource_not_allowed",
      );
    }
    expect(mock.seen).toEqual([]);
  });

  test.for(ERAS)("an unknown %s method passes only if listed, and no listing opens a known one", async (era) => {
    const { mock, client, publish } = await relayed({ kind: era }, { tools: {}, resources: [] });
    const caller = await client(era);
    expect(await caller.request("acme/stats")).toMatchObject({
      reason: "method_not_allowed",
      ...(era === "modern" ? { status: 404, error: { code: -32601 } } : { status: 200, error: { code: -31000 } }),
    });
    await publish({ tools: {}, resources: [], methods: ["*"] });
    mock.seen.length = 0;
    for (const method of ["Tools/Call", era === "modern" ? "resources/subscribe" : "subscriptions/listen"]) {
      expect((await caller.request(method, { name: "echo" })).reason).toBe("method_not_allowed");
    }
    expect((await caller.request("acme/stats")).result).toBeDefined();
    expect(mock.calls("acme/stats")).toHaveLength(1);
    expect(mock.seen.filter(({ method }) => !/^(acme|server)\//.test(method))).toEqual([]);
  });

  test("tasks are not listed where the upstream cannot tell users apart", async () => {
    const { client } = await relayed({ kind: "stateless" });
    expect((await (await client("legacy")).request("tasks/list")).reason).toBe("method_not_allowed");
  });

  test("changed app HTML is refused, and the log has its hash", async () => {
    let html = "<p>één</p>";
    const on = {
      "resources/read": ({ params }) => ({
        contents: [{ uri: params.uri, blob: Buffer.from(html).toString("base64") }],
      }),
    };
    const { view } = await relayed(
      { on },
      {},
      { apps: { app: { upstream: "up", ui: ["ui://*"], pins: [await htmlPin(html)] } } },
    );
    const read = async () => (await view("modern")).request("resources/read", { uri: "ui://app/main.html" });
    expect((await read()).result.contents).toHaveLength(1);
    html = "x".repeat(100_000);
    expect((await read()).reason).toBe("pin_mismatch");
    expect(relay.gateway.logs()).toContain(await htmlPin(html));
  });
});

describe("the upstream's tool list", () => {
  const paged = (count) => ({
    "tools/list": ({ params }) => {
      const page = Number(params?.cursor ?? 0);
      return {
        tools: [tool(`t${page}`), visibleTo(`app${page}`, "app")],
        ...(page + 1 < count && { nextCursor: String(page + 1) }),
      };
    },
  });

  test("is read to its last page, once, however many calls wait for it", async () => {
    const { mock, client } = await relayed({ on: paged(100) });
    const caller = await client("legacy");
    const answers = await Promise.all(Array.from({ length: 20 }, () => caller.call("t99")));
    expect(answers.map(textOf)).toEqual(Array(20).fill("{}"));
    expect(mock.calls("tools/list")).toHaveLength(100);
    expect((await caller.call("app50")).reason).toBe("tool_not_allowed");
    expect((await caller.request("tools/list", { cursor: "7" })).result).toEqual({
      tools: [tool("t7")],
      nextCursor: "8",
    });
  });

  test("past 100 pages, or failing, refuses the call", async () => {
    const { mock, client } = await relayed({ on: paged(101) });
    const caller = await client("legacy");
    expect((await caller.call("t0")).error.message).toContain("100 pages");
    mock.on["tools/list"] = ({ response }) => void response.writeHead(500).end();
    expect((await caller.call("t0")).reason).toBe("upstream_http_error");
    expect(mock.calls()).toEqual([]);
  });

  test("is kept per user, and follows a tool that is added", async () => {
    const on = { "tools/list": ({ state }) => ({ tools: state.tools ?? [] }) };
    const { mock, client } = await relayed({ on });
    const [first, second] = [await client("legacy"), await client("legacy", { subject: "user-2" })];
    expect((await first.call("mine")).reason).toBe("tool_not_allowed");
    [...mock.sessions.values()][0].tools = [tool("mine")];
    await expect.poll(async () => textOf(await first.call("mine")), SOON).toBe("{}");
    expect((await second.call("mine")).reason).toBe("tool_not_allowed");
  });

  test("does not vouch for a name that it lists twice", async () => {
    const { client } = await relayed({ tools: [visibleTo("twice", "app"), tool("twice"), tool("once")] });
    const caller = await client("legacy");
    expect(await caller.toolNames()).toEqual(["once"]);
    expect((await caller.call("twice")).reason).toBe("tool_not_allowed");
  });

  test("does not reach the client unfiltered under a key that is repeated, escaped or in another case", async () => {
    const { mock, client } = await relayed({}, { tools: { open: {} } });
    const caller = await client("legacy");
    const list = JSON.stringify([tool("open"), tool("shut")]);
    const result = `{"tools":${list}}`;
    const results = [
      ...["tools", "tool\\u0073", "Tools", "toolſ"].map((key) => `{"tools":${list},"${key}":${list}}`),
      ...["result", "Result"].map((key) => `${result},"${key}":${result}`),
    ];
    for (const text of results) {
      mock.on["tools/list"] = () => text;
      const listed = await caller.request("tools/list");
      expect(listed.result.tools, text).toEqual([tool("open")]);
      expect(listed.text, text).not.toContain("shut");
    }
  });
});

describe("what is judged is what is sent", () => {
  const call = (params, extra = "") => `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}${extra}}`;
  const inputSchema = {
    type: "object",
    properties: { amount: {}, region: { type: "string", "x-mcp-header": "Region" } },
  };
  const tools = [tool("open"), tool("shut"), { name: "pay", inputSchema }];
  const rules = { tools: { open: {}, pay: { when: "!has(args.amount) || args.amount <= 9007199254740992" } } };

  test("ambiguous bodies are refused", async () => {
    const { mock, client } = await relayed({ tools }, rules);
    const caller = await client("legacy");
    const bodies = [
      call('{"name":"shut","name":"open"}'),
      call('{"name":"open","n\\u0061me":"shut"}'),
      call('{"name":"open","Name":"shut"}'),
      call('{"name":"open"}', ',"paramſ":{"name":"shut"}'),
      call('{"name":"pay","Arguments":{"amount":1e30}}'),
      call('{"name":"pay","arguments":{"amount":1e30,"amount":1}}'),
      call('{"name":"pay","arguments":{"amount":1,"AMOUNT":1e30}}'),
      call('{"name":"pay","arguments":{"Amount":1e30}}'),
      call('{"name":"pay","arguments":"{\\"amount\\":1e30}"}'),
      call('{"name":["open"]}'),
      call('["open"]'),
      `[${call('{"name":"open"}')},${call('{"name":"shut"}')}]`,
      call('{"name":"open"}') + call('{"name":"shut"}'),
      '{"jsonrpc":"2.0","method":"tools/call","params":{"name":"open"}}',
      '{"jsonrpc":"2.0","id":1,"result":{},"Method":"tools/call","params":{"name":"shut"}}',
      '{"jsonrpc":"2.0","id":1,"result":{},"method":["tools/call"],"params":{"name":"shut"}}',
      Buffer.from(call('{"name":"open","arguments":{"a":"\xff"}}'), "latin1"),
    ];
    for (const body of bodies) {
      expect(await caller.request("", {}, { edit: () => body }), String(body)).toMatchObject({
        status: 400,
        reason: "invalid_request",
      });
    }
    expect(mock.calls()).toEqual([]);
    expect(textOf(await caller.call("open", { key: 1, KEY: 2 }))).toBe('{"key":1,"KEY":2}');
  });

  test("a rule judges the digits that are sent", async () => {
    const caller = await (await relayed({ tools }, rules)).client("legacy");
    const pay = (amount) =>
      caller.request("", {}, { edit: () => call(`{"name":"pay","arguments":{"amount":${amount}}}`) });
    expect((await pay("9007199254740992")).result).toBeDefined();
    for (const amount of ["9007199254740993", "9007199254740993.0", "9.007199254740993e15", "90071992547.40993e5"]) {
      expect((await pay(amount)).error, amount).toBeDefined();
    }
  });

  test("headers that disagree with the body are refused, and the upstream gets ones that agree", async () => {
    const { mock, client } = await relayed({ kind: "modern", tools }, rules);
    const [modern, legacy] = [await client("modern"), await client("legacy")];
    const disagreeing = [{ "mcp-name": "shut" }, { "mcp-name": "=?base64?c2h1dA==?=" }, { "mcp-method": "tools/list" }];
    for (const headers of [...disagreeing, { "mcp-param-region": "us" }, { "mcp-protocol-version": "2025-11-25" }]) {
      expect(await modern.call("pay", { region: "eu" }, { headers })).toMatchObject({
        status: 400,
        error: { code: -32020 },
      });
    }
    expect((await modern.call("pay", {}, { headers: { "mcp-param-region": "us" } })).error.code).toBe(-32020);
    for (const headers of disagreeing) expect((await legacy.call("pay", {}, { headers })).error.code).toBe(-32020);
    expect(mock.calls()).toEqual([]);

    await modern.call("pay", { region: "eu" }, { headers: { "mcp-param-region": "eu", "mcp-param-other": "kept" } });
    await legacy.call("pay", { region: "東京\r\n" });
    expect(mock.calls().map(({ headers }) => headers)).toMatchObject([
      { "mcp-name": "pay", "mcp-param-region": "eu", "mcp-param-other": "kept" },
      { "mcp-name": "pay", "mcp-param-region": `=?base64?${Buffer.from("東京\r\n").toString("base64")}?=` },
    ]);
  });
});

describe("the HTTP boundary", () => {
  test.for(["legacy", "modern"])(
    "no token or cookie crosses to or from a %s upstream, but trace context does",
    async (kind) => {
      const intercept = (_, response) => void response.setHeader("set-cookie", "upstream=1");
      const { mock, client } = await relayed({ kind, intercept });
      const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
      const answer = await (await client(kind)).call(
        "echo",
        {},
        { headers: { cookie: "host=1", traceparent, baggage: "a=b" } },
      );
      expect(answer.headers.get("set-cookie")).toBeNull();
      expect(mock.calls()[0].headers).toMatchObject({ traceparent, baggage: "a=b" });
      expect(mock.seen.flatMap(({ headers }) => [headers.authorization, headers.cookie]).filter(Boolean)).toEqual([]);
    },
  );

  test("a redirect or an SSE endpoint is followed only within the upstream's origin", async () => {
    const requests = [];
    const elsewhere = await relay.mock({ intercept: (request) => void requests.push(request.url) });
    let location = "/mcp/";
    const intercept = (request, response) => request.url === "/mcp" && response.writeHead(307, { location }).end();
    const caller = await (await relayed({ intercept })).client("legacy");
    expect(textOf(await caller.call("echo"))).toBe("{}");
    location = elsewhere.url;
    expect((await caller.call("echo")).error.message).toContain("another origin");
    const overSse = await relayed({ kind: "sse", endpoint: elsewhere.url });
    expect((await (await overSse.client("modern")).call("echo")).reason).toBe("upstream_http_error");
    expect(requests).toEqual([]);
  });

  test("Origin follows hostOrigins, and Host must be the gateway's", async () => {
    const { url, client, mock } = await relayed({}, {}, { hostOrigins: ["https://*.chat.example.com"] });
    const caller = await client("modern");
    const origin = "https://eu.chat.example.com";
    const preflight = await fetch(url, {
      method: "OPTIONS",
      headers: { origin, "access-control-request-headers": "mcp-name" },
    });
    expect(Object.fromEntries(preflight.headers)).toMatchObject({
      "access-control-allow-origin": origin,
      "access-control-allow-headers": "mcp-name",
    });
    for (const foreign of ["https://chat.example.com.evil.example", "null"]) {
      const refused = await caller.call("echo", {}, { headers: { origin: foreign } });
      expect([refused.status, refused.headers.get("access-control-allow-origin")]).toEqual([403, null]);
    }
    const init = { method: "POST", headers: caller.headers("tools/list"), body: caller.body("tools/list") };
    expect((await fetchHost(url.replace("localhost", "rebound.localhost"), init)).ok).toBe(false);
    expect(mock.seen).toEqual([]);
    expect((await caller.call("echo", {}, { headers: { origin } })).headers.get("access-control-allow-origin")).toBe(
      origin,
    );
  });

  test("a message of very many small parts is refused by name, where they would have to be kept", async () => {
    const rules = { tools: { echo: {}, ruled: { when: "has(args.a)" } } };
    const on = { "tools/call": () => textResult("ran"), "prompts/list": () => ({ prompts: Array(100_001).fill(0) }) };
    const { client, mock } = await relayed({ tools: [tool("echo"), tool("ruled")], on }, rules);
    const caller = await client("legacy");
    const keys = Object.fromEntries(Array.from({ length: 100_001 }, (_, index) => [`k${index}`, 0]));
    expect((await caller.call("echo", keys)).error.message).toContain("100,000 entries");
    expect((await caller.request("prompts/list")).error.message).toContain("100,000 entries");
    expect(textOf(await caller.call("echo", { a: Array(500_000).fill({}) }))).toBe("ran");
    expect((await caller.call("ruled", { a: Array(500_000).fill({}) })).error.message).toContain("500,000 objects");
    mock.tools = Array.from({ length: 40_000 }, (_, index) => tool(`t${index}`));
    expect((await caller.request("tools/list")).reason).toBe("answer_too_large");
  });

  test("a small Content-Length does not carry a chunked body past the limit", async () => {
    const { url, client, mock } = await relayed();
    const caller = await client("legacy");
    const body = caller.body("tools/call", { name: "echo", arguments: { a: "x".repeat(9 * 2 ** 20) } });
    const headers = { ...caller.headers(), host: "localhost", "content-length": 10, "transfer-encoding": "chunked" };
    const head = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    const socket = connect(relay.gateway.port, "127.0.0.1");
    socket.write(
      `POST ${new URL(url).pathname} HTTP/1.1\r\n${head.join("")}\r\n${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n`,
    );
    const answer = await new Promise((resolve) => socket.once("data", resolve).on("error", resolve));
    socket.destroy();
    expect(String(answer)).toMatch(/^HTTP\/1.1 4|EPIPE|ECONNRESET/);
    expect(mock.calls()).toEqual([]);
  });

  test("limits are named, and a body is refused before it ends", async () => {
    const { url, client, mock } = await relayed({ on: { "tools/call": ({ raw }) => textResult(String(raw.length)) } });
    const caller = await client("legacy");
    const nested = (depth) => JSON.parse(`${"[".repeat(depth)}${"]".repeat(depth)}`);
    expect((await caller.call("echo", { a: nested(61) })).result).toBeDefined();
    expect((await caller.call("echo", { a: nested(62) })).error.message).toContain("64 levels");
    expect(Number(textOf(await caller.call("echo", { a: "x".repeat(8 * 2 ** 20 - 200) })))).toBeGreaterThan(8e6);

    const endless = new ReadableStream({
      start: (controller) => controller.enqueue(new Uint8Array(8 * 2 ** 20 + 1).fill(32)),
    });
    const refused = await answerOf(
      await fetch(url, { method: "POST", headers: caller.headers(), body: endless, duplex: "half" }),
    );
    expect([refused.status, refused.error.message]).toEqual([413, expect.stringContaining("8 MiB")]);

    mock.tools = [tool("huge", { description: "x".repeat(16 * 2 ** 20) })];
    expect(await caller.request("tools/list")).toMatchObject({
      reason: "answer_too_large",
      error: { message: expect.stringContaining("16 MiB") },
    });
  });
});

test("explain refuses arguments that differ by case exactly where the relay does", async () => {
  const inputSchema = { type: "object", properties: { limit: { type: "integer" } } };
  const tools = ["free", "judged", "approved"].map((name) => tool(name, { inputSchema }));
  const rules = { free: {}, judged: { when: "!has(args.limit) || args.limit < 10" }, approved: { approval: true } };
  const { tenant, client } = await relayed({ tools }, { tools: rules });
  const caller = await client("legacy");
  for (const [name, args, status] of [
    ["free", { a: 1, A: 2 }, 200],
    ["judged", { Limit: 500 }, 400],
    ["approved", { Limit: 500 }, 400],
  ]) {
    const body = { subject: "user-1", upstream: "up", tool: name, arguments: args };
    const answers = [await caller.call(name, args), await tenant.api("POST", "/explain", { body })];
    expect(
      answers.map((answer) => answer.status),
      name,
    ).toEqual([status, status]);
  }
});
