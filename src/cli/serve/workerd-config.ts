import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { packageRoot } from "../package-root.ts";

interface WranglerConfig {
  name: string;
  main: string;
  compatibility_date: string;
  compatibility_flags: string[];
  durable_objects: { bindings: { name: string; class_name: string }[] };
}

export interface WorkerdSettings {
  /** The name of the Worker's one module, found on workerd's import path. */
  module: string;
  /** Bindings whose values workerd takes from its environment, so that no secret is written here. */
  variables: string[];
  durableObjects: boolean;
  allowPrivateUpstreams: boolean;
  /** PEM certificates to trust beside the system's. */
  certificates: string[];
}

export function readWranglerConfig(): WranglerConfig {
  return parse(readFileSync(join(packageRoot, "wrangler.toml"), "utf8")) as unknown as WranglerConfig;
}

const text = (value: string): string => JSON.stringify(value);
const list = (items: string[]): string => `[${items.join(", ")}]`;

/** The Cap'n Proto configuration that gives the Worker what wrangler.toml gives it on Cloudflare. */
export function workerdConfig(settings: WorkerdSettings): string {
  const wrangler = readWranglerConfig();
  const objects = settings.durableObjects ? wrangler.durable_objects.bindings : [];
  const bindings = [
    ...settings.variables.map((name) => `(name = ${text(name)}, fromEnvironment = ${text(name)})`),
    ...objects.map(({ name, class_name }) => `(name = ${text(name)}, durableObjectNamespace = ${text(class_name)})`),
  ];
  // The unique key names the objects' folder and seeds their ids: changing it would orphan all stored data.
  const namespaces = objects.map(
    ({ class_name }) => `(className = ${text(class_name)}, uniqueKey = ${text(class_name)}, enableSql = true)`,
  );
  // workerd applies this to the addresses a name resolves to, so a public name cannot lead to a private address.
  const networks = settings.allowPrivateUpstreams ? ["public", "private"] : ["public"];

  return `# Written at every start of \`sallyport serve\`. Edits are lost.
using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [
    (name = "gateway", worker = (
      modules = [(name = "worker.js", esModule = embed ${text(`/${settings.module}`)})],
      compatibilityDate = ${text(wrangler.compatibility_date)},
      compatibilityFlags = ${list(wrangler.compatibility_flags.map(text))},
      bindings = ${list(bindings)},
      durableObjectNamespaces = ${list(namespaces)},
      durableObjectStorage = (localDisk = "objects"),
    )),
    (name = "objects", disk = (writable = true)),
    (name = "internet", network = (
      allow = ${list(networks.map(text))},
      tlsOptions = (trustBrowserCas = true, trustedCertificates = ${list(settings.certificates.map(text))}),
    )),
  ],
  sockets = [(name = "http", http = (), service = "gateway")],
  # A supervisor may signal every process at once. workerd then keeps serving until \`serve\` signals it again.
  shutdownDelayMs = 3600000,
);
`;
}
