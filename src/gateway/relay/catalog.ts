// The upstream's own tool list, which every call is judged against.

import { LRUCache } from "lru-cache";
import { type ToolDefinition, type ToolFacts, toolFacts } from "../../policy/tool-facts.ts";
import { sha256 } from "../bytes.ts";
import type { Eventually } from "../eventually.ts";
import { CACHE_BYTES } from "../memory/budget.ts";
import { Cache } from "../memory/caches.ts";
import { pause } from "../waiting.ts";
import { modernEnvelope } from "./bridge.ts";
import { failure, invalidAnswer, type RelayError } from "./errors.ts";
import type { Exchange } from "./exchange.ts";
import { Json } from "./json.ts";
import { edited } from "./json-edit.ts";
import { MAX_ANSWER_DEPTH, MAX_HELD_BYTES, MAX_LISTING_PAGES } from "./limits.ts";
import { type ArgumentShape, shapeOf, sizeOfShape } from "./request/arguments.ts";
import { type MirroredArgument, mirroredArguments } from "./request/mirrored-headers.ts";
import { ask, resultOf } from "./upstream/links.ts";
import type { Route } from "./upstream/route.ts";
import type { Link } from "./upstream/send.ts";

export interface Tool {
  facts: ToolFacts;
  shape: ArgumentShape;
  mirrored: MirroredArgument[];
}

/** One page of a listing. `tools` follows the upstream's order, with gaps for entries that cannot be judged. */
export interface Page {
  digest: string;
  tools: (Tool | undefined)[];
  /** Where each entry lies in the list's text, which spares an equal list a second reading. */
  bounds: Uint32Array;
  byName: Map<string, Tool | "ambiguous">;
  size: number;
}

interface Listing {
  /** Holds no page itself, so that the pages' cache alone bounds their memory. */
  digests: string[];
  policyVersion: number;
  listedAt: number;
}

const MAX_AGE_MS = 60_000;
/** A name that is missing from an older listing is looked for again: the tool may be new. */
const MISS_AGE_MS = 2000;
const LONGEST_TURN_MS = 5000;

/** Every caller has a listing of their own, but equal pages are kept once. */
const pages = new Cache<Page>("toolPages", { sizeCalculation: (page) => page.size });
const listings = new Cache<Listing>("toolListings", {
  sizeCalculation: ({ digests }, key) => 150 + key.length + 16 * digests.length,
});
/** Until when another request is fetching a listing. Promises cannot be shared between requests. */
const fetching = new LRUCache<string, number>({ max: 1000 });
let sweptAt = 0;

/** Names everything by which an upstream could tell callers apart. */
function listingKey({ scope, caller, client, account = "" }: Exchange, link: Link): string {
  const view = link.era === "modern" ? client.capabilities : link.session;
  return `${caller.actor} ${caller.app} ${account} ${view?.length} ${view} ${scope}`;
}

export function forgetCatalog(exchange: Exchange, link: Link): void {
  listings.delete(listingKey(exchange, link));
}

/** Takes note of a listing that is whole, however it was fetched. */
export function rememberCatalog(exchange: Exchange, link: Link, listed: Page[], listedAt: number): void {
  const digests = listed.map((page) => page.digest);
  listings.set(listingKey(exchange, link), { digests, policyVersion: exchange.policy.version, listedAt });
  if (listedAt - sweptAt > MAX_AGE_MS) sweep(listedAt);
}

/** Each ended session and old policy leaves entries behind, which would otherwise stay until the caches are full. */
function sweep(now: number): void {
  sweptAt = now;
  const inUse = new Set<string>();
  for (const [key, { digests, listedAt }] of [...listings.entries()]) {
    if (now - listedAt > MAX_AGE_MS) listings.delete(key);
    else for (const digest of digests) inUse.add(digest);
  }
  for (const digest of [...pages.keys()]) if (!inUse.has(digest)) pages.delete(digest);
}

/** Undefined if the upstream does not list the tool. Throws if it cannot be asked. */
export function findTool(exchange: Exchange, route: Route, name: string): Eventually<Tool | undefined> {
  const key = listingKey(exchange, route.link);
  const listing = listings.get(key);
  const age = listing?.policyVersion === exchange.policy.version ? Date.now() - listing.listedAt : MAX_AGE_MS;
  const listed = listing && age < MAX_AGE_MS ? pagesOf(listing) : undefined;
  if (listed) {
    const tool = toolIn(listed, name);
    if (tool || age < MISS_AGE_MS) return tool;
  }
  if ((fetching.get(key) ?? 0) < Date.now()) return listAndFind(exchange, route, key, name);
  return exchange.deadline.wait(pause()).then(() => findTool(exchange, route, name));
}

