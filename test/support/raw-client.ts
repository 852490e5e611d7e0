// An MCP client that hides nothing: tests see each status, header and byte.
import { createParser } from "eventsource-parser";
import { LEGACY, META, MODERN } from "./upstreams.ts";

export const ERAS = ["legacy", "modern"];
export const UI = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } } };

/** Each message of an answer, as its text, as it arrives. */
export async function* textsOf(response) {
  if (!response.headers.get("content-type")?.includes("event-stream")) {
    const body = await response.text();
    if (body) yield body;
    return;
  }
  const texts = [];
  const parser = createParser({ onEvent: ({ event = "message", data }) => event === "message" && texts.push(data) });
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    parser.feed(chunk);
    yield* texts.splice(0);
  }
}

/** The whole answer: its last message's members, and all that came with it. */
export async function answerOf(response) {
  const texts = await Array.fromAsync(textsOf(response));
  const messages = texts.map((message) => JSON.parse(message));
  const last = messages.at(-1);
  const { status, headers } = response;
  return { ...last, reason: last?.error?.data?.reason, status, headers, messages, text: texts.at(-1) };
}

/** A client that has not shaken hands. */
export function rawClient(url, token, era = "legacy", capabilities = {}) {
  let nextId = 1;
  const client = {
    url,
    session: undefined,
    headers: (method = undefined, params = {}) => ({
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": era === "modern" ? MODERN : LEGACY,
      ...(client.session && { "mcp-session-id": client.session }),
      ...(era === "modern" && method && { "mcp-method": method }),
      ...(era === "modern" &&
        (params.name ?? params.uri ?? params.taskId) && { "mcp-name": params.name ?? params.uri ?? params.taskId }),
    }),
    body(method, params = {}, id = nextId++) {
      const envelope = { [`${META}protocolVersion`]: MODERN, [`${META}clientCapabilities`]: capabilities };
      const sent = era === "modern" ? { ...params, _meta: { ...envelope, ...params._meta } } : params;
      return JSON.stringify({ jsonrpc: "2.0", id: id ?? undefined, method, params: sent });
    },
    /** `edit` changes the body's text before it is sent. An `id` of null makes a notification. */
    post: (method, params = {}, { id, headers, signal, edit = (body) => body } = {}) =>
      fetch(url, {
        method: "POST",
        headers: { ...client.headers(method, params), ...headers },
        body: edit(client.body(method, params, id)),
        signal,
      }),
    request: async (...args) => answerOf(await client.post(...args)),
    notify: (method, params) => client.request(method, params, { id: null }),
    call: (name, args = {}, options = {}) => client.request("tools/call", { name, arguments: args }, options),
    toolNames: async () => (await client.request("tools/list")).result.tools.map(({ name }) => name),
    async connect() {
      if (era === "modern") return client;
      client.session = undefined;
      const clientInfo = { name: "raw", version: "1" };
      client.handshake = await client.request("initialize", { protocolVersion: LEGACY, capabilities, clientInfo });
      if (client.handshake.error) throw new Error(client.handshake.text);
      client.session = client.handshake.headers.get("mcp-session-id") ?? undefined;
      await client.notify("notifications/initialized");
      return client;
    },
  };
  return client;
}
