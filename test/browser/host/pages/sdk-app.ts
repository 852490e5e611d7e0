// An app on the official SDK.
import { App } from "@modelcontextprotocol/ext-apps";

window.app = new App({ name: "sdk-app", version: "1" }, { tools: {} });
window.app.onlisttools = () => ({ tools: [{ name: "highlight", inputSchema: { type: "object" } }] });
window.app.oncalltool = (call) => ({ content: [{ type: "text", text: `highlighted ${call.arguments.row}` }] });
await window.app.connect();
