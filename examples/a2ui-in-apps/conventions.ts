// What the counter and the editor have in common on the server.
import type { A2uiMessage } from "@a2ui/web_core/v0_9";
import { RESOURCE_MIME_TYPE } from "@modelcontextprotocol/ext-apps/server";
import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { EmbeddedResource } from "@modelcontextprotocol/sdk/types.js";
import { A2UI_MIME_TYPE } from "./browser/mime-type.ts";

export const BASIC_CATALOG = "https://a2ui.org/specification/v0_9/catalogs/basic/catalog.json";

/** The `_meta` of a working tool, which the model never sees. */
export const appOnly = { ui: { visibility: ["app"] } };

/** Serves an app, and returns the `_meta` of its entry tool, which only the model can call. */
export function serveApp(server: McpServer, uri: string, html: string): Record<string, unknown> {
  const mimeType = RESOURCE_MIME_TYPE;
  server.registerResource(uri, uri, { mimeType }, () => ({
    contents: [{ uri, mimeType, text: html, _meta: { ui: { csp: {} } } }],
  }));
  return { ui: { resourceUri: uri, visibility: ["model"] } };
}

export function a2uiContent(messages: A2uiMessage[]): EmbeddedResource {
  return {
    type: "resource",
    resource: { uri: "a2ui://studio/messages", mimeType: A2UI_MIME_TYPE, text: JSON.stringify(messages) },
  };
}
