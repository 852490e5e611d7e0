import type { JSONRPCMessage } from "@modelcontextprotocol/client";
import {
  buildAllowAttribute,
  type McpUiResourceMeta,
  SANDBOX_PROXY_READY_METHOD,
} from "@modelcontextprotocol/ext-apps/app-bridge";
import type { Channel, JsonObject } from "./backend.ts";
import { element } from "./dom.ts";
import { ViewError } from "./errors.ts";
import type { Diagnostic } from "./options.ts";

/** A message as it arrives, before anything has checked its shape. */
export interface Incoming {
  id?: string | number;
  method?: string;
  params?: JsonObject;
}

export interface FrameEvents {
  onDiagnostic(diagnostic: Diagnostic): void;
  /** The browser loaded the frame again, as it does when an ancestor is moved in the document. */
  onReload(): void;
}

/** The proxy's address and the features to delegate to it, for an app that declares `meta`. */
export function frameAddress(channel: Channel, meta: McpUiResourceMeta): { url: URL; allow: string } {
  const url = new URL(channel.sandboxUrl);
  if (url.origin === location.origin || !/^https?:$/.test(url.protocol)) {
    const message = `The sandbox at ${url.origin} must be on an origin other than this page's, or apps could script it`;
    throw new ViewError("sandbox", "unsafe_sandbox", message);
  }
  const declared = Object.entries(meta.permissions ?? {});
  url.searchParams.set("csp", JSON.stringify(meta.csp ?? {}));
  if (declared.length > 0) url.searchParams.set("permissions", JSON.stringify(meta.permissions));
  const granted = declared.filter(([name]) => channel.permissions?.includes(name) ?? true);
  return { url, allow: buildAllowAttribute(Object.fromEntries(granted)) };
}

/** The iframe that holds the proxy. Messages are bound to both its window and its origin, in each direction. */
export class ProxyFrame {
  readonly iframe: HTMLIFrameElement;
  readonly url: URL;
  /** Resolves to whether the proxy takes HTML as a Blob, which the specification does not ask of it. */
  readonly ready: Promise<boolean>;
  onmessage: ((message: Incoming) => void) | undefined;
  readonly #listeners = new AbortController();

  constructor({ url, allow }: { url: URL; allow: string }, events: FrameEvents) {
    this.url = url;
    this.iframe = element("iframe", {
      part: "frame",
      sandbox: "allow-scripts allow-same-origin allow-forms allow-modals allow-popups",
      ...(allow && { allow }),
      src: url.href,
    });
    const { signal } = this.#listeners;
    let loads = 0;
    this.iframe.addEventListener("load", () => loads++ > 0 && events.onReload(), { signal });
    this.ready = new Promise((resolve) => {
      const receive = ({ source, origin, data }: MessageEvent): void => {
        if (source !== this.iframe.contentWindow || origin !== url.origin || data?.jsonrpc !== "2.0") return;
        if (data.method === SANDBOX_PROXY_READY_METHOD) resolve(data.params?.acceptsBlob);
        else if (data.method === "ui/notifications/sandbox-diagnostic") events.onDiagnostic(data.params);
        else this.onmessage?.(data);
      };
      addEventListener("message", receive, { signal });
    });
  }

  post(message: JSONRPCMessage): void {
    const send = (sent: unknown): void => this.iframe.contentWindow?.postMessage(sent, this.url.origin);
    try {
      send(message);
    } catch {
      // Reactive frameworks wrap their state in proxies, which cannot be cloned.
      send(JSON.parse(JSON.stringify(message)));
    }
  }

  remove(): void {
    this.#listeners.abort();
    this.iframe.remove();
  }
}
