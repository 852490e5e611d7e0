import { RESOURCE_MIME_TYPE } from "@modelcontextprotocol/ext-apps/server";
import { type CallToolResult, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import type { PackingList } from "./wire.ts";

export const LIST_URI = "ui://packing/list.html";

const ITEMS = ["Passport", "Walking shoes", "Sun hat", "Charger", "Phrase book", "Swimsuit"] as const;

/** An ordinary MCP server with one app. Every server that the factory makes shares one suitcase. */
export function packingServer(html: string): () => McpServer {
  const packed = new Set<string>();
  const list = (): CallToolResult => ({
    content: [{ type: "text", text: `${packed.size} of ${ITEMS.length} things are packed.` }],
    structuredContent: { items: ITEMS.map((name) => ({ name, packed: packed.has(name) })) } satisfies PackingList,
  });

  return () => {
    const server = new McpServer({ name: "Packing", version: "1.0.0" });
    const mimeType = RESOURCE_MIME_TYPE;
    server.registerResource("list", LIST_URI, { mimeType }, () => ({
      contents: [{ uri: LIST_URI, mimeType, text: html }],
    }));
    server.registerTool(
      "show_list",
      {
        description: "Shows the packing list for a trip.",
        inputSchema: z.object({ destination: z.string() }),
        _meta: { ui: { resourceUri: LIST_URI } },
      },
      list,
    );
    server.registerTool(
      "count_packed",
      { description: "Says how much is packed.", _meta: { ui: { visibility: ["model"] } } },
      () => ({
        content: list().content,
      }),
    );
    server.registerTool(
      "read_list",
      { description: "Gives the list as it is now.", _meta: { ui: { visibility: ["app"] } } },
      list,
    );
    server.registerTool(
      "set_packed",
      {
        description: "Ticks an item on or off.",
        inputSchema: z.object({ item: z.enum(ITEMS), packed: z.boolean() }),
        _meta: { ui: { visibility: ["app"] } },
      },
      (change) => {
        if (change.packed) packed.add(change.item);
        else packed.delete(change.item);
        return list();
      },
    );
    return server;
  };
}
