import type { CallToolResult } from "@modelcontextprotocol/client";
import {
  AppBridge,
  type McpUiHostCapabilities,
  type McpUiHostContext,
} from "@modelcontextprotocol/ext-apps/app-bridge";
import type { JsonObject, RequestOptions, SendRequest } from "./backend.ts";
import { INVALID_PARAMS, METHOD_NOT_FOUND, REFUSED, RequestError } from "./errors.ts";
import { own } from "./fields.ts";
import type { ToolCall, ViewOptions } from "./options.ts";

const VIEW_STATE_BYTES = 65_536;
const SERVER_METHODS = /^(tools\/(call|list)|resources\/(read|list|templates\/list)|prompts\/(get|list))$/;

/** An `AppBridge` that answers an app's requests with the host's handlers, and advertises exactly those. */
export function createBridge(
  options: ViewOptions,
  server: SendRequest | undefined,
  context: McpUiHostContext,
): AppBridge {
  const { onMessage, onDownloadFile, onModelContext, onViewState, onSampling, onLog, viewState } = options;
  const { linkSchemes = ["http", "https"], onOpenLink = openInNewTab } = options;
  const capabilities: McpUiHostCapabilities = {};
  const hostContext = { ...context, viewState: viewState ?? null };
  const bridge = new AppBridge(null, options.hostInfo ?? { name: "Sallyport", version: "1" }, capabilities, {
    hostContext,
  });
  const content = { text: {}, image: {}, audio: {}, resource: {}, resourceLink: {} };
  const acknowledge =
    <Params>(handler: (params: Params) => unknown) =>
    async (params: Params): Promise<Record<string, never>> => {
      await handler(params);
      return {};
    };

  if (server || options.onCallTool) capabilities.serverTools = {};
  if (server) capabilities.serverResources = {};
  if (linkSchemes.length > 0) {
    capabilities.openLinks = {};
    bridge.onopenlink = acknowledge(({ url }) => {
      const link = URL.parse(url);
      if (link && linkSchemes.includes(link.protocol.slice(0, -1))) return onOpenLink(link);
      throw new RequestError(REFUSED, `Links must use ${linkSchemes.join(" or ")}`, { reason: "link_not_allowed" });
    });
  }
  if (onMessage) {
    capabilities.message = content;
    bridge.onmessage = acknowledge(onMessage);
  }
  if (onDownloadFile) {
    capabilities.downloadFile = {};
    bridge.ondownloadfile = acknowledge(onDownloadFile);
  }
  if (onModelContext) {
    capabilities.updateModelContext = { ...content, structuredContent: {} };
    bridge.onupdatemodelcontext = acknowledge(onModelContext);
  }
  if (onViewState || viewState !== undefined) {
    capabilities.viewState = { maxBytes: VIEW_STATE_BYTES, ...(!onViewState && { readOnly: true }) };
    bridge.onsetviewstate = acknowledge(({ state }) => onViewState?.(state));
  }
  if (onSampling) {
    capabilities.sampling = {};
    bridge.oncreatesamplingmessage = async (request) => onSampling(request);
  }
  if (onLog) {
    capabilities.logging = {};
    bridge.onloggingmessage = onLog;
  }
  bridge.onrequestteardown = () => options.onTeardownRequest?.();

  // The fallback handlers get messages unparsed, so fields that the SDK does not know survive in both directions.
  bridge.fallbackRequestHandler = ({ method, params = {} }, { mcpReq: { signal } }) =>
    answer(options, server, method, params, {
      signal,
      onNotification(method, params) {
        if (method === "notifications/progress" && !signal.aborted) void bridge.notification({ method, params });
      },
    });
  bridge.fallbackNotificationHandler = async ({ method, params = {} }) => {
    if (method === "notifications/tools/list_changed") options.onToolsChanged?.();
    own(options.notifications, method)?.(params);
  };
  bridge.onerror = (error) => console.warn("[sallyport]", error);
  return bridge;
}

async function answer(
  { requests, functions, onCallTool }: ViewOptions,
  server: SendRequest | undefined,
  method: string,
  params: JsonObject,
  options: RequestOptions,
): Promise<JsonObject> {
  const forward = async (sent: JsonObject = params): Promise<JsonObject> => {
    if (server && SERVER_METHODS.test(method)) return server(method, sent, options);
    throw new RequestError(METHOD_NOT_FOUND, "Method not found");
  };
  const custom = own(requests, method);
  if (custom) return custom(params);
  if (method === "ui/requests/function-call" && functions) {
    const run = typeof params.call === "string" && own(functions, params.call);
    if (!run) throw new RequestError(INVALID_PARAMS, "The host has no such function");
    return { status: "success", result: await run(argumentsOf(params.args)) };
  }
  if (method === "tools/call" && onCallTool) {
    if (typeof params.name !== "string") throw new RequestError(INVALID_PARAMS, "A tool call needs a name");
    argumentsOf(params.arguments);
    return onCallTool(params as ToolCall, forward as (call?: ToolCall) => Promise<CallToolResult>);
  }
  return forward();
}

function argumentsOf(value: unknown = {}): JsonObject {
  if (typeof value === "object" && value && !Array.isArray(value)) return value as JsonObject;
  throw new RequestError(INVALID_PARAMS, "Arguments must be an object");
}

function openInNewTab(url: URL): void {
  open(url, "_blank", "noopener,noreferrer");
}
