import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { startWorkerd } from "../../../src/cli/serve/workerd.ts";
import { gatewayClient } from "../../support/gateway.ts";
import { rawClient } from "../../support/raw-client.ts";

export const MINUTE = 60_000;
export const DAY = 24 * 60 * MINUTE;

/** Runs rigged-worker.js. A `dataDir` that is given outlasts it. */
export async function startRig({ dataDir = undefined, gatewaySecret = randomBytes(32).toString("hex") } = {}) {
  const scratch = mkdtempSync(join(tmpdir(), "sallyport-rig-"));
  const script = join(scratch, "worker.js");
  const entryPoints = [join(import.meta.dirname, "rigged-worker.js")];
  await build({
    entryPoints,
    outfile: script,
    bundle: true,
    format: "esm",
    external: ["cloudflare:*", "node:*"],
    logLevel: "error",
  });
  const operatorToken = randomBytes(32).toString("hex");
  const workerd = await startWorkerd({
    script,
    dataDir: dataDir ?? scratch,
    stdout: "ignore",
    allowPrivateUpstreams: true,
    variables: (port) => ({
      GATEWAY_URL: `http://localhost:${port}`,
      SANDBOX_URL: `http://sandbox.localhost:${port}`,
      ALLOW_PRIVATE_UPSTREAMS: "true",
      GATEWAY_SECRET: gatewaySecret,
      OPERATOR_TOKEN: operatorToken,
    }),
  });
  const url = `http://localhost:${workerd.port}`;
  const client = gatewayClient(url, () => operatorToken);
  const set = async (body = {}) => (await client.api("POST", "/rig", { body })).body;
  return {
    ...client,
    url,
    operatorToken,
    set,
    advance: (milliseconds) => set({ advance: milliseconds }),
    /** Runs the alarm of every object of a binding. */
    upkeep: (binding) => set({ binding, method: "upkeep" }),
    /** The text of all that the objects of a binding store. */
    stored: async (binding) => (await set({ binding, method: "contents" })).text,
    async stop() {
      await workerd.stop("SIGKILL");
      rmSync(scratch, { recursive: true, force: true });
    },
  };
}

/** A new tenant whose upstream "up" is the mock, under these tool rules. */
export async function tenantWith(gateway, mock, tools, more = {}) {
  const tenant = await gateway.createTenant();
  const setRules = (rules) => tenant.publish({ upstreams: { up: mock.entry({ tools: rules }) }, ...more });
  await setRules(tools);
  const clientWith = (token) => rawClient(tenant.mcpUrl("up"), token, "modern");
  return {
    ...tenant,
    setRules,
    clientWith,
    client: async (request = {}) => clientWith(await tenant.token(request)),
    answer: (id, approved, token = tenant.apiKey) =>
      tenant.api("POST", `/approvals/${id}`, { token, body: { approved } }),
    events: async (query = "") => (await tenant.api("GET", `/audit?${query}`)).body.events,
  };
}

export const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));
