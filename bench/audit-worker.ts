// The gateway's real audit path and objects, without the relay in front of them. bench/audit.ts drives it.
import { flushAudit } from "../src/gateway/audit/queue.ts";
import { recordDecision } from "../src/gateway/audit/record.ts";
import { auditObject } from "../src/gateway/audit/stubs.ts";
import type { Gateway } from "../src/gateway/context.ts";
import type { Env } from "../src/gateway/env.ts";
import type { Tenant } from "../src/gateway/tenants/tenant.ts";

export { AuditObject } from "../src/gateway/audit/audit-object.ts";
export { AuditInboxObject } from "../src/gateway/audit/inbox-object.ts";
export { DirectoryObject } from "../src/gateway/tenants/directory-object.ts";
export { TenantObject } from "../src/gateway/tenants/tenant-object.ts";
export { UserObject } from "../src/gateway/tenants/user-object.ts";

const USERS = 10_000;
const TOOLS = 50;
/** As long as an event's: what the runtime takes to write one, with none of our code. */
const SAMPLE_LINE = "x".repeat(270);

const tenantOf = (objectId: string) => ({ id: "bench", objectId, latest: { version: 1 } }) as Tenant;
const tenants = Array.from({ length: 1001 }, (_, index) => tenantOf(index.toString(16).padStart(64, "0")));
let serial = 0;

/** Users and tools take turns, and one call in 97 is refused. */
function record(gateway: Gateway, tenant: Tenant, requestId: string): void {
  serial++;
  const caller = { subject: `user-${serial % USERS}`, claims: {}, actor: "model" as const };
  const request = { requestId, upstream: "crm", method: "tools/call", tool: `tool_${serial % TOOLS}` };
  const decision = serial % 97 === 0 ? ({ allow: false, reason: "rule_failed" } as const) : ({ allow: true } as const);
  recordDecision(gateway, tenant, caller, request, decision).finish(200);
}

export default {
  async fetch(request: Request, env: Env, ctx: ExecutionContext): Promise<Response> {
    const gateway = { env, ctx } as Gateway;
    const [action, first = "", second] = request.url.split("/").slice(3);
    // The relay makes an id whether or not it is recorded.
    const requestId = crypto.randomUUID();
    if (action === "log") console.log(SAMPLE_LINE);
    if (action === "one") record(gateway, tenants[1000] as Tenant, requestId);
    if (action === "many") record(gateway, tenants[serial % 1000] as Tenant, requestId);
    if (action === "fill")
      for (let n = Number(second); n > 0; n--) record(gateway, tenantOf(first), crypto.randomUUID());
    if (action === "flush" || action === "fill") await flushAudit(gateway);
    if (action === "collect") for (const tenant of tenants) await auditObject(env, tenant).collect();
    return new Response("ok");
  },
};
