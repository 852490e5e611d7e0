import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { RESOURCE_MIME_TYPE } from "@modelcontextprotocol/ext-apps/app-bridge";
import type { JsonObject, RequestOptions, SendRequest } from "./backend.ts";
import { type Bearer, type TokenSource, tokenCredential } from "./credential.ts";
import { GatewayError, INTERNAL_ERROR, RequestError } from "./errors.ts";
import { eventData } from "./event-stream.ts";
import { stringAt } from "./fields.ts";
import { allTools } from "./listing.ts";

const PROTOCOL_VERSION = "2026-07-28";
const MAX_ROUNDS = 10;

const ENVELOPE = {
  "io.modelcontextprotocol/protocolVersion": PROTOCOL_VERSION,
  "io.modelcontextprotocol/clientCapabilities": {
    extensions: { "io.modelcontextprotocol/ui": { mimeTypes: [RESOURCE_MIME_TYPE] } },
  },
};

interface Message {
  method?: string;
  params?: JsonObject;
  result?: JsonObject;
  error?: { code: number; message: string; data?: unknown };
}

export interface RelayClient {
  request: SendRequest;
  /** Every tool that the token may see, from all pages. */
  listTools(options?: RequestOptions): Promise<Tool[]>;
  callTool(name: string, args?: JsonObject, options?: RequestOptions): Promise<CallToolResult>;
}

/** A client for one relay endpoint. It throws refusals as `RequestError` and never prompts the user. */
export function relayClient({ url, token }: { url: string; token: TokenSource }): RelayClient {
  return clientOver(relayRequests(url, tokenCredential(token)));
}

export function clientOver(request: SendRequest): RelayClient {
  return {
    request,
    listTools: (options) => allTools(request, options),
    callTool: (name, args = {}, options) =>
      request("tools/call", { name, arguments: args }, options) as Promise<CallToolResult>,
  };
}

/** The relay speaks the stateless protocol for every upstream, so a request is one POST and needs no MCP client. */
export function relayRequests(url: string, bearer: Bearer): SendRequest {
  let id = 0;
  return async (method, params = {}, options = {}) => {
    const name = stringAt(params, method === "resources/read" ? "uri" : "name");
    const headers = {
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      "mcp-protocol-version": PROTOCOL_VERSION,
      "mcp-method": method,
      ...(name !== undefined && { "mcp-name": headerValue(name) }),
    };
    let sent: JsonObject = { ...params, _meta: { ...(params._meta as object), ...ENVELOPE } };
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const body = JSON.stringify({ jsonrpc: "2.0", id: ++id, method, params: sent });
      const response = await bearer.fetch(url, { method: "POST", headers, body, signal: options.signal });
      const { result, error } = await readAnswer(response, options);
      if (error) throw new RequestError(error.code, error.message, error.data);
      if (!result) throw new RequestError(INTERNAL_ERROR, `${method} ended without an answer`);
      if (result.resultType !== "input_required") return result;
      // We declare no capability that input could be asked of, which leaves a server only the plain "call again".
      // Without a state that would be the same call a second time.
      if (Object.keys(result.inputRequests ?? {}).length > 0 || typeof result.requestState !== "string") break;
      sent = { ...sent, requestState: result.requestState };
    }
    throw new RequestError(INTERNAL_ERROR, `${method} needs input that this host cannot give`);
  };
}

/** Streamable HTTP, "Value Encoding". */
function headerValue(text: string): string {
  if (/^(?!=\?base64\?)[!-~]+$/.test(text)) return text;
  return `=?base64?${btoa(String.fromCharCode(...new TextEncoder().encode(text)))}?=`;
}

async function readAnswer(response: Response, { onNotification }: RequestOptions): Promise<Message> {
  if (!response.ok) {
    const body: Message | undefined = await response.json().catch(() => undefined);
    if (typeof body?.error?.code === "number") return body;
    throw new GatewayError(response.status, body);
  }
  if (!response.body || !response.headers.get("content-type")?.startsWith("text/event-stream")) return response.json();

  for await (const data of eventData(response.body)) {
    if (!data) continue;
    const message: Message = JSON.parse(data);
    if (!message.method) return message;
    onNotification?.(message.method, message.params ?? {});
  }
  return {};
}
