import type {
  CallToolRequest,
  CallToolResult,
  CreateMessageRequest,
  CreateMessageResult,
  Implementation,
  LoggingMessageNotification,
} from "@modelcontextprotocol/client";
import type {
  McpUiDisplayMode,
  McpUiDownloadFileRequest,
  McpUiHostContext,
  McpUiMessageRequest,
  McpUiUpdateModelContextRequest,
} from "@modelcontextprotocol/ext-apps/app-bridge";
import type { Backend, InlineTarget, JsonObject, ResourceTarget } from "./backend.ts";
import type { Step, ViewError } from "./errors.ts";
import type { SizeLimits } from "./resize.ts";

type Awaitable<T> = T | Promise<T>;

/** Which app to load, and from where. */
export type ViewSource = (ResourceTarget | (InlineTarget & { html: string })) & {
  backend: Backend;
  /** How long each step of loading may take. Default 20,000. */
  timeoutMs?: number;
};

/** What may change while a view is open. A field that is left out keeps its value. */
export interface ViewUpdate {
  /** The arguments so far, while the model is writing them. */
  toolInputPartial?: JsonObject;
  toolInput?: JsonObject;
  toolResult?: CallToolResult;
  toolCancelled?: { reason?: string };
  /** Merged into the context, field by field. `containerDimensions` fixes or caps the frame's size. */
  hostContext?: McpUiHostContext;
  displayMode?: McpUiDisplayMode;
}

export type ViewStatus =
  { state: "loading"; step: Step } | { state: "ready" } | { state: "failed"; error: ViewError } | { state: "disposed" };

/** The proxy's report of something that it refused, that the CSP blocked, or that the app threw. */
export interface Diagnostic {
  kind: "refusal" | "csp" | "error";
  reason: string;
  message: string;
  fix?: string;
  fatal?: boolean;
}

/** A request of the app that reached the host and has been answered. */
export interface Activity {
  method: string;
  /** The tool, function or resource. */
  name?: string;
  error?: { code: number; message: string; reason?: string };
}

export type ToolCall = CallToolRequest["params"];

/** A capability is advertised only when its handler is given. A handler refuses by throwing. */
export interface ViewHandlers {
  /** Answers the app's tool calls. `forward` sends one on to the backend, as happens without this handler. */
  onCallTool?(call: ToolCall, forward: (call?: ToolCall) => Promise<CallToolResult>): Awaitable<CallToolResult>;
  /** Replaces opening a new tab. It sees only links with one of `linkSchemes`. */
  onOpenLink?(url: URL): unknown;
  onMessage?(message: McpUiMessageRequest["params"]): unknown;
  onDownloadFile?(download: McpUiDownloadFileRequest["params"]): unknown;
  onModelContext?(context: McpUiUpdateModelContextRequest["params"]): unknown;
  /** Stores the state, to be passed as `viewState` when the conversation reopens. */
  onViewState?(state: JsonObject | null): unknown;
  onSampling?(request: CreateMessageRequest["params"]): Awaitable<CreateMessageResult>;
  onLog?(entry: LoggingMessageNotification["params"]): void;
  onDisplayMode?(mode: McpUiDisplayMode): void;
  /** The app asks to be closed. Call `dispose` to agree. */
  onTeardownRequest?(): void;
  /** The app's own tools have changed. */
  onToolsChanged?(): void;
  /** The app has finished a handshake, which it does again after a reload. */
  onInitialized?(): void;
  onStatus?(status: ViewStatus): void;
  onDiagnostic?(diagnostic: Diagnostic): void;
  onActivity?(activity: Activity): void;
}

export interface ViewOptions extends ViewUpdate, ViewHandlers {
  /** The frame's accessible name. */
  title?: string;
  hostInfo?: Implementation;
  /** The state that `onViewState` last stored. Without that handler it is read-only. */
  viewState?: JsonObject | null;
  /** The modes that the app may ask for. Default `["inline"]`. */
  displayModes?: readonly McpUiDisplayMode[];
  /** Default `["http", "https"]`. An empty list turns links off. */
  linkSchemes?: readonly string[];
  size?: Partial<SizeLimits>;
  /** Host functions by name, for `ui/requests/function-call`. */
  functions?: Record<string, (args: JsonObject) => unknown>;
  /** Handlers for requests beyond the specification's, by method. */
  requests?: Record<string, (params: JsonObject) => Awaitable<JsonObject>>;
  /** Handlers for notifications beyond the specification's, by method. */
  notifications?: Record<string, (params: JsonObject) => void>;
  /** How long `dispose` waits for the app to finish. Default 2,000. */
  teardownMs?: number;
}

export type MountOptions = ViewSource & ViewOptions;