function pagesOf({ digests }: Listing): Page[] | undefined {
  const listed: Page[] = [];
  for (const digest of digests) {
    const page = pages.get(digest);
    if (!page) return undefined;
    listed.push(page);
  }
  return listed;
}

async function listAndFind(exchange: Exchange, route: Route, key: string, name: string): Promise<Tool | undefined> {
  const listedAt = Date.now();
  fetching.set(key, listedAt + LONGEST_TURN_MS);
  try {
    const listed = await fetchPages(exchange, route);
    rememberCatalog(exchange, route.link, listed, listedAt);
    return toolIn(listed, name);
  } finally {
    fetching.delete(key);
  }
}

/** A name that is listed twice could be judged by one definition and run by the other, so it counts as unlisted. */
function toolIn(listed: Page[], name: string): Tool | undefined {
  let found: Tool | undefined;
  for (const page of listed) {
    const tool = page.byName.get(name);
    if (tool === "ambiguous" || (tool && found)) return undefined;
    found ??= tool;
  }
  return found;
}

async function fetchPages(exchange: Exchange, route: Route): Promise<Page[]> {
  const listed: Page[] = [];
  let cursor: string | undefined;
  let size = 0;
  do {
    if (listed.length === MAX_LISTING_PAGES) throw invalidAnswer("its tool list exceeds the limit of 100 pages");
    const reply = await route.request((link) => {
      const _meta = link.era === "modern" ? edited(undefined, modernEnvelope(exchange.client)) : undefined;
      return ask(exchange, link, "tools/list", edited(undefined, { cursor, _meta }));
    });
    const result = resultOf(await reply.response(), "tools/list");
    size += result.raw.length;
    if (size > MAX_HELD_BYTES)
      throw failure("answer_too_large", "The upstream's tool list exceeds the limit of 16 MiB.");
    listed.push(await readPage(exchange, listIn(result, "tools")));
    if (listed.reduce((sum, page) => sum + page.size, 0) > CACHE_BYTES.toolPages) throw tooManyTools();
    const next = result.get("nextCursor");
    cursor = next?.string ? next.raw : undefined;
  } while (cursor !== undefined);
  return listed;
}

function tooManyTools(): RelayError {
  return failure(
    "answer_too_large",
    "The names of the upstream's tools and arguments exceed the limit of 10 MiB held.",
  );
}

export function listIn(result: Json, key: string): Json {
  const list = result.get(key);
  // Go writes an empty list as null.
  if (!list?.isArray && list?.raw !== "null") throw invalidAnswer(`its list has no "${key}" array`);
  return list;
}

export async function readPage(exchange: Exchange, list: Json): Promise<Page> {
  const { tenant, policy, name } = exchange;
  const digest = await sha256(`${tenant.objectId} ${policy.version} ${name} ${await sha256(list.raw)}`);
  const known = pages.get(digest);
  if (known) return known;

  const { items } = list;
  const page: Page = { digest, tools: [], bounds: list.boundsOf(items), byName: new Map(), size: 300 };
  for (const item of items) {
    const tool = await readTool(exchange, item);
    page.tools.push(tool);
    page.size += tool ? 300 + tool.facts.name.length + sizeOfShape(tool.shape) : 16;
    if (page.size > CACHE_BYTES.toolPages) throw tooManyTools();
    if (tool) page.byName.set(tool.facts.name, page.byName.has(tool.facts.name) ? "ambiguous" : tool);
  }
  pages.set(digest, page);
  return page;
}

async function readTool({ policy, name }: Exchange, item: Json): Promise<Tool | undefined> {
  const definition = item.parsed() as (ToolDefinition & { inputSchema?: unknown }) | null;
  if (typeof definition?.name !== "string") return undefined;
  const facts = await toolFacts(policy, name, definition);
  // The pin covers the last of two equal keys, while a client might read the first.
  if (facts.pin && Json.parse(item.raw, MAX_ANSWER_DEPTH, true).duplicateKey !== undefined) return undefined;
  const shape = shapeOf(definition.inputSchema);
  return { facts, shape, mirrored: mirroredArguments(shape) };
}
