import { isJSONRPCRequest, type JSONRPCMessage, type Transport } from "@modelcontextprotocol/client";
import { stringAt } from "./fields.ts";
import type { Incoming, ProxyFrame } from "./frame.ts";
import type { Activity } from "./options.ts";

export interface TransportEvents {
  /** The app has begun a handshake, so nothing may be pushed until it ends. */
  onInitialize(): void;
  onActivity(activity: Activity): void;
}

/** Connects an `AppBridge` to a proxy frame. The SDK's own transport posts to any origin and logs every payload. */
export function frameTransport(frame: ProxyFrame, events: TransportEvents): Transport {
  const unanswered = new Map<unknown, Activity>();
  const transport: Transport = {
    async start() {
      frame.onmessage = (received) => {
        const message = inSdkDialect(received);
        const { id, method, params } = message;
        if (method !== undefined && id !== undefined) {
          if (!isJSONRPCRequest(message)) {
            return frame.post({ jsonrpc: "2.0", id, error: { code: -32600, message: "Invalid request" } });
          }
          const name = stringAt(params, "name") ?? stringAt(params, "call") ?? stringAt(params, "uri");
          if (method === "ui/initialize") events.onInitialize();
          else unanswered.set(id, { method, name });
        }
        if (method === "notifications/cancelled") unanswered.delete(params?.requestId);
        transport.onmessage?.(message as JSONRPCMessage);
      };
    },
    async send(message) {
      frame.post(message);
      if ("method" in message) return;
      const activity = unanswered.get(message.id);
      if (!activity) return;
      unanswered.delete(message.id);
      if ("error" in message) {
        const { code, message: text, data } = message.error;
        activity.error = { code, message: text, reason: stringAt(data, "reason") };
      }
      events.onActivity(activity);
    },
    async close() {
      frame.onmessage = undefined;
      transport.onclose?.();
    },
  };
  return transport;
}

/** Rewrites the forms that the MCP Apps and A2UI specifications show but the SDK's schemas reject. */
function inSdkDialect(message: Incoming): Incoming {
  const { method, params } = message;
  if (method === "ui/notifications/size-change") return { ...message, method: `${method}d` };
  if (method === "ui/message" && params?.content) {
    return { ...message, params: { ...params, content: [params.content].flat() } };
  }
  if (method === "ui/initialize") {
    const appInfo = params?.clientInfo ?? { name: "app", version: "" };
    return { ...message, params: { appInfo, appCapabilities: {}, protocolVersion: "", ...params } };
  }
  return message;
}
