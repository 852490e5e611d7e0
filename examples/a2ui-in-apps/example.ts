import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { bundleApp } from "../demo/bundle.ts";
import type { Example } from "../demo/example.ts";
import { COUNTER_URI, counter } from "./counter.ts";
import { EDITOR_URI, editor } from "./editor.ts";
import { overSse } from "./sse.ts";

export const a2uiInApps: Example = {
  id: "studio",
  label: "Counter and editor",
  title: "A2UI inside MCP Apps",
  summary:
    "This host knows nothing of A2UI: it shows an <mcp-app> element. The apps render the A2UI in their tool results themselves, and their server speaks HTTP+SSE.",
  stricter: "Holds the counter to steps of one, and takes apply_controls from the editor.",
  page: new URL("./browser/page.ts", import.meta.url),

  async start({ loopback, model }) {
    const apps = [
      counter(await bundleApp("Counter", new URL("./browser/counter-app.ts", import.meta.url))),
      editor(await bundleApp("Text editor", new URL("./browser/editor-app.ts", import.meta.url)), model),
    ];
    const origin = await loopback.listen(
      overSse(() => {
        const server = new McpServer({ name: "Studio", version: "1.0.0" });
        for (const addApp of apps) addApp(server);
        return server;
      }),
    );

    return {
      policy: (strict) => ({
        upstreams: {
          studio: {
            url: `${origin}/sse`,
            transport: "sse",
            tools: {
              "open_*": {},
              change_counter: strict ? { when: "args.by >= -1 && args.by <= 1" } : {},
              get_controls: {},
              apply_controls: strict ? { deny: true } : {},
            },
            resources: ["ui://studio/*"],
          },
        },
        apps: {
          counter: { upstream: "studio", ui: [COUNTER_URI], tools: ["change_counter"] },
          editor: { upstream: "studio", ui: [EDITOR_URI], tools: ["get_controls", "apply_controls"] },
        },
      }),
    };
  },
};
