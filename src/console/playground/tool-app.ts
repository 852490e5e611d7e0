import type { Tool } from "@modelcontextprotocol/client";
import { getToolUiResourceUri } from "../../host/index.ts";

/** The UI resource of a tool. One that is not a `ui://` URI counts as none, where the SDK would throw. */
export function appOf(tool: Tool): string | undefined {
  try {
    return getToolUiResourceUri(tool);
  } catch {
    return undefined;
  }
}
