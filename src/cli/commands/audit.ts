import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../failure.ts";
import { asTenant, type GatewayClient } from "../gateway-client.ts";
import type { GlobalOptions } from "../project/environment.ts";
import { type Line, remark, report } from "../terminal.ts";

const FILTERS = [
  "since",
  "until",
  "decision",
  "requestId",
  "subject",
  "upstream",
  "tool",
  "app",
  "reason",
  "kind",
] as const;
const PAGE = 1000;
const POLL_MS = 1000;

type Filters = Partial<Record<(typeof FILTERS)[number], string>>;
type AuditOptions = GlobalOptions & Filters & { follow?: boolean; all?: boolean; limit: number };
type Print = (events: Event[]) => void;

type Event = { id: string; time: string; kind: string; decision: string; reason: string } & Partial<
  Record<"subject" | "app" | "upstream" | "method" | "tool" | "resource" | "prompt" | "advice" | "by" | "name", string>
> & { policyVersion: number | null };

interface Page {
  events: Event[];
  cursor?: string;
}

/** Prints oldest first, as `tail` does. */
export async function audit(options: AuditOptions): Promise<void> {
  const client = await asTenant(options);
  const filters: Filters = Object.fromEntries(FILTERS.map((name) => [name, options[name]]));
  let lastId: string | undefined;
  const print: Print = (events) => {
    for (const event of events) report(options, event, describe(event));
    lastId = events.at(-1)?.id ?? lastId;
  };

  if (options.all) await printAll(client, filters, print);
  else print(await newest(client, filters, options.limit));
  if (options.follow) await follow(client, filters, lastId, print);
  else if (lastId === undefined && !options.json) remark("No events.");
}

async function newest(client: GatewayClient, filters: Filters, limit: number): Promise<Event[]> {
  const events: Event[] = [];
  let cursor: string | undefined;
  do {
    const query = { ...filters, cursor, limit: Math.min(PAGE, limit - events.length) };
    const page = await client.send<Page>("GET", "/audit", { query });
    events.push(...page.events);
    cursor = page.cursor;
  } while (cursor && events.length < limit);
  return events.reverse();
}

async function printAll(client: GatewayClient, filters: Filters, print: Print): Promise<void> {
  const response = await client.open("GET", "/audit/export", { query: filters });
  try {
    for await (const line of createInterface({ input: response })) {
      print([JSON.parse(line)]);
      if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
    }
  } catch (error) {
    throw new Failure("unavailable", `The export broke off: ${(error as Error).message}`);
  }
}

/** Outlasts a restart of the gateway, and goes on where it was. */
async function follow(client: GatewayClient, filters: Filters, from: string | undefined, print: Print): Promise<never> {
  let cursor = from;
  let isDown = false;
  for (;;) {
    try {
      const page = await client.send<Page>("GET", "/audit", {
        query: { ...filters, cursor, order: "asc", limit: PAGE },
      });
      print(page.events);
      cursor = page.cursor ?? page.events.at(-1)?.id ?? cursor;
      isDown = false;
      if (page.cursor) continue;
    } catch (error) {
      if (!(error instanceof Failure && error.kind === "unavailable")) throw error;
      if (!isDown) remark(`${error.message}. Still trying.`);
      isDown = true;
    }
    await sleep(POLL_MS);
  }
}

function describe(event: Event): Line[] {
  const { time, kind, decision, subject, app, upstream, reason, advice } = event;
  if (kind !== "decision") {
    const what = kind.startsWith("policy_") ? `version ${event.policyVersion}` : (event.name ?? event.tool);
    return [{ color: "dim", text: [time, kind, what, `by ${event.by}`].filter(Boolean).join("  ") }];
  }
  const who = app ? `${subject} in ${app}` : subject;
  const what = event.tool ?? event.resource ?? event.prompt ?? event.method;
  const text = `${time}  ${decision.padEnd(5)}  ${who}  ${upstream}  ${what}`;
  if (decision === "allow") return [text];
  return [{ color: "red", text: `${text}  ${reason}` }, ...(advice ? [`    ${advice}`] : [])];
}
