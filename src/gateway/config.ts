import type { Deployment } from "../policy/deployment.ts";
import { isLoopback, isWithin } from "../policy/hostname.ts";
import type { Settings } from "./env.ts";
import { Keyring } from "./keyring.ts";

export interface Config extends Deployment {
  /** For what travels: tokens, session ids, links. What is stored is sealed with `Tenant.keyring` instead. */
  keyring: Keyring;
  operatorToken: string;
  /** How the URL of a request to the relay starts. */
  relayPrefix: string;
}

/** The deployment must not serve. The message names settings, never their values. */
export class ConfigError extends Error {}

const MIN_SECRET_LENGTH = 32;
const MIN_SECRET_SYMBOLS = 8;

/** @throws ConfigError naming every fault. */
export async function readConfig(settings: Settings): Promise<Config> {
  const { GATEWAY_SECRET: secret = "", GATEWAY_SECRET_PREVIOUS: previous, OPERATOR_TOKEN: operatorToken } = settings;
  const gatewayUrl = parseOrigin(settings.GATEWAY_URL);
  const sandboxUrl = parseOrigin(settings.SANDBOX_URL);
  const faults = [
    secretFault("GATEWAY_SECRET", secret),
    previous && secretFault("GATEWAY_SECRET_PREVIOUS", previous),
    !operatorToken && "OPERATOR_TOKEN is not set.",
    operatorToken && operatorToken === secret && "OPERATOR_TOKEN must differ from GATEWAY_SECRET.",
    !gatewayUrl && "GATEWAY_URL must be an https origin, such as https://gateway.example.com.",
    !sandboxUrl && "SANDBOX_URL must be an https origin, such as https://example-sandbox.net.",
    gatewayUrl && sandboxUrl && (await siteFault(gatewayUrl.hostname, sandboxUrl.hostname)),
  ].filter(Boolean);
  if (!gatewayUrl || !sandboxUrl || !operatorToken || faults.length > 0) throw new ConfigError(faults.join(" "));
  return {
    gatewayUrl,
    sandboxUrl,
    allowPrivateUpstreams: settings.ALLOW_PRIVATE_UPSTREAMS === "true",
    keyring: gatewayKeyring(settings),
    operatorToken,
    relayPrefix: `${gatewayUrl.origin}/mcp/`,
  };
}

/** The operator chooses the token, so a weak one does not stop the service. */
export function warnOfWeakOperatorToken({ gatewayUrl, operatorToken }: Config): void {
  const warning = !isLoopback(gatewayUrl.hostname) && secretFault("OPERATOR_TOKEN", operatorToken);
  if (warning) console.warn(JSON.stringify({ level: "warn", event: "weak_operator_token", warning }));
}

/** For Durable Objects, which are reached only through a Worker that has checked the secrets. */
export function gatewayKeyring({ GATEWAY_SECRET, GATEWAY_SECRET_PREVIOUS }: Settings): Keyring {
  return new Keyring([GATEWAY_SECRET, GATEWAY_SECRET_PREVIOUS].filter((secret): secret is string => Boolean(secret)));
}

function secretFault(name: string, secret: string): string | undefined {
  if (secret.length >= MIN_SECRET_LENGTH && new Set(secret).size >= MIN_SECRET_SYMBOLS) return undefined;
  const state = secret ? "is too weak" : "is not set";
  return `${name} ${state}: give it ${MIN_SECRET_LENGTH} or more random characters (openssl rand -base64 32).`;
}

/** Plain http is for loopback only. */
function parseOrigin(text: string | undefined): URL | undefined {
  const url = URL.parse(text ?? "");
  if (!url || url.href !== `${url.origin}/` || url.hostname.endsWith(".")) return undefined;
  return url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url.hostname)) ? url : undefined;
}

/** An app on the gateway's site could set its cookies and would pass for it in SameSite checks. */
async function siteFault(gateway: string, sandbox: string): Promise<string | undefined> {
  if (!URL.canParse(`https://tenant.${sandbox}`)) return "SANDBOX_URL must be a domain name, not an address.";
  if (isWithin(gateway, sandbox)) return "GATEWAY_URL must not lie within the sandbox domain.";
  if (isLoopback(gateway) && isLoopback(sandbox)) return undefined;
  // A site has at least two labels, so the usual deployment never loads the Public Suffix List.
  if (!isWithin(gateway, sandbox.split(".").slice(-2).join("."))) return undefined;
  const { getDomain } = await import("tldts");
  const siteOf = (hostname: string): string | null => getDomain(hostname, { allowPrivateDomains: true });
  if (siteOf(gateway) !== siteOf(`tenant.${sandbox}`)) return undefined;
  return "SANDBOX_URL shares a site with GATEWAY_URL: give the sandbox a registrable domain of its own.";
}
