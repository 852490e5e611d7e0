/** MCP's constants. "Legacy" revisions open a session with `initialize`; "modern" ones describe each request. */
export type Era = "legacy" | "modern";

export const MODERN_VERSION = "2026-07-28";
export const NEWEST_LEGACY_VERSION = "2025-11-25";
export const LEGACY_VERSIONS: readonly string[] = [NEWEST_LEGACY_VERSION, "2025-06-18", "2025-03-26", "2024-11-05"];

export const META = {
  version: "io.modelcontextprotocol/protocolVersion",
  capabilities: "io.modelcontextprotocol/clientCapabilities",
  clientInfo: "io.modelcontextprotocol/clientInfo",
  logLevel: "io.modelcontextprotocol/logLevel",
  serverInfo: "io.modelcontextprotocol/serverInfo",
} as const;

export const CODE = {
  parse: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedVersion: -32022,
  legacyResourceNotFound: -32002,
  /** Sallyport's own two lie outside the range that JSON-RPC reserves. */
  refused: -31000,
  upstreamFailed: -31001,
} as const;

/** Marks the request ids that the relay makes up. */
const OWN_ID_PREFIX = '"sallyport-';

/** A request id, as JSON text, that no other caller of a shared upstream session can be using. */
export function ownId(unique: string = crypto.randomUUID()): string {
  return `${OWN_ID_PREFIX}${unique}"`;
}

export function isOwnId(id: string): boolean {
  return id.startsWith(OWN_ID_PREFIX);
}

/** `id` and `result` are JSON texts. */
export function resultMessage(id: string, result: string): string {
  return `{"jsonrpc":"2.0","id":${id},"result":${result}}`;
}

export function errorMessage(id: string | undefined, error: { code: number; message: string; data?: object }): string {
  return `{"jsonrpc":"2.0",${id === undefined ? "" : `"id":${id},`}"error":${JSON.stringify(error)}}`;
}
