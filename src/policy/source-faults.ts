import { getDomain } from "tldts";
import { parseCspSource } from "./csp.ts";
import type { Deployment } from "./deployment.ts";
import { isLoopback, isWithin } from "./hostname.ts";
import { coversHost, parseSource, type Source } from "./source.ts";

const SCHEMES_THAT_HOST_NOTHING = ["about", "blob", "data", "file", "ftp", "javascript", "ws", "wss"];

/** Why `text` cannot be one of a policy's `hostOrigins`. */
export function hostOriginFault(text: string, deployment?: Deployment): string | undefined {
  const source = parseSource(text);
  if (!source || source.path) {
    return 'must be an origin without a path, such as "https://chat.example.com", "https://*.example.com" or "http://localhost:*"';
  }
  const { scheme, host } = source;
  if (SCHEMES_THAT_HOST_NOTHING.includes(scheme)) return `a page with the scheme ${scheme}: cannot be a host`;
  // A desktop shell's own scheme: its hostnames are not in the DNS, and may be random.
  if (scheme !== "https" && scheme !== "http") return undefined;

  if (!isCanonical(host)) return `${host} is not a hostname as a browser spells it`;
  if (scheme === "http" && !isLoopback(host)) return "must use https, unless the host is on loopback";
  if (host.startsWith("*") && !isLoopback(host) && siteOf(host.slice(2)) === undefined) {
    return `${host} is a wildcard over a public suffix, where anyone can register a name`;
  }
  if (deployment && sharesSite(source, deployment.sandboxUrl)) {
    return `is on the same site as the sandbox (${deployment.sandboxUrl.hostname}), so apps could share its cookies`;
  }
  return undefined;
}

/** Why `text` cannot be a domain in an app's `csp`. */
export function cspSourceFault(text: string, deployment?: Deployment): string | undefined {
  const source = parseCspSource(text);
  if (!source) {
    return 'must be one https, wss, http or ws source, such as "https://cdn.example.com" or "https://*.example.com"';
  }
  if (!isCanonical(source.host)) return `${source.host} is not a hostname as a browser spells it`;
  if (deployment && reachesGateway(source, deployment.gatewayUrl)) return "covers the gateway";
  if (deployment && reachesSandbox(source, deployment.sandboxUrl)) return "covers the sandbox domain";
  return undefined;
}

/** Rules out `0x7f.1` and other spellings that would slip past a comparison of names. */
function isCanonical(host: string): boolean {
  const name = host.replace("*", "x");
  return URL.parse(`https://${name}`)?.hostname === name;
}

const siteOf = (host: string): string | undefined => getDomain(host, { allowPrivateDomains: true }) ?? undefined;

/** On loopback another port is another program. A public name is ours on every port. */
function sharesPort(source: Source, ours: URL): boolean {
  return !isLoopback(ours.hostname) || source.port === "*" || source.port === ours.port;
}

function reachesGateway(source: Source, gateway: URL): boolean {
  const names = isLoopback(gateway.hostname) ? [gateway.hostname, "localhost", "127.0.0.1"] : [gateway.hostname];
  return sharesPort(source, gateway) && names.some((name) => coversHost(source.host, name));
}

function reachesSandbox(source: Source, sandbox: URL): boolean {
  const overlaps = isWithin(source.host, sandbox.hostname) || coversHost(source.host, sandbox.hostname);
  return overlaps && sharesPort(source, sandbox);
}

function sharesSite(source: Source, sandbox: URL): boolean {
  return isWithin(source.host, siteOf(sandbox.hostname) ?? sandbox.hostname) || reachesSandbox(source, sandbox);
}
