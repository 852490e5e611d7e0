// A host on the official AppBridge and none of our code. Given a client, the bridge forwards every call.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import {
  AppBridge,
  buildAllowAttribute,
  getToolUiResourceUri,
  PostMessageTransport,
} from "@modelcontextprotocol/ext-apps/app-bridge";

const INFO = { name: "bridge-host", version: "1.0.0" };

window.diagnostics = [];
addEventListener("message", ({ data }) => data.method?.endsWith("sandbox-diagnostic") && diagnostics.push(data.params));

/** `a2ui` addresses the proxy as A2UI's McpApp does; otherwise it goes as in the reference host. */
window.show = async ({ sandboxUrl, mcpUrl, token, tool, input = {}, html, a2ui }) => {
  const extensions = { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } };
  const client = new Client(INFO, { capabilities: { extensions } });
  const requestInit = { headers: token ? { authorization: `Bearer ${token}` } : {} };
  await client.connect(new StreamableHTTPClientTransport(new URL(mcpUrl, location.href), { requestInit }));
  const definition = (await client.listTools()).tools.find(({ name }) => name === tool);
  const [content] = (await client.readResource({ uri: getToolUiResourceUri(definition) })).contents;
  const { csp, permissions } = content._meta?.ui ?? {};
  html ??= content.text;

  const frame = Object.assign(document.createElement("iframe"), { width: 760, height: 620 });
  const url = new URL(sandboxUrl);
  if (a2ui) {
    url.searchParams.set("disable_security_self_test", "true");
  } else {
    if (csp) url.searchParams.set("csp", JSON.stringify(csp));
    frame.sandbox = "allow-scripts allow-same-origin allow-forms";
    frame.allow = buildAllowAttribute(permissions);
  }
  document.body.append(frame);

  const hostContext = { theme: "light", displayMode: "inline", containerDimensions: { width: 760, maxHeight: 620 } };
  const capabilities = { serverTools: {}, serverResources: {}, logging: {}, openLinks: {}, updateModelContext: {} };
  const bridge = new AppBridge(client, INFO, capabilities, { hostContext });
  window.links = [];
  bridge.onopenlink = async ({ url }) => ({ count: links.push(url) });
  bridge.onupdatemodelcontext = async () => ({});
  bridge.onsandboxready = () =>
    bridge.sendSandboxResourceReady(
      a2ui ? { html, htmlContent: html, sandbox: "allow-scripts" } : { html, csp, permissions },
    );
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: input });
    await bridge.sendToolResult(await client.callTool({ name: tool, arguments: input }));
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.src = url.href;
};
