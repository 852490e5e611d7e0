import { invalidRequest } from "../errors.ts";
import { foldCase, Json } from "../json.ts";
import { JsonFault } from "../json-scanner.ts";
import { MAX_REQUEST_DEPTH } from "../limits.ts";
import { CODE } from "../protocol.ts";

/** One JSON-RPC message from a client: a request, a notification (no id), or a reply to the upstream (no method). */
export interface Message {
  root: Json;
  /** JSON text, as sent. */
  id: string | undefined;
  method: string | undefined;
  params: Json | undefined;
  meta: Json | undefined;
  duplicateKey: string | undefined;
}

const MAX_ID_LENGTH = 256;

function spellings(...keys: string[]): Map<string, string> {
  return new Map(keys.map((key) => [foldCase(key), key]));
}

const ENVELOPE_KEYS = spellings("jsonrpc", "id", "method", "params", "result", "error");
const PARAMS_KEYS = spellings(
  ...["name", "uri", "arguments", "ref", "type", "notifications", "resourceSubscriptions", "cursor", "task"],
  ...["requestId", "requestState", "inputResponses", "_meta", "progressToken"],
);

/** Reads as far as the id, so that every later error can carry it. */
export function parseMessage(text: string): Message {
  let parsed: ReturnType<typeof Json.parse>;
  try {
    parsed = Json.parse(text, MAX_REQUEST_DEPTH, true);
  } catch (fault) {
    throw fault instanceof JsonFault ? invalidRequest(`The body is refused: ${fault.message}.`, CODE.parse) : fault;
  }
  const { root, duplicateKey } = parsed;
  if (root.isArray) throw invalidRequest("Batches are not accepted. Send one message per request.");
  const id = root.get("id");
  const params = root.optional("params");
  return {
    root,
    id: id && checkedId(id),
    method: root.get("method")?.string,
    params,
    meta: params?.optional("_meta"),
    duplicateKey,
  };
}

export function checkedId({ raw }: Json): string {
  if (raw.length <= MAX_ID_LENGTH && /^["\d-]/.test(raw)) return raw;
  throw invalidRequest(`An id is a number or a string, of at most ${MAX_ID_LENGTH} characters.`);
}

/** Refuses a message that another parser could read differently than the relay does. */
export function checkUnambiguous(message: Message): void {
  const { root, params, meta, duplicateKey } = message;
  if (duplicateKey !== undefined) throw invalidRequest(`The key ${quoted(duplicateKey)} appears twice in one object.`);
  checkSpelling(root, ENVELOPE_KEYS);
  if (root.get("jsonrpc")?.string !== "2.0") throw invalidRequest('The body is not a message with "jsonrpc": "2.0".');
  const outcomes = (root.get("result") ? 1 : 0) + (root.get("error") ? 1 : 0);
  const wellFormed = root.get("method") ? message.method && outcomes === 0 : message.id && outcomes === 1;
  if (!wellFormed) throw invalidRequest("A message has a method, or else an id and one of result and error.");
  if ((params && !params.isObject) || (meta && !meta.isObject)) {
    throw invalidRequest("params and params._meta are objects.", CODE.invalidParams);
  }
  for (const object of [params, meta, params?.get("ref"), params?.get("notifications")]) {
    if (object) checkSpelling(object, PARAMS_KEYS);
  }
}

function checkSpelling(object: Json, known: Map<string, string>): void {
  for (const { key } of object.members) {
    // No change of case makes a slash, as the long keys of `_meta` have, into anything else.
    if (key.includes("/") || known.get(key) === key) continue;
    const meant = known.get(foldCase(key));
    if (meant !== undefined && meant !== key) throw differsByCase(key, meant);
  }
}

export function differsByCase(key: string, other: string): unknown {
  return invalidRequest(`The key ${quoted(key)} differs from ${quoted(other)} only by case.`);
}

function quoted(key: string): string {
  return JSON.stringify(key.slice(0, 80));
}
