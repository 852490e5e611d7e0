import { rawClient } from "../../support/raw-client.ts";
import { startMock, tool } from "../../support/upstreams.ts";
import { inParallel } from "./size.ts";

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/**
 * With a `share` of 1, overfills the caches of tenants, tokens, tool lists, sessions and identity tokens, which are
 * five sixths of all that may be cached. Returns the upstream, for the caller to stop.
 */
export async function fillCaches(gateway, share) {
  const properties = Object.fromEntries(many(10, (index) => [`argument_${index}`, { type: "string" }]));
  const tools = many(1500, (index) => tool(`tool_${index}`, { inputSchema: { type: "object", properties } }));
  const rules = Object.fromEntries(many(9000, (index) => [`a_tool_with_quite_a_long_name_${index}`, {}]));
  const [listing, small] = [
    await startMock({ kind: "modern", tools, records: false }),
    await startMock({ kind: "modern", records: false }),
  ];

  for (let index = 0; index < 10 * share; index++) {
    const tenant = await gateway.createTenant();
    await tenant.publish({
      upstreams: {
        listing: listing.entry({ tools: { ...rules, "tool_*": {} } }),
        small: small.entry({ auth: { type: "identity", claims: ["pad"] } }),
      },
    });
    await served(rawClient(tenant.mcpUrl("listing"), await tenant.token(), "modern").call("tool_1"));
    await inParallel(150, 8, async (user) => {
      const token = await tenant.token({ subject: `user-${user}`, claims: { pad: "c".repeat(3500) } });
      const capabilities = { experimental: { pad: "e".repeat(3500) } };
      const client = await rawClient(tenant.mcpUrl("small"), token, "legacy", capabilities).connect();
      await served(client.call("echo"));
    });
  }
  return { stop: () => Promise.all([listing.stop(), small.stop()]) };
}

async function served(calling) {
  const { error, text } = await calling;
  if (error) throw new Error(text);
}
