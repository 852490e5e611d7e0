export { getToolUiResourceUri } from "@modelcontextprotocol/ext-apps/app-bridge";
export type { Approval } from "./approval-dialog.ts";
export type {
  Backend,
  Channel,
  InlineTarget,
  JsonObject,
  OpenContext,
  RequestOptions,
  ResourceTarget,
  SandboxBackendOptions,
  SendRequest,
  ViewTarget,
} from "./backend.ts";
export { sandboxBackend } from "./backend.ts";
export { type ConnectOptions, connectUpstream } from "./connect.ts";
export { type Approvals, showApprovalDialog } from "./consent.ts";
export type { TokenSource } from "./credential.ts";
export { GatewayError, RequestError, type Step, ViewError, type ViewErrorCode } from "./errors.ts";
export { type GatewayBackend, type GatewayOptions, gatewayBackend, type OpenedView } from "./gateway-backend.ts";
export type {
  Activity,
  Diagnostic,
  MountOptions,
  ToolCall,
  ViewHandlers,
  ViewOptions,
  ViewSource,
  ViewStatus,
  ViewUpdate,
} from "./options.ts";
export { type RelayClient, relayClient } from "./relay-client.ts";
export type { SizeLimits } from "./resize.ts";
export { mount, type PreparedView, prepare, type View } from "./view.ts";
