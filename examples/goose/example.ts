import { AcpServer } from "@agentclientprotocol/sdk/experimental/server";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Hono } from "hono";
import { bundleApp } from "../demo/bundle.ts";
import type { Example } from "../demo/example.ts";
import { gooseLikeAgent } from "./agent.ts";
import { LIST_URI, packingServer } from "./server.ts";
import { EXTENSION } from "./wire.ts";

export const goose: Example = {
  id: "goose",
  label: "Goose",
  title: "Goose's McpAppView, in React",
  summary:
    "A small ACP agent with Goose's methods calls the tools and says which have an app. The same component then sends that app's requests back over ACP, or through the relay.",
  stricter: "Makes each tick need your approval. The relay asks you. ACP cannot, so there the proxy refuses.",
  page: new URL("./browser/page.tsx", import.meta.url),

  async start({ loopback }) {
    const html = await bundleApp("Packing list", new URL("./browser/app.ts", import.meta.url));
    const url = await loopback.serveMcp(packingServer(html));
    const mcp = new Client({ name: "goose-like", version: "1.0.0" });
    await mcp.connect(new StreamableHTTPClientTransport(new URL(url)));
    const acp = new AcpServer({ createAgent: () => gooseLikeAgent(mcp) });

    return {
      policy: (strict) => ({
        upstreams: {
          [EXTENSION]: { url, tools: { read_list: {}, set_packed: { approval: strict } }, resources: [LIST_URI] },
        },
        apps: {
          packing: { upstream: EXTENSION, ui: [LIST_URI], tools: ["read_list", "set_packed"] },
        },
      }),
      routes: new Hono().all("/acp", (context) => acp.handleRequest(context.req.raw)),
      stop: async () => void (await Promise.all([acp.close(), mcp.close()])),
    };
  },
};
