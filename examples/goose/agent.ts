import { randomUUID } from "node:crypto";
import { type AgentApp, agent, PROTOCOL_VERSION, RequestError, type SessionUpdate } from "@agentclientprotocol/sdk";
import type { Client, Tool } from "@modelcontextprotocol/client";
import { getToolUiResourceUri, type McpUiToolMeta } from "@modelcontextprotocol/ext-apps/app-bridge";
import { z } from "zod";
import { EXTENSION, type McpAppLink } from "./wire.ts";

const Addressed = z.object({ sessionId: z.string(), extensionName: z.literal(EXTENSION) });
const ToolCall = Addressed.extend({ name: z.string(), arguments: z.record(z.string(), z.unknown()).optional() });
const ResourceRead = Addressed.extend({ uri: z.string() });

/** A small ACP agent with Goose's methods for apps, in front of one MCP server. Two rules stand in for a model. */
export function gooseLikeAgent(mcp: Client): AgentApp {
  const findTool = async (qualifiedName: string): Promise<Tool | undefined> =>
    (await mcp.listTools()).tools.find(({ name }) => `${EXTENSION}__${name}` === qualifiedName);

  return agent({ name: "goose-like" })
    .onRequest("initialize", () => ({ protocolVersion: PROTOCOL_VERSION }))
    .onRequest("session/new", () => ({ sessionId: randomUUID() }))
    .onRequest("session/prompt", async ({ params: { sessionId, prompt }, client }) => {
      const report = (update: SessionUpdate): Promise<void> => client.notify("session/update", { sessionId, update });
      const destination = prompt.map((block) =>
        block.type === "text" ? /pack for (.+)/i.exec(block.text)?.[1] : "",
      )[0];
      const call = destination ? { name: "show_list", arguments: { destination } } : { name: "count_packed" };
      const toolName = `${EXTENSION}__${call.name}`;
      const toolCallId = randomUUID();
      await report({ sessionUpdate: "tool_call", toolCallId, title: toolName, rawInput: call.arguments ?? {} });

      const rawOutput = await mcp.callTool(call);
      // It is the agent that decides whether a tool has an app. The view only receives the answer.
      const resourceUri = getToolUiResourceUri((await findTool(toolName)) ?? {});
      const mcpApp: McpAppLink | undefined = resourceUri
        ? { toolName, extensionName: EXTENSION, resourceUri }
        : undefined;
      await report({
        sessionUpdate: "tool_call_update",
        toolCallId,
        status: "completed",
        rawOutput,
        _meta: { goose: { mcpApp } },
      });
      return { stopReason: "end_turn" };
    })
    .onRequest("_goose/unstable/resources/read", ResourceRead, async ({ params: { uri } }) => ({
      result: await mcp.readResource({ uri }),
    }))
    .onRequest("_goose/unstable/tools/call", ToolCall, async ({ params, signal }) => {
      const tool = await findTool(params.name);
      const visibility = (tool?._meta?.ui as McpUiToolMeta | undefined)?.visibility ?? ["app"];
      if (!tool || !visibility.includes("app")) throw RequestError.invalidParams(undefined, "no such tool for apps");
      return { isError: false, ...(await mcp.callTool({ name: tool.name, arguments: params.arguments }, { signal })) };
    });
}
