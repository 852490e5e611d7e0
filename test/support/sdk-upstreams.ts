// Serves SDK-built MCP servers on loopback, in each of the three ways that an upstream can speak.
import { randomUUID } from "node:crypto";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { listen } from "./upstreams.ts";

/** A Node request handler that gives each legacy session a server of its own. */
export function legacySessions(createServer, transportOptions = {}) {
  const sessions = new Map();
  return async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    let transport = sessions.get(id);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        ...transportOptions,
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (created) => void sessions.set(created, transport),
        onsessionclosed: (closed) => void sessions.delete(closed),
      });
      await createServer().connect(transport);
    }
    await transport.handleRequest(request, response);
  };
}

function sseSessions(createServer) {
  const sessions = new Map();
  return async (request, response) => {
    if (request.method === "POST") {
      const transport = sessions.get(request.url.split("=")[1]);
      return transport ? transport.handlePostMessage(request, response) : response.writeHead(404).end();
    }
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    response.on("close", () => sessions.delete(transport.sessionId));
    await createServer().connect(transport);
  };
}

const HANDLERS = {
  legacy: legacySessions,
  sse: sseSessions,
  modern: (createServer) => toNodeHandler(createMcpHandler(createServer, { legacy: "reject" })),
};

export async function startSdkUpstream(kind, createServer) {
  const { origin, stop } = await listen(HANDLERS[kind](createServer));
  const url = `${origin}/mcp`;
  const transport = kind === "sse" ? "sse" : "http";
  return { url, stop, entry: { url, transport, tools: { "*": {} }, resources: ["*"], prompts: ["*"] } };
}
