import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { localhostHostValidation, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, type McpServerFactory } from "@modelcontextprotocol/server";

/** The demo's HTTP servers, each on a free port of 127.0.0.1. */
export class Loopback {
  readonly #servers: Server[] = [];

  /** Resolves to the server's origin. */
  async listen(listener: RequestListener): Promise<string> {
    // A web page can point its own name at 127.0.0.1, so the Host header has to be checked too.
    const isLocal = localhostHostValidation();
    const server = createServer((request, response) => {
      if (isLocal(request, response)) listener(request, response);
    });
    this.#servers.push(server);
    await once(server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  /** Serves MCP over Streamable HTTP, and resolves to the endpoint's URL. */
  async serveMcp(factory: McpServerFactory): Promise<string> {
    return `${await this.listen(toNodeHandler(createMcpHandler(factory)))}/mcp`;
  }

  close(): void {
    for (const server of this.#servers) server.close().closeAllConnections();
  }
}
