// The headers that repeat parts of the body: MCP 2026-07-28, Streamable HTTP, "Request Metadata".
import { invalidRequest, RelayError } from "../errors.ts";
import type { Json } from "../json.ts";
import { CODE, type Era, LEGACY_VERSIONS, META, MODERN_VERSION } from "../protocol.ts";
import type { ArgumentShape } from "./arguments.ts";
import type { Message } from "./message.ts";

const ENCODED = /^=\?base64\?(.*)\?=$/s;
const PLAIN = /^(?:[!-~](?:[ -~]*[!-~])?)?$/;

export function encodeHeaderValue(value: string): string {
  if (PLAIN.test(value) && !ENCODED.test(value)) return value;
  return `=?base64?${new TextEncoder().encode(value).toBase64()}?=`;
}

function decodeHeaderValue(value: string): string | undefined {
  const base64 = ENCODED.exec(value)?.[1];
  if (base64 === undefined) return value;
  try {
    return new TextDecoder().decode(Uint8Array.fromBase64(base64, { lastChunkHandling: "strict" }));
  } catch {
    return undefined;
  }
}

function mismatch(header: string): RelayError {
  const message = `The ${header} header is missing or does not match the body.`;
  return new RelayError(400, CODE.headerMismatch, "header_mismatch", message);
}

/** What the Mcp-Name header repeats, for the methods that have one. */
export function mirroredName({ method, params }: Message): string | undefined {
  if (method === "tools/call" || method === "prompts/get") return params?.get("name")?.string;
  if (method === "resources/read") return params?.get("uri")?.string;
  return method?.startsWith("tasks/") ? params?.get("taskId")?.string : undefined;
}

/** Tells the client's era, and refuses a request whose headers and body disagree. */
export function checkedEra(headers: Headers, version: string | null, message: Message): Era {
  const claimed = message.meta?.get(META.version);
  // A legacy client's `initialize` may name any version: the answer settles it.
  const era = claimed || (version === MODERN_VERSION && message.method !== "initialize") ? "modern" : "legacy";
  const isModernRequest = era === "modern" && message.id !== undefined;
  if (isModernRequest && !(claimed?.string && message.meta?.get(META.capabilities)?.isObject)) {
    throw invalidRequest(`params._meta needs ${META.version} and ${META.capabilities}.`, CODE.invalidParams);
  }
  if (claimed && claimed.string !== version) throw mismatch("MCP-Protocol-Version");
  const isSupported =
    era === "modern"
      ? version === MODERN_VERSION
      : version === null || LEGACY_VERSIONS.includes(version) || message.method === "initialize";
  if (!isSupported) {
    const data = { supported: [MODERN_VERSION], requested: version };
    const text = `This protocol version is not supported. Use ${MODERN_VERSION}, or initialize with ${LEGACY_VERSIONS.join(", ")}.`;
    throw new RelayError(400, CODE.unsupportedVersion, "unsupported_version", text, data);
  }

  const method = headers.get("mcp-method");
  if (method === null ? isModernRequest : method !== message.method) throw mismatch("Mcp-Method");
  const expected = mirroredName(message);
  if (expected === undefined) return era;
  const name = headers.get("mcp-name");
  if (name === null ? isModernRequest : decodeHeaderValue(name) !== expected) throw mismatch("Mcp-Name");
  return era;
}

/** An argument that the tool wants repeated in a header. */
export interface MirroredArgument {
  header: string;
  path: string[];
}

export function mirroredArguments(shape: ArgumentShape, path: string[] = []): MirroredArgument[] {
  return Array.from(shape.properties ?? []).flatMap(([key, property]) => [
    ...(property.header ? [{ header: `mcp-param-${property.header.toLowerCase()}`, path: [...path, key] }] : []),
    ...(property.properties ? mirroredArguments(property, [...path, key]) : []),
  ]);
}

/** All of a caller's Mcp-Param headers. The specification has an intermediary pass on those that it does not know. */
export function sentParamHeaders(sent: Headers): Record<string, string> {
  const headers: Record<string, string> = {};
  sent.forEach((value, name) => {
    if (name.startsWith("mcp-param-")) headers[name] = value;
  });
  return headers;
}

/** The Mcp-Param headers that a tool declares. They come from the body, which the caller's must match. */
export function paramHeaders(
  sent: Headers | undefined,
  mirrored: MirroredArgument[],
  args: Json | undefined,
): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const { header, path } of mirrored) {
    const value = path.reduce((json, key) => json?.get(key), args);
    const isAbsent = !value || value.isObject || value.isArray || value.raw === "null";
    const text = isAbsent ? undefined : (value.string ?? value.raw);
    const encoded = headers[header] ?? sent?.get(header);
    if (typeof encoded === "string") {
      const given = decodeHeaderValue(encoded);
      const isSameNumber = value?.string === undefined && given && Number(given) === Number(text);
      if (text === undefined || (given !== text && !isSameNumber)) throw mismatch(header);
    }
    if (text !== undefined) headers[header] = encodeHeaderValue(text);
  }
  return headers;
}
