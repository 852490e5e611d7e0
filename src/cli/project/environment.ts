import { existsSync } from "node:fs";
import { isIP } from "node:net";
import { Failure } from "../failure.ts";
import { isLocal } from "../http.ts";

export const CONFIG_FILE = "sallyport.json";
const DEFAULT_GATEWAY = "http://localhost:8787";
export const DEFAULT_POLICY_FILE = "policy.jsonc";

/** The options that every command takes. Each has an environment variable, which the parser has already read. */
export interface GlobalOptions {
  json?: boolean;
  env?: string;
  gateway?: string;
  tenant?: string;
  resolve?: string;
}

/** Where a command acts: one entry of sallyport.json, under the options that override it. */
export interface Environment {
  name: string;
  gateway: URL;
  tenant: string | undefined;
  policyFile: string;
  /** Values for `${name}` in the policy file. */
  vars: Record<string, string>;
  resolve: string | undefined;
}

/** `mayBeNew` is for `init`, which adds the environment that it is given. */
export async function loadEnvironment(options: GlobalOptions, { mayBeNew = false } = {}): Promise<Environment> {
  const config = existsSync(CONFIG_FILE) ? await (await import("./config.ts")).readConfig() : undefined;
  const entries = new Map(Object.entries(config?.environments ?? {}));
  const names = [...entries.keys()];
  const name = options.env ?? (names.length === 1 && !mayBeNew ? String(names[0]) : "default");
  if (!/^[a-z0-9][\w-]*$/i.test(name)) throw new Failure("usage", `"${name}" cannot be the name of an environment.`);
  const entry = entries.get(name);
  if (!entry && !mayBeNew && (options.env || (names.length > 0 && !options.gateway))) {
    const known = names.length > 0 ? `Choose one with --env: ${names.join(", ")}.` : "Add it with sallyport init.";
    throw new Failure("usage", `${CONFIG_FILE} has no environment "${name}". ${known}`);
  }
  if (options.resolve && !isIP(options.resolve)) throw new Failure("usage", "--resolve takes an IP address.");
  return {
    name,
    gateway: gatewayOrigin(options.gateway ?? entry?.gateway ?? DEFAULT_GATEWAY),
    tenant: options.tenant ?? entry?.tenant,
    // A new environment shares the policy file of the first.
    policyFile: (entry ?? [...entries.values()][0])?.policy ?? DEFAULT_POLICY_FILE,
    vars: entry?.vars ?? {},
    resolve: options.resolve,
  };
}

export function requireTenant({ tenant }: Environment): string {
  if (tenant) return tenant;
  throw new Failure("usage", "No tenant is set. Run sallyport init, or give --tenant or SALLYPORT_TENANT.");
}

function gatewayOrigin(text: string): URL {
  const url = URL.parse(text);
  if (url?.protocol === "https:" || (url?.protocol === "http:" && isLocal(url))) return new URL(url.origin);
  throw new Failure("usage", `The gateway must be an https URL, or an http one on loopback, not "${text}".`);
}
