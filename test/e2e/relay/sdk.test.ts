// The official clients, against servers on the official SDKs.
import { Client as Client2, StreamableHTTPClientTransport as Transport2 } from "@modelcontextprotocol/client";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as Transport1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { completable as completable1 } from "@modelcontextprotocol/sdk/server/completable.js";
import { McpServer as Server1, ResourceTemplate as Template1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import * as types1 from "@modelcontextprotocol/sdk/types.js";
import {
  completable as completable2,
  McpServer as Server2,
  ResourceTemplate as Template2,
} from "@modelcontextprotocol/server";
import { createServer as createEverything } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { startSdkUpstream } from "../../support/sdk-upstreams.ts";
import { MODERN, textResult } from "../../support/upstreams.ts";
import { SOON, sharedRelay } from "./setup.ts";

const relay = sharedRelay();
const info = { name: "test", version: "1" };

async function relayedUrl(upstream) {
  onTestFinished(upstream.stop);
  const tenant = await relay.gateway.createTenant();
  await tenant.publish({ upstreams: { up: upstream.entry } });
  const requestInit = { headers: { authorization: `Bearer ${await tenant.token()}` } };
  return [new URL(tenant.mcpUrl("up")), { requestInit }];
}

async function connected(client, transport) {
  await client.connect(transport);
  onTestFinished(() => client.close());
  return client;
}

function shop(kind, events) {
  const is2 = kind === "modern";
  const [Server, Template, completable] = is2 ? [Server2, Template2, completable2] : [Server1, Template1, completable1];
  const schema = (shape) => (is2 ? z.object(shape) : shape);
  const server = new Server(info, { instructions: "Be brief." });
  server.registerTool(
    "add",
    { inputSchema: schema({ a: z.number() }), outputSchema: schema({ sum: z.number() }) },
    ({ a }) => ({
      content: [],
      structuredContent: { sum: a + 1 },
    }),
  );
  server.registerTool("wait", {}, async (context) => {
    const { signal, _meta, notify = context.sendNotification } = context.mcpReq ?? context;
    await notify({ method: "notifications/progress", params: { progressToken: _meta.progressToken, progress: 1 } });
    await new Promise((resolve) => signal.addEventListener("abort", resolve));
    events.push("cancelled");
    return textResult("too late");
  });
  const read = ({ href }) => ({ contents: [{ uri: href, text: href }] });
  server.registerResource("menu", "shop://menu", {}, read);
  server.registerResource("item", new Template("shop://item/{id}", { list: undefined }), {}, read);
  server.registerPrompt(
    "greet",
    { argsSchema: schema({ who: completable(z.string(), (typed) => [`${typed}a`]) }) },
    ({ who }) => ({
      messages: [{ role: "user", content: { type: "text", text: who } }],
    }),
  );
  return server;
}

const CLIENTS = {
  "1.x": (...target) => connected(new Client1(info), new Transport1(...target)),
  "2.x": (...target) =>
    connected(new Client2(info, { versionNegotiation: { mode: { pin: MODERN } } }), new Transport2(...target)),
};

test.for(Object.keys(CLIENTS).flatMap((line) => ["legacy", "modern", "sse"].map((kind) => [line, kind])))(
  "the %s client uses tools, resources, prompts, completion, progress and cancellation on a %s server",
  async ([line, kind]) => {
    const events = [];
    const client = await CLIENTS[line](...(await relayedUrl(await startSdkUpstream(kind, () => shop(kind, events)))));
    expect([client.getServerVersion(), client.getInstructions()]).toEqual([info, "Be brief."]);
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["add", "wait"]);
    expect((await client.callTool({ name: "add", arguments: { a: 1 } })).structuredContent).toEqual({ sum: 2 });
    await expect(client.callTool({ name: "other" })).rejects.toMatchObject({
      code: -31000,
      data: { reason: "tool_not_allowed" },
    });
    expect((await client.listResources()).resources).toMatchObject([{ uri: "shop://menu" }]);
    expect((await client.listResourceTemplates()).resourceTemplates).toMatchObject([
      { uriTemplate: "shop://item/{id}" },
    ]);
    expect((await client.readResource({ uri: "shop://item/7" })).contents).toMatchObject([{ text: "shop://item/7" }]);
    expect((await client.listPrompts()).prompts).toMatchObject([{ name: "greet" }]);
    expect((await client.getPrompt({ name: "greet", arguments: { who: "Ada" } })).messages[0].content.text).toBe("Ada");
    const completing = { ref: { type: "ref/prompt", name: "greet" }, argument: { name: "who", value: "Ad" } };
    expect((await client.complete(completing)).completion.values).toEqual(["Ada"]);

    const abort = new AbortController();
    const options = { signal: abort.signal, onprogress: () => abort.abort("progress came") };
    const waiting = client.callTool(
      { name: "wait", arguments: {} },
      ...(line === "1.x" ? [undefined, options] : [options]),
    );
    await expect(waiting).rejects.toThrow("progress came");
    await expect.poll(() => events, SOON).toEqual(["cancelled"]);
  },
);

