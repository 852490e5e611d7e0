import { RESOURCE_MIME_TYPE, registerAppResource, registerAppTool } from "@modelcontextprotocol/ext-apps/server";
import { McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import { CATALOG_ID } from "../../src/host/a2ui/properties.ts";
import { button, type Component, newSurface, setData, text } from "../demo/a2ui-messages.ts";
import { bundleApp } from "../demo/bundle.ts";
import type { Example } from "../demo/example.ts";
import { agentRoutes } from "./agent.ts";
import { Calculation, evaluate, Mode } from "./evaluate.ts";

const resourceUri = "ui://calculator/keypad.html";

const components: Component[] = [
  { id: "root", component: "Column", children: ["card", "keypad"] },
  { id: "card", component: "Card", child: "bar" },
  { id: "bar", component: "Row", children: ["shared", "degrees", "radians"], align: "center" },
  { id: "shared", component: "Column", children: ["expression", "mode"], weight: 1 },
  text("expression", "h3", { path: "/calculator/expression" }),
  text("mode", "caption", { path: "/calculator/mode" }),
  ...button("degrees", "Degrees", { name: "set_mode", context: { mode: "degrees" } }),
  ...button("radians", "Radians", { name: "set_mode", context: { mode: "radians" } }),
  {
    id: "keypad",
    component: "McpApp",
    title: "Calculator",
    upstream: "calculator",
    resourceUri,
    allowedTools: ["evaluate"],
    data: { path: "/calculator" },
  },
];

function calculatorServer(html: string): McpServer {
  const server = new McpServer({ name: "Calculator", version: "1.0.0" });
  registerAppResource(server, "Keypad", resourceUri, {}, () => ({
    contents: [{ uri: resourceUri, mimeType: RESOURCE_MIME_TYPE, text: html, _meta: { ui: { csp: {} } } }],
  }));
  registerAppTool(
    server,
    "evaluate",
    { description: "Evaluates an expression.", inputSchema: Calculation, _meta: { ui: { visibility: ["app"] } } },
    (calculation) => ({ content: [], structuredContent: { value: evaluate(calculation) } }),
  );
  return server;
}

export const calculator: Example = {
  id: "calculator",
  label: "Calculator",
  title: "Two writers, one object",
  summary:
    "The agent sets the mode while the app sets the expression, and neither overwrites the other. The agent names the app by its resource URI, so no HTML passes through it.",
  stricter: "Adds a rule on the arguments: evaluate works in degrees only.",
  page: new URL("./browser/calculator-page.ts", import.meta.url),

  async start({ loopback }) {
    const html = await bundleApp("Calculator", new URL("./browser/calculator-app.ts", import.meta.url));
    const url = await loopback.serveMcp(() => calculatorServer(html));
    const data = { calculator: { expression: "0", mode: "degrees" } };
    return {
      policy: (strict) => ({
        upstreams: {
          calculator: {
            url,
            tools: { evaluate: strict ? { when: "args.mode == 'degrees'" } : {} },
            resources: [resourceUri],
          },
        },
        apps: { calculator: { upstream: "calculator", ui: [resourceUri], tools: ["evaluate"] } },
      }),
      routes: agentRoutes({
        draw: () => newSurface("calculator", CATALOG_ID, components, data),
        actions: z.object({ name: z.literal("set_mode"), context: z.object({ mode: Mode }) }),
        answer: ({ context }) => [setData("calculator", "/calculator/mode", context.mode)],
      }),
    };
  },
};
