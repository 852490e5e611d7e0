import { App, type AppOptions, applyDocumentTheme, type McpUiHostContext } from "@modelcontextprotocol/ext-apps";
import "./theme.css";

/** An MCP App on the official SDK that takes its host's theme. Add handlers, then pass it to `connect`. */
export function createApp(name: string, options?: AppOptions): App {
  const app = new App({ name, version: "1.0.0" }, {}, options);
  app.addEventListener("hostcontextchanged", followTheme);
  return app;
}

export async function connect(app: App): Promise<void> {
  await app.connect();
  followTheme(app.getHostContext());
}

function followTheme(context: McpUiHostContext | undefined): void {
  if (context?.theme) applyDocumentTheme(context.theme);
}
