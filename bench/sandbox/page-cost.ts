import assert from "node:assert/strict";
import { loaderUrl } from "../../sandbox-origin/view-origin.ts";
import { fetchHost } from "../../test/support/gateway.ts";
import { printAgainstFirst } from "../relay/calls.ts";
import type { Rig } from "../relay/rig.ts";

const HOST = "https://chat.acme.example";
const csp = { connectDomains: ["https://api.example"], resourceDomains: ["https://*.cdn.example"] };

export async function pageCost(rig: Rig): Promise<void> {
  const tenant = await rig.gateway.createTenant();
  await tenant.publish({
    hostOrigins: [HOST],
    upstreams: { up: { url: "https://up.example/mcp", tools: { "*": {} }, resources: ["ui://*"] } },
    apps: { app: { upstream: "up", ui: ["ui://*"], tools: ["work"], csp } },
  });
  const view = { upstream: "up", resourceUri: "ui://app" };
  const { sandboxUrl } = await tenant.view(await tenant.token({ actor: "host" }), view);
  const [plainUrl] = sandboxUrl.split("?");
  const { entry } = JSON.parse(/application\/json">(.*?)<\/script>/.exec(await (await fetchHost(plainUrl)).text())[1]);
  const loaders = await Promise.all(Array.from({ length: 2_000 }, () => loaderUrl(entry, crypto.randomUUID(), csp)));

  const getting = (url: (sequence: number) => string) =>
    rig.onGateway((sequence) => ({
      url: url(sequence),
      method: "GET",
      headers: { "sec-fetch-dest": "iframe", referer: `${HOST}/` },
      check: (body, status) => assert(status === 200 && body.endsWith("</script>"), body.slice(0, 300)),
    }));
  const declaring = `csp=${encodeURIComponent(JSON.stringify(csp))}`;
  await printAgainstFirst("CPU per sandbox page", {
    "Bare forwarded call": await rig.floor("legacy json"),
    Proxy: getting(() => `${plainUrl}?${declaring}`),
    "Proxy, signed URL": getting(() => `${sandboxUrl}&${declaring}`),
    Loader: getting((sequence) => loaders[sequence % loaders.length].href),
  });
}
