import type { BlobResourceContents, ReadResourceResult, Resource } from "@modelcontextprotocol/client";
import { type McpUiResourceMeta, RESOURCE_MIME_TYPE } from "@modelcontextprotocol/ext-apps/app-bridge";
import type { SendRequest } from "./backend.ts";
import { stringAt } from "./fields.ts";
import { listEntries } from "./listing.ts";

export interface AppResource {
  html: string;
  /** What the server declared. It is a wish: the proxy validates it and grants only what the policy allows. */
  meta: McpUiResourceMeta;
}

export async function readAppResource(request: SendRequest, uri: string, signal: AbortSignal): Promise<AppResource> {
  const { contents } = (await request("resources/read", { uri }, { signal })) as Partial<ReadResourceResult>;
  const apps = contents?.filter(({ mimeType }) => mimeType?.replace(/[\s"]/g, "").startsWith(RESOURCE_MIME_TYPE));
  const item = apps?.find((content) => content.uri === uri) ?? apps?.[0];
  if (!item) throw new Error(`${uri} has no content of type ${RESOURCE_MIME_TYPE}`);
  // Some servers write the field that they do not use as null.
  const html =
    stringAt(item, "text") ?? new TextDecoder().decode(Uint8Array.fromBase64((item as BlobResourceContents).blob));
  // A server need not list its resources, and no declaration means the strictest CSP.
  return { html, meta: item._meta?.ui ?? (await listedMeta(request, uri, signal).catch(() => undefined)) ?? {} };
}

async function listedMeta(request: SendRequest, uri: string, signal: AbortSignal): Promise<unknown> {
  for await (const entry of listEntries<Resource>(request, "resources", { signal })) {
    if (entry.uri === uri) return entry._meta?.ui;
  }
  return undefined;
}
