import type { Decision } from "../../policy/decide.ts";
import { decideToolCall } from "../../policy/decide.ts";
import { admit, allowContinuation } from "../rules/admit.ts";
import type { Call } from "./answer/translate.ts";
import { findTool } from "./catalog.ts";
import { invalidRequest, notCarried, refusal } from "./errors.ts";
import type { Exchange } from "./exchange.ts";
import { CODE } from "./protocol.ts";
import { judgedArguments } from "./request/arguments.ts";
import type { Message } from "./request/message.ts";
import { paramHeaders } from "./request/mirrored-headers.ts";
import type { Route } from "./upstream/route.ts";

export interface Clearance {
  decision: Decision;
  /** Mcp-Param headers, for a modern upstream. */
  headers?: Record<string, string>;
  review?: Call["review"];
}

/** Judges a call by its tool's definition and its arguments, then spends its limits and its approval. */
export async function clearToolCall(
  exchange: Exchange,
  route: Route,
  { params }: Message,
  name: string,
  sentHeaders: Headers,
): Promise<Clearance> {
  const { gateway, tenant, policy, caller, name: upstream } = exchange;
  const args = params?.get("arguments");
  if (args && !args.isObject && args.raw !== "null") {
    throw invalidRequest("params.arguments must be an object.", CODE.invalidParams);
  }
  const tool = await findTool(exchange, route, name);
  const judged = (): unknown => tool && judgedArguments(args, tool.shape);
  const allowed = decideToolCall(policy, caller, upstream, tool?.facts, judged);
  if (!allowed.allow) throw refusal(allowed);
  if (!route.link.direct && params?.optional("task")) throw notCarried("A task");
  const headers = paramHeaders(exchange.era === "modern" ? sentHeaders : undefined, tool?.mirrored ?? [], args);
  if (allowed.limits.length === 0 && !allowed.approval) return { decision: allowed, headers };

  // A person must not approve arguments that the upstream could read another way.
  if (allowed.approval) judged();
  const requestState = params?.get("requestState");
  const continuation =
    requestState || params?.get("inputResponses") ? { requestState: requestState?.string } : undefined;
  const call = { upstream, tool: name, argumentsJson: args?.isObject ? args.raw : "{}", continuation };
  const decision = await admit(gateway, tenant, caller, call, allowed);
  if (!decision.allow) throw refusal(decision);
  const review: Call["review"] = async (result) => {
    if (result.get("resultType")?.string !== "input_required") return undefined;
    await allowContinuation(gateway, tenant, caller, call, result.get("requestState")?.string);
    return undefined;
  };
  return { decision, headers, review: route.link.era === "modern" ? review : undefined };
}
