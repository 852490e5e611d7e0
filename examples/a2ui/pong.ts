import { z } from "zod";
import { CATALOG_ID } from "../../src/host/a2ui/properties.ts";
import { type Component, newSurface, setData, text } from "../demo/a2ui-messages.ts";
import { succeeded, textOf } from "../demo/browser/tool-results.ts";
import { bundleApp } from "../demo/bundle.ts";
import type { Example } from "../demo/example.ts";
import { byline } from "../demo/language-model.ts";
import { agentRoutes } from "./agent.ts";
import { commentator, Point } from "./commentator.ts";

const scoreboard: Component[] = [
  { id: "scoreboard", component: "Card", child: "line-up" },
  { id: "line-up", component: "Row", children: ["player", "commentary", "cpu"], align: "center" },
  { id: "player", component: "Column", children: ["player-score", "player-name"], align: "center", weight: 1 },
  text("player-score", "h1", { path: "/score/player_score" }),
  text("player-name", "h5", "You"),
  { id: "commentary", component: "Column", children: ["line", "byline"], align: "center", weight: 4 },
  text("line", "h4", { path: "/line" }),
  text("byline", "caption", { path: "/byline" }),
  { id: "cpu", component: "Column", children: ["cpu-score", "cpu-name"], align: "center", weight: 1 },
  text("cpu-score", "h1", { path: "/score/cpu_score" }),
  text("cpu-name", "h5", "Computer"),
];

export const pong: Example = {
  id: "pong",
  label: "Pong",
  title: "An MCP App inside A2UI",
  summary:
    "The scoreboard is native A2UI, and the court is an McpApp component. They share the score through the data model, and each point goes to the agent as an action.",
  stricter: "Takes commentate_pong from the app. The agent still lists it in allowedTools, which changes nothing.",
  page: new URL("./browser/pong-page.ts", import.meta.url),

  async start({ loopback, model, tenant }) {
    const url = await loopback.serveMcp(() => commentator(model));
    const html = await bundleApp("Pong", new URL("./browser/pong-app.ts", import.meta.url));
    const court: Component = {
      id: "court",
      component: "McpApp",
      title: "Pong",
      htmlContent: `url_encoded:${encodeURIComponent(html)}`,
      allowedTools: ["commentate_pong"],
      allowedFunctions: {
        showWinnerModal: { type: "object", properties: { winner: { enum: ["player", "cpu"] } }, required: ["winner"] },
      },
      data: { paths: { state: "/score" } },
    };
    const root: Component = { id: "root", component: "Column", children: ["scoreboard", "court"] };
    const data = {
      score: { player_score: 0, cpu_score: 0 },
      line: "First to three wins.",
      byline: byline("Commentary", model),
    };

    return {
      policy: (strict) => ({
        upstreams: { pong: { url, tools: { commentate_pong: {} } } },
        apps: { pong: { tools: strict ? [] : ["commentate_pong"], functions: ["showWinnerModal"] } },
      }),
      routes: agentRoutes({
        draw: () => newSurface("pong", CATALOG_ID, [root, court, ...scoreboard], data),
        actions: z.object({ name: z.literal("commentate_pong"), context: Point }),
        async answer({ name, context }) {
          return [setData("pong", "/line", textOf(succeeded(await tenant.callTool("pong", name, context))))];
        },
      }),
    };
  },
};
