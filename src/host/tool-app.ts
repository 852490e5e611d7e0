import { getToolUiResourceUri } from "@modelcontextprotocol/ext-apps/app-bridge";

/** The UI resource that shows a tool's result. One that is not a `ui://` URI counts as none, where the SDK would throw. */
export function appOf(tool: { _meta?: unknown }): string | undefined {
  try {
    return getToolUiResourceUri(tool as Parameters<typeof getToolUiResourceUri>[0]);
  } catch {
    return undefined;
  }
}
