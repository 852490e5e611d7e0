import type { JsonObject, SendRequest } from "../../host/backend.ts";
import { listEntries } from "../../host/listing.ts";
import { type AppResource, readAppResource } from "../../host/resource.ts";
import { appOf } from "../../host/tool-app.ts";
import { htmlPin } from "../../policy/pins.ts";
import type { ToolDefinition } from "../../policy/tool-facts.ts";

const READS_AT_ONCE = 8;

export interface OfferedApp {
  uri: string;
  pin: string;
  meta: AppResource["meta"];
}

export interface Offer {
  tools: ToolDefinition[];
  apps: OfferedApp[];
  unread: { uri: string; error: Error }[];
  /** What was left out. */
  notes: string[];
}

/** Reads a server's tools and apps with the host library's own code, so that a pin is of the HTML a host loads. */
export async function readOffer(send: SendRequest, has: { tools?: unknown; resources?: unknown }): Promise<Offer> {
  const request = forHostLibrary(send);
  const [tools, resources] = await Promise.all([
    has.tools ? list<ToolDefinition>(request, "tools", "name") : [],
    has.resources ? list<{ uri: string }>(request, "resources", "uri") : [],
  ]);
  const isApp = (uri: string | undefined): uri is string => uri?.startsWith("ui://") ?? false;
  const uris = [...new Set([...tools.map(appOf), ...resources.map(({ uri }) => uri)])].filter(isApp);
  const notes = resources.every(({ uri }) => isApp(uri)) ? [] : ["Its resources other than apps were not added."];

  const unread: Offer["unread"] = [];
  async function readApp(uri: string): Promise<OfferedApp[]> {
    try {
      const { html, meta } = await readAppResource(request, uri, new AbortController().signal);
      return [{ uri, pin: await htmlPin(html), meta }];
    } catch (error) {
      unread.push({ uri, error: error as Error });
      return [];
    }
  }
  const apps: OfferedApp[] = [];
  for (let start = 0; start < uris.length; start += READS_AT_ONCE) {
    apps.push(...(await Promise.all(uris.slice(start, start + READS_AT_ONCE).map(readApp))).flat());
  }
  return { tools, apps, unread, notes };
}

async function list<Entry>(request: SendRequest, kind: "tools" | "resources", key: keyof Entry): Promise<Entry[]> {
  const entries: Entry[] = [];
  for await (const entry of listEntries<Entry>(request, kind)) {
    if (typeof entry?.[key] === "string") entries.push(entry);
  }
  return entries;
}

/** Fetches each page of resources once, not once per app, and decodes blobs, for which the library needs a browser. */
function forHostLibrary(send: SendRequest): SendRequest {
  const pages = new Map<unknown, Promise<JsonObject>>();
  return async (method, params = {}) => {
    if (method === "resources/list") {
      const page = pages.get(params.cursor) ?? send(method, params);
      pages.set(params.cursor, page);
      return page;
    }
    const result = await send(method, params);
    for (const item of Array.isArray(result.contents) ? result.contents : []) {
      item.text ??= new TextDecoder().decode(Buffer.from(item.blob ?? "", "base64"));
    }
    return result;
  };
}
