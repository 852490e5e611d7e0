// Turns what the upstream said into what the client is told.

import { decideResource } from "../../../policy/decide.ts";
import type { Eventually } from "../../eventually.ts";
import { modernError } from "../bridge.ts";
import { notCarried } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import { type Json, sameId } from "../json.ts";
import { type Changes, edited, editedPieces, type Pieces, withoutTwins } from "../json-edit.ts";
import type { Link } from "../upstream/send.ts";

/** A request as it was forwarded. Ids and tokens are JSON texts. */
export interface Call {
  callerId: string;
  sentId: string;
  /** The client's progress token, and the one that stood in for it. */
  progress?: { caller: string; sent: string };
  /** Members that the result gets where it lacks them. */
  defaults: Record<string, string>;
  /** Sees a result that was read whole, and returns the members to change. */
  review?: (result: Json) => Promise<Changes | undefined>;
  /** No result may pass unreviewed, whatever its size. */
  mustReview?: boolean;
}

/** A notification or request for the client, or undefined if it is not to have it. */
export function translateMessage(
  exchange: Exchange,
  link: Link,
  call: Call | undefined,
  message: Json,
  method: string,
): string | undefined {
  const params = message.get("params");
  if (method === "notifications/resources/updated") {
    const uri = params?.get("uri")?.string;
    if (uri === undefined || !decideResource(exchange.policy, exchange.caller, exchange.name, uri).allow)
      return undefined;
  }
  if (link.direct) return message.raw;
  const token = method === "notifications/progress" ? params?.get("progressToken") : undefined;
  if (!token || !call?.progress || !sameId(token.raw, call.progress.sent)) return undefined;
  return edited(message, { params: edited(params, { progressToken: call.progress.caller }) });
}

/** The response for the client, and a word on it for the trail. */
export interface Translated {
  pieces: Pieces;
  outcome: string;
}

export function translateResponse(exchange: Exchange, link: Link, call: Call, response: Json): Eventually<Translated> {
  const result = response.get("result");
  if (!call.review || !result?.isObject) return translated(exchange, link, call, response);
  return call.review(result).then((reviewed) => translated(exchange, link, call, response, reviewed));
}

function translated(exchange: Exchange, link: Link, call: Call, response: Json, reviewed?: Changes): Translated {
  let changes: Changes | undefined = response.get("id")?.raw === call.callerId ? undefined : { id: call.callerId };
  const result = response.get("result");
  const error = response.get("error");
  let outcome = "error";
  if (result?.isObject) {
    const type = result.get("resultType")?.string ?? "complete";
    if (type !== "complete" && link.era !== exchange.era) throw notCarried(`A result of type ${type.slice(0, 40)}`);
    outcome = result.get("isError")?.raw === "true" ? "tool_error" : type === "input_required" ? type : "ok";
    let members = reviewed;
    for (const key in call.defaults) {
      if (result.get(key)) continue;
      members ??= {};
      members[key] ??= call.defaults[key];
    }
    if (members) changes = { id: call.callerId, result: editedPieces(result, members) };
    if (reviewed) changes = { ...withoutTwins(response, "result"), ...changes };
  } else if (error && link.era === "legacy" && exchange.era === "modern") {
    changes = { id: call.callerId, error: modernError(error) };
  }
  return { pieces: changes ? editedPieces(response, changes) : [response.raw], outcome };
}
