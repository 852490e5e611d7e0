import type { Deployment } from "../policy/deployment.ts";

/** The relay's public endpoint for one upstream. Both names are safe in a path by their syntax. */
export function relayUrl({ gatewayUrl }: Deployment, tenantId: string, upstream: string): string {
  return `${gatewayUrl.origin}/mcp/${tenantId}/${upstream}`;
}
