import { type Allowed, type Decision, decideToolCall } from "../../policy/decide.ts";
import { after, type Eventually } from "../eventually.ts";
import { admit, allowContinuation } from "../rules/admit.ts";
import { findTool } from "./catalog.ts";
import { invalidRequest, notCarried, refusal } from "./errors.ts";
import type { Exchange } from "./exchange.ts";
import type { Forwarding } from "./forward.ts";
import type { Json } from "./json.ts";
import { CODE } from "./protocol.ts";
import { judgedArguments } from "./request/arguments.ts";
import type { Message } from "./request/message.ts";
import { paramHeaders, sentParamHeaders } from "./request/mirrored-headers.ts";
import type { Route } from "./upstream/route.ts";

export interface Clearance extends Forwarding {
  decision: Decision;
}

/** Judges a call by its tool's definition and its arguments, then spends its limits and its approval. */
export function clearToolCall(
  exchange: Exchange,
  route: Route,
  { params }: Message,
  name: string,
  sentHeaders: Headers,
): Eventually<Clearance> {
  const args = params?.get("arguments");
  if (args && !args.isObject && args.raw !== "null") {
    throw invalidRequest("params.arguments must be an object.", CODE.invalidParams);
  }
  return after(findTool(exchange, route, name), (tool) => {
    const judged = (): unknown => tool && judgedArguments(args, tool.shape);
    const allowed = decideToolCall(exchange.policy, exchange.caller, exchange.name, tool?.facts, judged);
    if (!allowed.allow) throw refusal(allowed);
    if (!route.link.direct && params?.optional("task")) throw notCarried("A task");
    const sent = exchange.era === "modern" ? sentHeaders : undefined;
    const declared = paramHeaders(sent, tool?.mirrored ?? [], args);
    const headers = (): Record<string, string> => Object.assign(sent ? sentParamHeaders(sent) : {}, declared);
    if (allowed.limits.length === 0 && !allowed.approval) return { decision: allowed, headers };

    // A person must not approve arguments that the upstream could read another way.
    if (allowed.approval) judged();
    return spend(exchange, route, name, params, allowed).then((spent) => ({ ...spent, headers }));
  });
}

async function spend(
  { gateway, tenant, caller, name: upstream }: Exchange,
  route: Route,
  tool: string,
  params: Json | undefined,
  allowed: Allowed,
): Promise<Clearance> {
  const args = params?.get("arguments");
  const requestState = params?.get("requestState");
  const continuation =
    requestState || params?.get("inputResponses") ? { requestState: requestState?.string } : undefined;
  const call = { upstream, tool, argumentsJson: args?.isObject ? args.raw : "{}", continuation };
  const decision = await admit(gateway, tenant, caller, call, allowed);
  if (!decision.allow) throw refusal(decision);
  const review: Forwarding["review"] = async (result) => {
    if (result.get("resultType")?.string !== "input_required") return undefined;
    await allowContinuation(gateway, tenant, caller, call, result.get("requestState")?.string);
    return undefined;
  };
  return { decision, review: route.link.era === "modern" ? review : undefined };
}
