import { type Backend, type JsonObject, sandboxBackend } from "./backend.ts";
import { METHOD_NOT_FOUND, RequestError } from "./errors.ts";

/** The part of the official SDK's client context that is used here. */
export interface AcpAgent {
  request(method: string, params: JsonObject, options?: { cancellationSignal?: AbortSignal }): Promise<unknown>;
}

export interface AcpBackendOptions {
  /** The tenant's sandbox origin, such as `https://acme.sandbox.example`. */
  sandboxUrl: string;
  agent: AcpAgent;
  sessionId: string;
}

/**
 * Sends apps' MCP requests to an ACP agent with Goose's methods. A view's `upstream` is the name of a Goose extension.
 * The relay takes no part, so only the proxy's checks apply, and tool visibility is the agent's to enforce.
 */
export function acpBackend({ sandboxUrl, agent, sessionId }: AcpBackendOptions): Backend {
  return sandboxBackend({
    sandboxUrl,
    async request(extensionName, method, params = {}, { signal } = {}) {
      const send = (fields: JsonObject): Promise<JsonObject> =>
        agent.request(
          `_goose/unstable/${method}`,
          { sessionId, extensionName, ...fields },
          { cancellationSignal: signal },
        ) as Promise<JsonObject>;
      // The prefix is always added, so an app cannot name another extension's tool.
      if (method === "tools/call")
        return send({ name: `${extensionName}__${params.name}`, arguments: params.arguments });
      if (method === "resources/read") return (await send({ uri: params.uri })).result as JsonObject;
      // Goose lists tools without their visibility, so passing that list on would show the app the model's tools.
      throw new RequestError(METHOD_NOT_FOUND, "Method not found");
    },
  });
}
