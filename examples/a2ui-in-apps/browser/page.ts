// Nothing here knows of A2UI. This is how any host shows any MCP App.
import type { Tool } from "@modelcontextprotocol/client";
import { html, render } from "lit";
import "../../../src/host/element.ts";
import { getToolUiResourceUri, type ViewStatus } from "../../../src/host/index.ts";
import { find } from "../../demo/browser/elements.ts";
import { backend, reportDecisions, stage } from "../../demo/browser/shell.ts";
import { messageOf } from "../../demo/browser/tool-results.ts";
import "./page.css";

const upstream = backend.upstream("studio");

render(
  html`<div class="panel picker">
      <label>App <select></select></label>
      <span id="status" role="status">Asking the server for its apps…</span>
    </div>
    <mcp-app class="frame" upstream="studio" .backend=${backend}></mcp-app>`,
  stage,
);
const picker = find<HTMLSelectElement>("select");
const app = find<HTMLElementTagNameMap["mcp-app"]>("mcp-app");

function showStatus(text: string): void {
  find("#status").textContent = text;
}

function describe(status: ViewStatus): string {
  if (status.state === "loading") return `Loading: ${status.step}…`;
  return status.state === "failed" ? status.error.message : `Connected to ${app.resourceUri}`;
}

/** Loads the app while its entry tool runs, and then hands it the result. */
async function open(tool: Tool): Promise<void> {
  const toolCallId = crypto.randomUUID();
  const options = { ...reportDecisions, title: tool.title };
  Object.assign(app, { toolCallId, resourceUri: getToolUiResourceUri(tool), toolInput: {}, toolResult: null, options });
  const result = await upstream.callTool(tool.name);
  if (app.toolCallId === toolCallId) app.toolResult = result;
}

app.addEventListener("mcp-status", ({ detail }) => showStatus(describe(detail)));

try {
  const entryTools = (await upstream.listTools()).filter((tool) => getToolUiResourceUri(tool));
  picker.append(...entryTools.map(({ name, title }) => new Option(title ?? name)));
  picker.onchange = () => {
    const tool = entryTools[picker.selectedIndex];
    if (tool) open(tool).catch((error: unknown) => showStatus(messageOf(error)));
  };
  picker.dispatchEvent(new Event("change"));
} catch (error) {
  showStatus(messageOf(error));
}
