// The results that the policy has a say in.
import { decideToolListing, findApp } from "../../../policy/decide.ts";
import { htmlPin } from "../../../policy/pins.ts";
import { forgetCatalog, listIn, readPage, rememberCatalog } from "../catalog.ts";
import { refusal } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import type { Json } from "../json.ts";
import { type Changes, filteredPieces, type Pieces, withoutTwins } from "../json-edit.ts";
import { decideNamed, type Named } from "../methods.ts";
import type { Message } from "../request/message.ts";
import type { Route } from "../upstream/route.ts";
import type { Call } from "./translate.ts";

type Review = NonNullable<Call["review"]>;

const LISTS = new Map<string, { key: string; field: string; names: keyof Named }>([
  ["resources/list", { key: "resources", field: "uri", names: "resource" }],
  ["resources/templates/list", { key: "resourceTemplates", field: "uriTemplate", names: "template" }],
  ["prompts/list", { key: "prompts", field: "name", names: "prompt" }],
]);

/** The review that a request's result must pass, if any. */
export function reviewFor(exchange: Exchange, route: Route, message: Message, named?: Named): Review | undefined {
  if (message.method === "tools/list") return toolList(exchange, route, message);
  if (message.method === "resources/read") return pinnedHtml(exchange, named?.resource ?? "");
  const list = LISTS.get(message.method ?? "");
  if (!list) return undefined;
  const { policy, caller, name } = exchange;
  return async (result) => {
    const array = listIn(result, list.key);
    const { items } = array;
    const isShown = (index: number): boolean =>
      decideNamed(policy, caller, name, { [list.names]: items[index]?.get(list.field)?.string }).allow;
    return filtered(exchange, result, list.key, filteredPieces(array, array.boundsOf(items), isShown));
  };
}

function toolList(exchange: Exchange, route: Route, { params }: Message): Review {
  const { policy, caller, name } = exchange;
  const askedAt = Date.now();
  return async (result) => {
    const list = listIn(result, "tools");
    const page = await readPage(exchange, list);
    // The client has now seen these definitions, so its calls must not be judged by older ones.
    const isWhole = !params?.get("cursor") && !result.get("nextCursor")?.string;
    if (isWhole) rememberCatalog(exchange, route.link, [page], askedAt);
    else forgetCatalog(exchange, route.link);

    const shown = filteredPieces(list, page.bounds, (index) => {
      const tool = page.tools[index];
      if (!tool || page.byName.get(tool.facts.name) !== tool) return false;
      const decision = decideToolListing(policy, caller, name, tool.facts);
      if (!decision.allow && decision.reason === "pin_mismatch") {
        exchange.recordDenial("tools/list", { tool: tool.facts.name }, decision);
      }
      return decision.allow;
    });
    return filtered(exchange, result, "tools", shown);
  };
}

/** What is left depends on the caller, so no shared cache may keep it. */
function filtered(exchange: Exchange, result: Json, key: string, shown: Pieces): Changes {
  const changes: Changes = { ...withoutTwins(result, key), [key]: shown };
  if (exchange.era === "modern" || result.get("cacheScope")) changes.cacheScope = '"private"';
  return changes;
}

/** The proxy checks pins too, but cannot write to the trail. */
function pinnedHtml(exchange: Exchange, resource: string): Review | undefined {
  const app = findApp(exchange.policy, exchange.name, resource);
  const pins = app === undefined ? undefined : exchange.policy.apps.get(app)?.source.pins;
  if (!pins?.length) return undefined;
  return async (result) => {
    for (const content of result.get("contents")?.items ?? []) {
      const pin = await htmlPin(content.get("text")?.string ?? textOfBlob(content.get("blob")?.string ?? ""));
      if (pins.includes(pin)) continue;
      const denial = { allow: false, reason: "html_pin_mismatch", rule: app, detail: pin } as const;
      exchange.recordDenial("resources/read", { resource }, denial);
      throw refusal(denial);
    }
    return undefined;
  };
}

function textOfBlob(base64: string): string {
  try {
    return new TextDecoder().decode(Uint8Array.fromBase64(base64));
  } catch {
    return "";
  }
}