/** Exercises server-everything, and returns all that the client saw. */
async function tour(transport) {
  const tasks = { requests: { sampling: { createMessage: {} } } };
  const client = new Client1(info, { capabilities: { sampling: {}, elicitation: { form: {} }, roots: {}, tasks } });
  const logs = [];
  const updates = [];
  client.setRequestHandler(types1.CreateMessageRequestSchema, () => ({
    role: "assistant",
    model: "m",
    content: { type: "text", text: "hi" },
  }));
  client.setRequestHandler(types1.ElicitRequestSchema, () => ({ action: "accept", content: { name: "Ada" } }));
  client.setRequestHandler(types1.ListRootsRequestSchema, () => ({ roots: [{ uri: "file:///project" }] }));
  client.setNotificationHandler(types1.LoggingMessageNotificationSchema, ({ params }) => void logs.push(params.data));
  client.setNotificationHandler(
    types1.ResourceUpdatedNotificationSchema,
    ({ params }) => void updates.push(params.uri),
  );
  await connected(client, transport);
  await expect.poll(() => logs.join(), SOON).toContain("Roots");

  const seen = {
    capabilities: client.getServerCapabilities(),
    ping: await client.ping(),
    level: await client.setLoggingLevel("debug"),
  };
  for (const list of ["listTools", "listResources", "listResourceTemplates", "listPrompts"])
    seen[list] = await client[list]();
  const calls = {
    echo: { message: "né 😀" },
    "get-sum": { a: 1, b: "two" },
    "get-tiny-image": {},
    "get-annotated-message": { messageType: "error", includeImage: true },
    "get-structured-content": { location: "Chicago" },
    "get-resource-links": { count: 1 },
    "get-roots-list": {},
    "trigger-sampling-request": { prompt: "Hello" },
    "trigger-elicitation-request": {},
    "trigger-long-running-operation": { duration: 0.6, steps: 3 },
  };
  for (const [name, args] of Object.entries(calls)) {
    const progress = [];
    const result = await client.callTool({ name, arguments: args }, undefined, {
      onprogress: (step) => progress.push(step),
    });
    // The SDK drops a last step that it reads in one chunk with the result.
    seen[name] = [result, progress.slice(0, 2)];
  }
  const { uri } = seen.listResources.resources[0];
  seen.read = await client.readResource({ uri });
  seen.prompt = await client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } });
  seen.completion = await client.complete({
    ref: { type: "ref/prompt", name: "completable-prompt" },
    argument: { name: "department", value: "E" },
  });

  await client.subscribeResource({ uri });
  await client.callTool({ name: "toggle-subscriber-updates", arguments: {} });
  await expect.poll(() => updates[0], SOON).toBe(uri);
  await client.callTool({ name: "toggle-subscriber-updates", arguments: {} });
  const research = { name: "simulate-research-query", arguments: { topic: "gates" } };
  const steps = await Array.fromAsync(
    client.experimental.tasks.callToolStream(research, undefined, { task: { ttl: 60_000 } }),
  );
  seen.task = [steps[0].type, steps.at(-1).type, steps.at(-1).result?.content];
  return seen;
}

test("server-everything gives the same results directly and relayed", async () => {
  const [http, sse] = await Promise.all(
    ["legacy", "sse"].map((kind) => startSdkUpstream(kind, () => createEverything().server)),
  );
  const targets = [[new URL(http.url)], await relayedUrl(http), await relayedUrl(sse)];
  const [direct, relayed, relayedOverSse] = await Promise.all(targets.map((target) => tour(new Transport1(...target))));
  expect(direct.task.slice(0, 2)).toEqual(["taskCreated", "result"]);
  expect(direct["trigger-elicitation-request"][0].isError).toBeUndefined();
  expect(relayed).toEqual(direct);
  expect(relayedOverSse).toEqual(direct);
});
