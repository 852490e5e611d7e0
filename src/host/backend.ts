export type JsonObject = Record<string, unknown>;

/** An app that an upstream serves as a `ui://` resource. */
export interface ResourceTarget {
  upstream: string;
  resourceUri: string;
  /** The MCP session of the call that opened the view, for the view to join. */
  session?: string;
  /** Separates this view's storage from that of the user's other views of the same resource. */
  key?: string;
}

/** An entry of the policy's `apps` whose HTML the host supplies. */
export interface InlineTarget {
  app: string;
}

/** The body of `POST …/views`. */
export type ViewTarget = ResourceTarget | InlineTarget;

export interface RequestOptions {
  signal?: AbortSignal;
  /** Receives what the server sends ahead of its answer, such as progress. */
  onNotification?(method: string, params: JsonObject): void;
}

/** Sends one MCP request and resolves to its result. */
export type SendRequest = (method: string, params?: JsonObject, options?: RequestOptions) => Promise<JsonObject>;

/** What a backend gives one view. */
export interface Channel {
  sandboxUrl: string;
  /** The permissions that the policy grants, where the backend knows them. */
  permissions?: readonly string[];
  /** Reaches the app's own server. Inline HTML may have none. */
  request?: SendRequest;
}

export interface OpenContext {
  /** Aborts when the view is disposed or fails. */
  signal: AbortSignal;
  /** Lends `ask` a place beside the app's frame. The view's deadlines wait until it settles. */
  prompt<T>(ask: (parent: Element) => Promise<T>): Promise<T>;
}

/** Where views get their sandbox and send their MCP requests. */
export interface Backend {
  open(target: ViewTarget, context: OpenContext): Promise<Channel>;
}

export interface SandboxBackendOptions {
  /** The tenant's sandbox origin, such as `https://acme.sandbox.example`. */
  sandboxUrl: string;
  /** Sends the app's MCP requests to `upstream` by the host's own means. */
  request?(upstream: string, ...request: Parameters<SendRequest>): Promise<JsonObject>;
}

/** Uses the sandbox without the relay, so only the proxy's checks apply. */
export function sandboxBackend({ sandboxUrl, request }: SandboxBackendOptions): Backend {
  const origin = new URL(sandboxUrl);
  return {
    async open(target) {
      if ("app" in target)
        return { sandboxUrl: new URL(`/${encodeURIComponent(target.app)}/sandbox.html`, origin).href };
      const query = new URLSearchParams({ upstream: target.upstream, resource: target.resourceUri });
      if (target.key) query.set("key", target.key);
      return {
        sandboxUrl: new URL(`/sandbox.html?${query}`, origin).href,
        request: request && ((...sent) => request(target.upstream, ...sent)),
      };
    },
  };
}
