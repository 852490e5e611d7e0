import type { RequestListener } from "node:http";
import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";

/** MCP's older HTTP+SSE transport: answers come down `GET /sse`, and requests go to `POST /messages`. */
export function overSse(createServer: () => McpServer): RequestListener {
  const sessions = new Map<string | null, SSEServerTransport>();
  return (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "/", "http://127.0.0.1");
    const session = sessions.get(searchParams.get("sessionId"));
    const hangUp = (): unknown => response.destroy();
    if (request.method === "GET" && pathname === "/sse") {
      const transport = new SSEServerTransport("/messages", response);
      sessions.set(transport.sessionId, transport);
      response.on("close", () => sessions.delete(transport.sessionId));
      createServer().connect(transport).catch(hangUp);
    } else if (request.method === "POST" && pathname === "/messages" && session) {
      session.handlePostMessage(request, response).catch(hangUp);
    } else {
      response.writeHead(404).end();
    }
  };
}
