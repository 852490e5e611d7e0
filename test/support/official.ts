// Serves the official example servers, unmodified. Their own commands listen on every interface, so this
// mounts each package's server on the transport its command uses, on loopback.
import { randomUUID } from "node:crypto";
import { json } from "node:stream/consumers";
import { NodeStreamableHTTPServerTransport } from "@modelcontextprotocol/node";
import { listen } from "./upstreams.ts";

const loadServer = (name: string) => import(`@modelcontextprotocol/server-${name}`);

/**
 * `name` follows "@modelcontextprotocol/server-"; `serverOptions` goes to the package's `createServer`.
 * `load` imports the package, for one that is not installed at the root.
 * `requests` gathers each JSON-RPC message received, as { method, params, id, headers }.
 */
export async function startOfficialServer(name = "basic-vanillajs", serverOptions?: object, load = loadServer) {
  const handle = name === "everything" ? await withSessions() : stateless(await load(name), serverOptions);
  const requests = [];
  const { origin, stop } = await listen(async (request, response) => {
    try {
      const body = request.method === "POST" ? await json(request) : undefined;
      if (body) requests.push({ ...body, headers: request.headers });
      await handle(request, response, body);
    } catch (error) {
      response.destroy(error);
    }
  });

  return {
    url: `${origin}/mcp`,
    requests,
    async stop() {
      await stop();
      await handle.close?.();
    },
  };
}

function stateless(official, serverOptions) {
  return async (request, response, body) => {
    const server = official.createServer(serverOptions);
    const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    response.on("close", () => server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response, body);
  };
}

async function withSessions() {
  const official = await import("@modelcontextprotocol/server-everything/dist/server/index.js");
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const sessions = new Map();
  async function handle(request, response, body) {
    const id = request.headers["mcp-session-id"];
    if (id && !sessions.has(id)) return void response.writeHead(404).end();
    let transport = sessions.get(id);
    if (!transport) {
      const { server, cleanup } = official.createServer();
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (created) => void sessions.set(created, transport),
      });
      server.server.onclose = () => {
        sessions.delete(transport.sessionId);
        cleanup(transport.sessionId);
      };
      await server.connect(transport);
    }
    await transport.handleRequest(request, response, body);
  }
  handle.close = () => Promise.all([...sessions.values()].map((transport) => transport.close()));
  return handle;
}
