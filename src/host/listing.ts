import type { Tool } from "@modelcontextprotocol/client";
import type { RequestOptions, SendRequest } from "./backend.ts";
import { INTERNAL_ERROR, RequestError } from "./errors.ts";
import { stringAt } from "./fields.ts";

const MAX_PAGES = 100;

/** Yields the entries of a paged MCP listing, fetching each page only when it is needed. */
export async function* listEntries<Entry>(
  request: SendRequest,
  kind: "tools" | "resources",
  options?: RequestOptions,
): AsyncGenerator<Entry> {
  let cursor: string | undefined;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = await request(`${kind}/list`, { cursor }, options);
    if (!Array.isArray(page[kind])) throw new RequestError(INTERNAL_ERROR, `The answer to ${kind}/list has no ${kind}`);
    yield* page[kind] as Entry[];
    cursor = stringAt(page, "nextCursor");
    if (cursor === undefined) return;
  }
  throw new RequestError(INTERNAL_ERROR, `The list of ${kind} has more than ${MAX_PAGES} pages`);
}

/** Every tool, from all pages. `relayClient` runs on Node 20, which has no `Array.fromAsync`. */
export async function allTools(request: SendRequest, options?: RequestOptions): Promise<Tool[]> {
  const tools: Tool[] = [];
  for await (const tool of listEntries<Tool>(request, "tools", options)) tools.push(tool);
  return tools;
}
