import type { McpServerFactory } from "@modelcontextprotocol/server";
import { createServer } from "@modelcontextprotocol/server-basic-vanillajs";
import { Hono } from "hono";
import { RequestError } from "../../src/host/errors.ts";
import type { Example } from "../demo/example.ts";

export const clock: Example = {
  id: "clock",
  label: "Official app",
  title: "An official MCP App, unmodified",
  summary:
    "It runs on an origin of its own, and reaches its server only through the relay. The signed policy allows Get Server Time and Send Message, and refuses Open Link.",
  stricter: "Signs and publishes a version that denies get-time. Turn it on, then press Get Server Time again.",
  page: new URL("./browser/page.ts", import.meta.url),

  async start({ loopback, tenant }) {
    // The package's own command listens on every interface, so its server is served from here.
    const url = await loopback.serveMcp(createServer as unknown as McpServerFactory);
    return {
      policy: (strict) => ({
        upstreams: { clock: { url, tools: { "get-time": { deny: strict } }, resources: ["ui://get-time/*"] } },
        apps: { clock: { upstream: "clock", ui: ["ui://get-time/*"], tools: ["get-time"], requests: ["ui/message"] } },
      }),
      // Stands in for a model's turn.
      routes: new Hono().post("/call/:tool", async (context) => {
        try {
          return context.json({ result: await tenant.callTool("clock", context.req.param("tool")) });
        } catch (error) {
          if (!(error instanceof RequestError)) throw error;
          return context.json({ refusal: error.message });
        }
      }),
    };
  },
};
