import type { CallToolResult } from "@modelcontextprotocol/client";
import { html, render } from "lit";
import { mount } from "../../../src/host/index.ts";
import { find } from "../../demo/browser/elements.ts";
import { askServer } from "../../demo/browser/server.ts";
import { backend, reportDecisions, stage } from "../../demo/browser/shell.ts";
import { textOf } from "../../demo/browser/tool-results.ts";
import "./page.css";

render(html`<ul class="panel turns" aria-label="Conversation"></ul><div class="frame"></div>`, stage);

function say(line: unknown): void {
  const turns = find(".turns");
  render(line, turns.appendChild(document.createElement("li")));
  turns.scrollTop = turns.scrollHeight;
}

/** The demo's server makes the call, with a model's token. */
async function callAsModel(tool: string): Promise<{ result?: CallToolResult; refusal?: string }> {
  const { result, refusal } = await askServer<{ result?: CallToolResult; refusal?: string }>(`/clock/call/${tool}`, {});
  const outcome = result ? html`<span class="allowed">Allowed.</span>` : html`<span class="refused">${refusal}</span>`;
  say(html`The agent calls <code>${tool}</code>. ${outcome}`);
  return { result, refusal };
}

const view = mount(find(".frame"), {
  backend,
  upstream: "clock",
  resourceUri: "ui://get-time/mcp-app.html",
  title: "Get Time",
  onMessage: (message) => say(html`The app says <q>${textOf(message)}</q>`),
  onLog: ({ data }) => say(html`The app logs <q>${data}</q>`),
  ...reportDecisions,
});

const { result, refusal } = await callAsModel("get-time");
view.update(result ? { toolInput: {}, toolResult: result } : { toolCancelled: { reason: refusal } });
await callAsModel("set-time");
