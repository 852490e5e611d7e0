import { client, PROTOCOL_VERSION, type SessionUpdate } from "@agentclientprotocol/sdk";
import { createHttpStream } from "@agentclientprotocol/sdk/experimental/http-client";
import type { CallToolResult } from "@modelcontextprotocol/client";
import { type ReactElement, StrictMode, useState } from "react";
import { createRoot } from "react-dom/client";
import { acpBackend } from "../../../src/host/acp.ts";
import type { Backend, JsonObject } from "../../../src/host/index.ts";
import { McpAppView } from "../../../src/host/react.tsx";
import { showDecision, showFault } from "../../demo/browser/decisions.ts";
import { config } from "../../demo/browser/server.ts";
import { onPolicyChange, backend as relay, reportDecisions, stage } from "../../demo/browser/shell.ts";
import { textOf } from "../../demo/browser/tool-results.ts";
import type { McpAppLink } from "../wire.ts";
import "./page.css";

interface ToolCall {
  id: string;
  title: string;
  input: JsonObject;
  result?: CallToolResult;
  app?: McpAppLink;
}

const root = createRoot(stage);
let calls: ToolCall[] = [];
let policyChanges = 0;

function follow(update: SessionUpdate): void {
  if (update.sessionUpdate === "tool_call") {
    calls = [{ id: update.toolCallId, title: update.title, input: update.rawInput as JsonObject }, ...calls];
  } else if (update.sessionUpdate === "tool_call_update") {
    const app = (update._meta?.goose as { mcpApp?: McpAppLink } | undefined)?.mcpApp;
    const result = update.rawOutput as CallToolResult;
    calls = calls.map((call) => (call.id === update.toolCallId ? { ...call, result, app } : call));
  }
  draw();
}

const { agent } = client({ name: "sallyport-demo" })
  .onNotification("session/update", ({ params }) => follow(params.update))
  .connect(createHttpStream(new URL("/goose/acp", location.href).href));
await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION });
const { sessionId } = await agent.request("session/new", { cwd: "/", mcpServers: [] });

const sandboxUrl = `http://${config.tenant}.sandbox.${new URL(config.gatewayUrl).host}`;
const acp = acpBackend({ sandboxUrl, agent, sessionId });

function say(text: string): void {
  agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] }).catch(showFault);
}

function Turn({ call, backend }: { call: ToolCall; backend: Backend }): ReactElement {
  return (
    <article>
      <p className="panel">
        The agent calls <code>{call.title}</code>. {call.result && !call.app && textOf(call.result)}
      </p>
      {call.app && (
        <McpAppView
          // The proxy follows a new policy only in a new view.
          key={policyChanges}
          className="frame"
          title="Packing list"
          backend={backend}
          upstream={call.app.extensionName}
          resourceUri={call.app.resourceUri}
          toolInput={call.input}
          toolResult={call.result}
          onDiagnostic={reportDecisions.onDiagnostic}
          onActivity={({ method, name = method }) => {
            // What goes through the relay is in the relay's trail.
            if (backend === acp) showDecision({ place: "proxy", allowed: true, what: name, detail: "sent over ACP" });
          }}
        />
      )}
    </article>
  );
}

function Conversation(): ReactElement {
  const [route, setRoute] = useState("acp");
  return (
    <div className="goose">
      <div className="panel controls">
        {["Pack for Lisbon", "How much is packed?"].map((text) => (
          <button key={text} type="button" onClick={() => say(text)}>
            {text}
          </button>
        ))}
        <label className="route">
          App calls
          <select value={route} onChange={({ target }) => setRoute(target.value)}>
            <option value="acp">over ACP</option>
            <option value="relay">through the relay</option>
          </select>
        </label>
      </div>
      {calls.map((call) => (
        <Turn key={call.id} call={call} backend={route === "acp" ? acp : relay} />
      ))}
    </div>
  );
}

function draw(): void {
  root.render(
    <StrictMode>
      <Conversation />
    </StrictMode>,
  );
}

onPolicyChange(() => {
  policyChanges++;
  draw();
});
say("Pack for Lisbon");
