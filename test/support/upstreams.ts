// A scriptable MCP server on loopback, written without an SDK so that it can also misbehave.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

export const MODERN = "2026-07-28";
export const LEGACY = "2025-11-25";
export const META = "io.modelcontextprotocol/";

/** "legacy" keeps sessions, "stateless" is legacy without them, and "sse" is HTTP+SSE. */
export const KINDS = ["legacy", "stateless", "modern", "sse"];

export const tool = (name, more = {}) => ({ name, inputSchema: { type: "object" }, ...more });
export const textResult = (value) => ({ content: [{ type: "text", text: value }] });
export const frame = (message) =>
  `event: message\ndata: ${typeof message === "string" ? message : JSON.stringify(message)}\n\n`;

export async function listen(handler) {
  const server = createServer(handler);
  server.keepAliveTimeout = 120_000;
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    server,
    origin: `http://127.0.0.1:${server.address().port}`,
    stop: async () => server.close().closeAllConnections(),
  };
}

/**
 * `on[method]` gets a call and returns its result, as an object or JSON text. It returns nothing if it answers
 * through `call.send` or `call.response` itself, or never. The returned mock's fields may be changed while it runs.
 */
export async function startMock(options = {}) {
  const mock = {
    kind: "legacy",
    framing: "json",
    tools: [tool("echo")],
    capabilities: { tools: { listChanged: true }, resources: { subscribe: true }, prompts: {}, logging: {} },
    on: {},
    /** False keeps no record of messages, for load. */
    records: true,
    ...options,
    /** Every message received, as { ...message, raw, headers, session, closed }. */
    seen: [],
    /** Session id → { params of its initialize, stream }. */
    sessions: new Map(),
    calls: (method = "tools/call") => mock.seen.filter((message) => message.method === method),
  };
  const defaults = {
    initialize: ({ params }) => ({
      protocolVersion: mock.kind === "sse" ? "2024-11-05" : params.protocolVersion,
      capabilities: mock.capabilities,
      serverInfo: { name: "mock", version: "1" },
    }),
    "server/discover": () => ({ supportedVersions: [MODERN], capabilities: mock.capabilities }),
    ping: () => ({}),
    "tools/list": () => ({ tools: mock.tools }),
    "tools/call": ({ params }) => textResult(JSON.stringify(params.arguments ?? {})),
  };

  function refuse(response, status, code, id = null, data = undefined) {
    response.writeHead(status, { "content-type": "application/json" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, error: { code, message: "Refused by the mock", data } }));
  }

  function openStream(request, response) {
    const id = mock.kind === "sse" ? randomUUID() : request.headers["mcp-session-id"];
    if (mock.kind === "sse") {
      mock.sessions.set(id, {});
      response.on("close", () => mock.sessions.delete(id));
    }
    if (!mock.sessions.has(id)) return response.writeHead(mock.kind === "legacy" ? 404 : 405).end();
    if (request.method === "DELETE") {
      mock.sessions.delete(id);
      return response.end();
    }
    mock.sessions.get(id).stream = response;
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    if (mock.kind === "sse") response.write(`event: endpoint\ndata: ${mock.endpoint ?? "/messages"}?session=${id}\n\n`);
  }

  async function handle(request, response) {
    const { headers } = request;
    if (await mock.intercept?.(request, response)) return;
    if (request.method !== "POST") return openStream(request, response);
    const raw = await text(request);
    const message = JSON.parse(raw);
    const { id, method } = message;
    let session = mock.kind === "sse" ? request.url.split("=")[1] : headers["mcp-session-id"];
    const call = { ...message, raw, headers, session, closed: false };
    if (mock.records) mock.seen.push(call);
    response.on("close", () => (call.closed = true));

    const isModern = headers["mcp-protocol-version"] === MODERN;
    if (mock.kind === "modern" && !isModern) return refuse(response, 400, -32022, id, { supported: [MODERN] });
    if (mock.kind !== "modern" && isModern) return refuse(response, 400, -32000);
    if (isModern && headers["mcp-method"] !== method) return refuse(response, 400, -32020, id);
    if (mock.kind === "legacy" && method === "initialize") {
      session = randomUUID();
      mock.sessions.set(session, {});
      response.setHeader("mcp-session-id", session);
    }
    const state = mock.sessions.get(session);
    if ((mock.kind === "legacy" || mock.kind === "sse") && !state) {
      return refuse(response, session ? (mock.lostSessionStatus ?? 404) : 400, -32000);
    }
    if (state && method === "initialize") state.params = message.params;
    // The official SDK's HTTP+SSE server acknowledges with a body of unstated length.
    if (mock.kind === "sse") response.writeHead(202).end("Accepted");
    else if (id === undefined || !method) response.writeHead(202).end();
    if (id === undefined || !method) return;

    const stream = mock.kind === "sse" ? state.stream : response;
    const send = (sent) => {
      if (!stream.headersSent) stream.writeHead(200, { "content-type": "text/event-stream" });
      stream.write(frame(typeof sent === "string" ? sent : { jsonrpc: "2.0", ...sent }));
    };
    const handler = mock.on[method] ?? defaults[method];
    let result = await (handler ?? (() => ({})))({ ...call, state, send, response });
    if (result === undefined) return;
    if (isModern && typeof result !== "string") {
      const cache = /list$|read$|discover$/.test(method) ? { ttlMs: 1000, cacheScope: "public" } : {};
      result = { resultType: "complete", ...cache, ...result };
    }
    // The id comes last, as the official SDKs have it.
    const body = `{"result":${typeof result === "string" ? result : JSON.stringify(result)},"jsonrpc":"2.0","id":${JSON.stringify(id)}}`;
    if (stream.headersSent || mock.framing === "sse") {
      send(body);
      if (mock.kind !== "sse") response.end();
    } else response.setHeader("content-type", "application/json").end(body);
  }

  const { origin, server, stop } = await listen((request, response) =>
    handle(request, response).catch((error) => response.destroy(error)),
  );
  return Object.assign(mock, {
    origin,
    server,
    stop,
    url: `${origin}/mcp`,
    /** This mock's entry under a policy's `upstreams`, allowing everything unless `rules` says otherwise. */
    entry: (rules = {}) => ({
      url: mock.url,
      transport: mock.kind === "sse" ? "sse" : "http",
      tools: { "*": {} },
      resources: ["*"],
      prompts: ["*"],
      ...rules,
    }),
  });
}
