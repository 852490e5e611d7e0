import { type AppFilter, refuseAppMessage } from "../../src/policy/app-filter.ts";
import { SANDBOX_METHOD_PREFIX } from "../protocol.ts";

type Id = string | number;

export interface Message {
  jsonrpc?: unknown;
  id?: unknown;
  method?: unknown;
  params?: Record<string, unknown>;
  result?: unknown;
  error?: unknown;
}

export interface Objection {
  reason: string;
  message: string;
  fix?: string;
}

/** `replyTo` is the id of a refused request. */
export type Verdict = { forward: Message } | { refuse: Objection; replyTo: Id | undefined };

const MAX_LENGTH = 8 * 2 ** 20;
const MAX_DEPTH = 64;
const BURST = 500;
const PER_SECOND = 200;
/** A message counts once, and once more for each of these. */
const LENGTH_PER_MESSAGE = 32 * 1024;
const MAX_AWAITED_REPLIES = 1_000;

const INVALID = { reason: "invalid_message", message: "The app sent a message that is not JSON-RPC 2.0." };
const RESERVED = { reason: "invalid_message", message: "The app sent a message that is reserved for the sandbox." };
const UNASKED = { reason: "invalid_message", message: "The app answered a request that the host has not made." };
const TOO_LARGE = { reason: "message_too_large", message: "A message of the app exceeds 8 MiB or 64 levels." };
const TOO_FAST = { reason: "rate_limited", message: `The app sends more than ${PER_SECOND} messages a second.` };

const isId = (id: unknown): id is Id => typeof id === "string" || typeof id === "number";

export const isSandboxMethod = (method: unknown): boolean =>
  typeof method === "string" && method.startsWith(SANDBOX_METHOD_PREFIX);

/** Judges the messages of one running app. */
export function appGate(filter: AppFilter, relayed: boolean) {
  const awaitedReplies = new Set<unknown>();
  let credit = BURST;
  let creditedAt = performance.now();

  function hasCredit(): boolean {
    const now = performance.now();
    credit = Math.min(BURST, credit + ((now - creditedAt) * PER_SECOND) / 1000);
    creditedAt = now;
    return credit >= 1;
  }

  function object(message: Message): Objection | undefined {
    const { jsonrpc, id, method, params } = message;
    if (jsonrpc !== "2.0") return INVALID;
    if (method === undefined) return awaitedReplies.delete(id) ? undefined : UNASKED;
    if (typeof method !== "string" || "result" in message || "error" in message) return INVALID;
    if (id !== undefined && !isId(id)) return INVALID;
    return isSandboxMethod(method) ? RESERVED : refuseAppMessage(filter, relayed, method, params);
  }

  return {
    /** Notes a message of the host, so that the app may answer it once. */
    expectReplyTo({ id, method }: Message): void {
      if (isId(id) && method !== undefined) awaitedReplies.add(id);
      if (awaitedReplies.size > MAX_AWAITED_REPLIES) awaitedReplies.delete(awaitedReplies.values().next().value);
    },

    judge(data: unknown): Verdict {
      const { id, method } = Object(data) as Message;
      const refuse = (why: Objection): Verdict => ({ refuse: why, replyTo: isId(id) && method ? id : undefined });
      // The host sets the pace of replies.
      if (!hasCredit() && !(method === undefined && awaitedReplies.has(id))) return refuse(TOO_FAST);
      const json = boundedJson(data);
      credit -= 1 + (json?.length ?? MAX_LENGTH) / LENGTH_PER_MESSAGE;
      if (json === undefined) return refuse(TOO_LARGE);
      // The host gets the copy that was judged: plain JSON, without the Maps, buffers and boxed strings of a clone.
      const message: Message = Object(JSON.parse(json));
      const objection = object(message);
      return objection ? refuse(objection) : { forward: message };
    },
  };
}

/** Gives up early, since a small clone can spell out to any length by holding one object many times. */
function boundedJson(data: unknown): string | undefined {
  let room = MAX_LENGTH;
  const path: unknown[] = [];
  function measure(this: unknown, key: string, value: unknown): unknown {
    while (path.length > 0 && path.at(-1) !== this) path.pop();
    room -= 2 + (Array.isArray(this) ? 0 : key.length) + (typeof value === "string" ? value.length : 0);
    if (typeof value === "object" && value !== null) path.push(value);
    if (room < 0 || path.length > MAX_DEPTH) throw new RangeError();
    return typeof value === "bigint" ? undefined : value;
  }
  try {
    const json = JSON.stringify(data, measure) ?? "null";
    return json.length > MAX_LENGTH ? undefined : json;
  } catch {
    return undefined;
  }
}
