import { parseAnswer } from "../upstream/reply.ts";
import { fetchWithinOrigin } from "../upstream/send.ts";
import { SseConnection } from "./sse-connection.ts";
import { SSE_SETTINGS_HEADER, type SseSettings } from "./sse-settings.ts";

const MAX_CONNECTIONS = 32;
const OWN_HEADERS = [SSE_SETTINGS_HEADER, "mcp-session-id", "last-event-id", "content-length"];

/**
 * Makes an HTTP+SSE upstream (MCP 2024-11-05) look like a stateful Streamable HTTP one, so that the rest of the relay
 * need not know of it. A session is one open connection, which only a Durable Object can hold between requests.
 */
export class SseConnections {
  /** Least recently used first. */
  readonly #connections = new Map<string, SseConnection>();

  async fetch(request: Request): Promise<Response> {
    const settings: SseSettings = JSON.parse(request.headers.get(SSE_SETTINGS_HEADER) ?? "");
    const id = request.headers.get("mcp-session-id");
    const headers = new Headers(request.headers);
    for (const name of OWN_HEADERS) headers.delete(name);
    const message = request.method === "POST" ? parseAnswer(await request.text()) : undefined;

    if (id === null) {
      if (message?.get("method")?.string !== "initialize") return new Response(null, { status: 400 });
      const opened = await this.#connect(request.url, headers, settings);
      if (opened instanceof Response) return opened;
      const answer = await opened.connection.post(message, headers);
      const response = new Response(answer.body, answer);
      response.headers.set("mcp-session-id", opened.id);
      if (!response.ok) opened.connection.close();
      return response;
    }

    const connection = this.#connections.get(id);
    if (!connection) return new Response(null, { status: 404 });
    this.#connections.delete(id);
    this.#connections.set(id, connection);
    if (message) return connection.post(message, headers);
    if (request.method === "GET") return connection.listen();
    connection.close();
    return new Response(null, { status: 204 });
  }

  closeAll(): void {
    for (const connection of this.#connections.values()) connection.close();
  }

  async #connect(
    url: string,
    postHeaders: Headers,
    settings: SseSettings,
  ): Promise<{ id: string; connection: SseConnection } | Response> {
    const id = crypto.randomUUID();
    const connection = new SseConnection(settings, () => this.#connections.delete(id));
    if (this.#connections.size >= MAX_CONNECTIONS) this.#connections.values().next().value?.close();
    this.#connections.set(id, connection);
    const headers = new Headers(postHeaders);
    headers.set("accept", "text/event-stream");
    headers.delete("content-type");
    try {
      const response = await fetchWithinOrigin(url, { headers, redirect: "manual", signal: connection.signal });
      if (response.ok && (await connection.start(url, response))) return { id, connection };
      connection.close();
      return new Response(null, response.ok ? { status: 502 } : response);
    } catch (error) {
      connection.close();
      throw error;
    }
  }
}
