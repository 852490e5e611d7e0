// Relays a large result without holding or parsing it. JSON-RPC puts only `jsonrpc` and `id` around a result, so
// all that the relay checks or changes lies in the first and last few hundred bytes.
import type { GrowingBytes } from "../chunks.ts";
import { invalidAnswer } from "../errors.ts";
import { sameId } from "../json.ts";

/** Longer than any id, with its neighbours. */
const EDGE_BYTES = 2048;
const ID = String.raw`(?:-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|"(?:[ !#-[\]-\ufffc]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*")`;
const VERSION = String.raw`(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?`;
const OPENING = new RegExp(
  String.raw`^\s*\{\s*${VERSION}(?:"id"\s*:\s*(${ID})\s*,\s*)?${VERSION}"result"\s*:\s*\{(?=\s*")`,
);
const FIRST_ID = new RegExp(String.raw`"id"\s*:\s*${ID}`);
const ID_MEMBER = new RegExp(String.raw`,\s*"id"\s*:\s*(${ID})(?=\s*[,}])`, "g");
const LAST_ID = new RegExp(String.raw`,\s*"id"\s*:\s*(${ID})\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$`);
const UNFINISHED = /"(?:input_required|inputRequests|requestState)"/;
const ASKS_FOR_INPUT = /"resultType"\s*:\s*"input_required"/;

const decoder = new TextDecoder("utf-8", { fatal: false, ignoreBOM: true });
const encoder = new TextEncoder();

export interface LargeResult {
  head: GrowingBytes;
  /** The text up to the result's opening brace. */
  opening: string;
  hasId: boolean;
}

/** Undefined unless the message is plainly a finished result, for this request, that has none of `added`. */
export function asLargeResult(head: GrowingBytes, sentId: string, added: string[]): LargeResult | undefined {
  const start = decoder.decode(head.bytes.subarray(0, EDGE_BYTES));
  const [opening, id] = OPENING.exec(start) ?? [];
  if (opening === undefined || (id !== undefined && !sameId(id, sentId))) return undefined;
  if (UNFINISHED.test(start) || added.some((key) => start.includes(`"${key}"`))) return undefined;
  return { head, opening, hasId: id !== undefined };
}

/** The id of a whole message, if it is a result and has its id before that, or at the very end. */
export function idOfLargeResult(message: Uint8Array): string | undefined {
  const [opening, id] = OPENING.exec(decoder.decode(message.subarray(0, EDGE_BYTES))) ?? [];
  const end = decoder.decode(message.subarray(-EDGE_BYTES));
  if (opening === undefined || !end.trimEnd().endsWith("}")) return undefined;
  return id ?? LAST_ID.exec(end)?.[1];
}

export interface LargeEdits {
  sentId: string;
  callerId: string;
  /** Members to put first in the result. */
  added: Record<string, string>;
  /** The client cannot be asked for input, so a result that asks must not pass for a finished one. */
  mustBeFinished: boolean;
}

/** Writes the message. Its last bytes are kept back until they are checked, so a bad one is never complete. */
export async function copyLargeResult(
  { head, opening, hasId }: LargeResult,
  more: () => Promise<Uint8Array | undefined>,
  { sentId, callerId, added, mustBeFinished }: LargeEdits,
  write: (bytes: Uint8Array) => Promise<void>,
): Promise<void> {
  const members = Object.entries(added).map(([key, raw]) => `"${key}":${raw},`);
  const start = opening.replace(FIRST_ID, () => `"id":${callerId}`);
  let kept: Uint8Array = encoder.encode(start + members.join(""));
  let piece: Uint8Array | undefined = head.bytes.subarray(encoder.encode(opening).length);
  for (; piece; piece = await more()) {
    if (piece.length < 2 * EDGE_BYTES) kept = joined(kept, piece);
    else {
      await Promise.all([write(kept), write(piece.subarray(0, -EDGE_BYTES))]);
      kept = piece.slice(-EDGE_BYTES);
    }
    if (kept.length < 8 * EDGE_BYTES) continue;
    await write(kept.subarray(0, -EDGE_BYTES));
    kept = kept.slice(-EDGE_BYTES);
  }

  const end = decoder.decode(kept);
  if (!end.trimEnd().endsWith("}")) throw invalidAnswer("it ends before its JSON does");
  if (mustBeFinished && ASKS_FOR_INPUT.test(end)) throw invalidAnswer("it asks the client for input");
  if (hasId) return write(kept);
  const member = [...end.matchAll(ID_MEMBER)].findLast((match) => sameId(match[1] as string, sentId));
  if (!member) throw invalidAnswer("it is not the response to this request");
  const before = kept.subarray(0, -encoder.encode(end.slice(member.index)).length);
  return write(joined(before, encoder.encode(`,"id":${callerId}${end.slice(member.index + member[0].length)}`)));
}

function joined(first: Uint8Array, second: Uint8Array): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(first.length + second.length);
  bytes.set(first);
  bytes.set(second, first.length);
  return bytes;
}
