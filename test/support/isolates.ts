// Runs several copies of the built Worker against one set of Durable Objects, as Cloudflare does.
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { readWranglerConfig } from "../../src/cli/serve/workerd-config.ts";
import { gatewayClient } from "./gateway.ts";

export interface IsolateOptions {
  count?: number;
  /** The source of an entry module that wraps "./worker.js", to watch or break the objects. */
  wrapper?: string;
  settings?: Record<string, string>;
}

export async function startIsolates({ count = 2, wrapper, settings }: IsolateOptions = {}) {
  const wrangler = readWranglerConfig();
  const operatorToken = randomBytes(24).toString("hex");
  const bindings = {
    GATEWAY_URL: "http://localhost",
    SANDBOX_URL: "http://sandbox.localhost",
    ALLOW_PRIVATE_UPSTREAMS: "true",
    GATEWAY_SECRET: randomBytes(32).toString("hex"),
    OPERATOR_TOKEN: operatorToken,
    ...settings,
  };
  const contents = readFileSync(new URL("../../dist/worker.js", import.meta.url), "utf8");
  const modules = [
    ...(wrapper ? [{ type: "ESModule", path: "/wrapper.js", contents: wrapper }] : []),
    { type: "ESModule", path: "/worker.js", contents },
  ];
  const names = Array.from({ length: count }, (_, index) => `isolate-${index}`);
  const logs: string[] = [];
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      host: "127.0.0.1",
      cf: false,
      handleStructuredLogs: ({ message }) => logs.push(message),
      workers: names.map((name) => ({
        name,
        modules,
        modulesRoot: "/",
        compatibilityDate: wrangler.compatibility_date,
        compatibilityFlags: wrangler.compatibility_flags,
        bindings,
        // The first isolate hosts the objects.
        durableObjects: Object.fromEntries(
          wrangler.durable_objects.bindings.map((binding) => [
            binding.name,
            { className: binding.class_name, scriptName: names[0], useSQLite: true },
          ]),
        ),
        unsafeDirectSockets: [{ host: "127.0.0.1" }],
      })),
    }),
  );
  const isolates = await Promise.all(
    names.map(async (name) => {
      const url = `http://localhost:${(await miniflare.unsafeGetDirectURL(name)).port}`;
      return { url, ...gatewayClient(url, () => operatorToken) };
    }),
  );
  return { isolates, operatorToken, logs, stop: () => miniflare.dispose() };
}
