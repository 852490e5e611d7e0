// The server that the conformance suite expects, on the official SDK: stateful for legacy clients, and modern too.
import { localhostHostValidation, toNodeHandler } from "@modelcontextprotocol/node";
import {
  completable,
  createMcpHandler,
  inputRequired,
  McpServer,
  ResourceTemplate,
} from "@modelcontextprotocol/server";
import { z } from "zod";
import { legacySessions } from "../../support/sdk-upstreams.ts";
import { LEGACY, listen } from "../../support/upstreams.ts";
import { askFor, IMAGE, registerTools, requestState } from "./fixture-tools.ts";

const said = (...contents) => ({ messages: contents.map((content) => ({ role: "user", content })) });
const text = (value) => ({ type: "text", text: value });

function createServer(notify) {
  const server = new McpServer(
    { name: "conformance-fixture", version: "1.0.0" },
    { capabilities: { logging: {}, resources: { subscribe: true } }, requestState: { verify: requestState.verify } },
  );
  registerTools(server, notify);
  for (const method of ["resources/subscribe", "resources/unsubscribe"])
    server.server.setRequestHandler(method, () => ({}));

  const resource = (name, uri, content) =>
    server.registerResource(name, uri, { description: name }, ({ href }, variables) => ({
      contents: [{ uri: href, mimeType: "text/plain", ...content(variables) }],
    }));
  resource("text", "test://static-text", () => ({ text: "Some text." }));
  resource("binary", "test://static-binary", () => ({ mimeType: IMAGE.mimeType, blob: IMAGE.data }));
  resource("watched", "test://watched-resource", () => ({ text: "Watched." }));
  resource("template", new ResourceTemplate("test://template/{id}/data", { list: undefined }), ({ id }) => ({
    text: `Data for ${id}`,
  }));

  const prompt = (name, args, handler) =>
    server.registerPrompt(name, { description: name, argsSchema: args && z.object(args) }, handler);
  prompt("test_simple_prompt", undefined, () => said(text("A simple prompt.")));
  prompt("test_prompt_with_image", undefined, () => said(IMAGE, text("Describe it.")));
  prompt("test_prompt_with_arguments", { arg1: completable(z.string(), () => ["paris"]), arg2: z.string() }, (args) =>
    said(text(JSON.stringify(args))),
  );
  prompt("test_prompt_with_embedded_resource", { resourceUri: z.string() }, ({ resourceUri }) =>
    said(
      { type: "resource", resource: { uri: resourceUri, mimeType: "text/plain", text: "Embedded." } },
      text("Read it."),
    ),
  );
  prompt("test_input_required_result_prompt", undefined, ({ mcpReq }) =>
    mcpReq.inputResponses
      ? said(text("With context."))
      : inputRequired({ inputRequests: { user_context: askFor("context") } }),
  );
  return server;
}

export function startFixture() {
  const handler = createMcpHandler(() => createServer(handler.notify), { legacy: "reject" });
  const modern = toNodeHandler(handler);
  const legacy = legacySessions(() => createServer(handler.notify));
  const isLocal = localhostHostValidation();
  return listen((request, response) => {
    const serve = (request.headers["mcp-protocol-version"] ?? LEGACY) > LEGACY ? modern : legacy;
    if (isLocal(request, response)) serve(request, response);
  });
}
