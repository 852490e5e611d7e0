// Serves the official example servers, unmodified. Their own commands listen on every interface, so this
// mounts each package's server on the transport its command uses, on loopback.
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
  const handle = stateless(await load(name), serverOptions);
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

  return { url: `${origin}/mcp`, requests, stop };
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
