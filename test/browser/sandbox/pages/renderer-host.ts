// A host on @mcp-ui/client's AppRenderer and none of our code. It forwards every call and passes on no CSP.
import { AppRenderer } from "@mcp-ui/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { createElement } from "react";
import { createRoot } from "react-dom/client";

window.show = async ({ sandboxUrl, mcpUrl, token, tool, input = {}, html }) => {
  const client = new Client({ name: "renderer-host", version: "1.0.0" });
  const requestInit = { headers: token ? { authorization: `Bearer ${token}` } : {} };
  await client.connect(new StreamableHTTPClientTransport(new URL(mcpUrl, location.href), { requestInit }));
  window.links = [];
  createRoot(document.body.appendChild(document.createElement("div"))).render(
    createElement(AppRenderer, {
      client,
      html,
      sandbox: { url: new URL(sandboxUrl) },
      toolName: tool,
      toolInput: input,
      toolResult: await client.callTool({ name: tool, arguments: input }),
      onOpenLink: async ({ url }) => ({ count: links.push(url) }),
    }),
  );
};
