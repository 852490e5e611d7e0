import { matchesHostOrigin } from "../policy/origins.ts";
import type { Gateway } from "./context.ts";
import type { Tenant } from "./tenants/tenant.ts";

/** Whether a page on `origin` may read this tenant's answers. The gateway's own origin may, for the console. */
export function allowsOrigin(gateway: Gateway, tenant: Tenant | undefined, origin: string): boolean {
  if (origin === gateway.config.gatewayUrl.origin) return true;
  const hostOrigins = tenant?.policy?.source.hostOrigins;
  return hostOrigins !== undefined && matchesHostOrigin(hostOrigins, origin);
}
