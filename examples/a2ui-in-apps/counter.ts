import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";
import { button, type Component, newSurface, setData, text } from "../demo/a2ui-messages.ts";
import { a2uiContent, appOnly, BASIC_CATALOG, serveApp } from "./conventions.ts";

export const COUNTER_URI = "ui://studio/counter.html";

const components: Component[] = [
  { id: "root", component: "Column", children: ["count", "note", "buttons"], align: "center" },
  text("count", "h1", { path: "/count" }),
  text("note", "caption", "The server keeps the count, and sent this layout as A2UI."),
  { id: "buttons", component: "Row", children: ["less", "more", "leap"] },
  ...button("less", "−1", { name: "change_counter", context: { by: -1 } }),
  ...button("more", "+1", { name: "change_counter", context: { by: 1 } }, "primary"),
  ...button("leap", "+10", { name: "change_counter", context: { by: 10 } }),
];

/** Returns a function that adds the counter to a server. All of them share one count. */
export function counter(html: string): (server: McpServer) => void {
  let count = 0;
  return (server) => {
    server.registerTool(
      "open_counter",
      { title: "Counter", description: "Shows the counter.", _meta: serveApp(server, COUNTER_URI, html) },
      () => ({
        content: [
          { type: "text", text: `The count is ${count}.` },
          a2uiContent(newSurface("counter", BASIC_CATALOG, components, { count })),
        ],
      }),
    );
    server.registerTool(
      "change_counter",
      { description: "Adds to the count.", inputSchema: { by: z.int().min(-100).max(100) }, _meta: appOnly },
      ({ by }) => {
        count += by;
        return { content: [a2uiContent([setData("counter", "/count", count)])] };
      },
    );
  };
}
