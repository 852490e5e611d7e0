// What changes in a message on a link that is not direct: between eras, or into a session that others share.
import type { ClientProfile } from "./exchange.ts";
import type { Json } from "./json.ts";
import { edited } from "./json-edit.ts";
import { CODE, type Era, LEGACY_VERSIONS, META, MODERN_VERSION, NEWEST_LEGACY_VERSION } from "./protocol.ts";
import { parseAnswer } from "./upstream/reply.ts";

/** An upstream as its handshake describes it, in JSON texts. */
export interface Description {
  capabilities: string;
  info?: string;
  instructions?: string;
}

const UI_EXTENSION = "io.modelcontextprotocol/ui";
const UI_SUPPORT = '{"mimeTypes":["text/html;profile=mcp-app"]}';
const TASKS_EXTENSION = "io.modelcontextprotocol/tasks";
const GATEWAY_INFO = '{"name":"sallyport","version":"1"}';
const CACHEABLE = new Set([
  "tools/list",
  "prompts/list",
  "resources/list",
  "resources/templates/list",
  "resources/read",
]);

/** For a client that never described itself, such as a view on a bare POST. */
export const APP_HOST: ClientProfile = { capabilities: `{"extensions":{"${UI_EXTENSION}":${UI_SUPPORT}}}` };

function carriedExtensions(capabilities: Json | undefined, added?: Record<string, string>): string | undefined {
  const extensions = capabilities?.get("extensions");
  return extensions || added ? edited(extensions, { [TASKS_EXTENSION]: undefined, ...added }) : undefined;
}

/** Leaves out whatever would have the upstream ask the client something: sampling, elicitation, roots and tasks. */
export function carriedClientCapabilities(capabilities: Json | undefined, added?: Record<string, string>): string {
  const experimental = capabilities?.get("experimental")?.raw;
  return edited(undefined, { experimental, extensions: carriedExtensions(capabilities, added) });
}

/** Leaves out logs, subscriptions, change notifications and tasks. */
function carriedServerCapabilities(text: string): string {
  const capabilities = parseAnswer(text);
  const plain = (key: string): string | undefined => (capabilities?.get(key) ? "{}" : undefined);
  return edited(undefined, {
    tools: plain("tools"),
    resources: plain("resources"),
    prompts: plain("prompts"),
    completions: plain("completions"),
    experimental: capabilities?.get("experimental")?.raw,
    extensions: carriedExtensions(capabilities),
  });
}

/** The parameters that open a user's shared session. Their views share it too, so it always declares MCP Apps. */
export function initializeParams({ capabilities = "{}", info = GATEWAY_INFO }: ClientProfile): string {
  const declared = parseAnswer(capabilities);
  const ui = declared?.get("extensions")?.get(UI_EXTENSION)?.raw ?? UI_SUPPORT;
  const carried = carriedClientCapabilities(declared, { [UI_EXTENSION]: ui });
  return `{"protocolVersion":"${NEWEST_LEGACY_VERSION}","capabilities":${carried},"clientInfo":${info}}`;
}

/** The `_meta` members that describe a request to a modern upstream. */
export function modernEnvelope({ capabilities = "{}", info }: ClientProfile): Record<string, string | undefined> {
  return { [META.version]: `"${MODERN_VERSION}"`, [META.capabilities]: capabilities, [META.clientInfo]: info };
}

/** Removes them: an upstream of both eras would take them for a modern request. */
export const NO_ENVELOPE: Record<string, undefined> = {
  [META.version]: undefined,
  [META.capabilities]: undefined,
  [META.clientInfo]: undefined,
  [META.logLevel]: undefined,
};

export function descriptionOf(result: Json, era: Era): Description {
  const info = era === "legacy" ? result.get("serverInfo") : result.get("_meta")?.get(META.serverInfo);
  const capabilities = result.get("capabilities")?.raw ?? "{}";
  return { capabilities, info: info?.raw, instructions: result.get("instructions")?.raw };
}

export function initializeResult(upstream: Description, requestedVersion: string | undefined): string {
  const version = LEGACY_VERSIONS.find((known) => known === requestedVersion) ?? NEWEST_LEGACY_VERSION;
  return edited(undefined, {
    protocolVersion: `"${version}"`,
    capabilities: carriedServerCapabilities(upstream.capabilities),
    serverInfo: upstream.info ?? GATEWAY_INFO,
    instructions: upstream.instructions,
  });
}

export function discoverResult(upstream: Description): string {
  return edited(undefined, {
    ...modernResultDefaults("server/discover"),
    supportedVersions: `["${MODERN_VERSION}"]`,
    capabilities: carriedServerCapabilities(upstream.capabilities),
    instructions: upstream.instructions,
    _meta: edited(undefined, { [META.serverInfo]: upstream.info }),
  });
}

/** The members that a modern client requires of a result, and a legacy upstream does not send. */
export function modernResultDefaults(method: string): Record<string, string> {
  const isCacheable = CACHEABLE.has(method) || method === "server/discover";
  return isCacheable ? { resultType: '"complete"', ttlMs: "0", cacheScope: '"private"' } : { resultType: '"complete"' };
}

/** A legacy upstream's error for a modern client, which has retired the code for a missing resource. */
export function modernError(error: Json): string {
  const isRetired = error.get("code")?.raw === String(CODE.legacyResourceNotFound);
  return isRetired ? edited(error, { code: String(CODE.invalidParams) }) : error.raw;
}
