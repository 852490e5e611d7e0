import type { Deployment } from "./deployment.ts";
import { isWithin } from "./hostname.ts";

/** Suffixes that are reserved for, or by habit used on, private networks. */
const PRIVATE_NAME = /(^|\.)(localhost|localdomain|local|internal|intranet|lan|home|corp|private|arpa|svc)$/;

// The URL parser has already rewritten hexadecimal, octal and short forms of an address into these.
const ADDRESS = /^(\[.*\]|[\d.]+)$/;
const LOOPBACK = /^((.+\.)?localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\])$/;
const IPV4_IN_IPV6 = /^\[(::ffff:|64:ff9b:|::[\da-f]+:[\da-f]+\])/;
const LINK_LOCAL_OR_METADATA =
  /^(169\.254\.[\d.]+|\[fe[89ab][\da-f]:.*|\[fd00:ec2:.*|100\.100\.100\.200|metadata(\.google\.internal)?)$/;

/**
 * Says why the gateway must not fetch this URL for a tenant, or nothing if it may. Without a deployment, as when a
 * policy is checked offline, only the faults that every deployment shares are found.
 *
 * This judges names. A public name that resolves to a private address is stopped by the runtime's network.
 */
export function urlFault(text: string, deployment?: Deployment): string | undefined {
  const url = URL.parse(text);
  if (url?.protocol !== "https:" && url?.protocol !== "http:") return "must be an absolute https URL";
  if (url.username || url.password) return "must not contain a user name or password";
  if (url.href.includes("#")) return "must not have a fragment";

  const host = hostOf(url);
  if (LINK_LOCAL_OR_METADATA.test(host)) return "must not name a link-local or cloud metadata address";
  if (IPV4_IN_IPV6.test(host)) return "must not write an IPv4 address as IPv6";
  if (!deployment) return undefined;
  if (isOurs(url, deployment)) return "must not point at this gateway or its sandbox domain";
  if (deployment.allowPrivateUpstreams) return undefined;

  const unless = "unless the gateway allows private upstreams";
  if (url.protocol !== "https:") return `must use https, ${unless}`;
  if (ADDRESS.test(host)) return `must name a host, not an IP address, ${unless}`;
  if (!host.includes(".") || PRIVATE_NAME.test(host)) return `must name a public host, ${unless}`;
  return undefined;
}

function isOurs(url: URL, { gatewayUrl, sandboxUrl, allowPrivateUpstreams }: Deployment): boolean {
  const host = hostOf(url);
  if (isWithin(host, hostOf(sandboxUrl))) return true;
  const gateway = hostOf(gatewayUrl);
  const sameMachine = host === gateway || (LOOPBACK.test(host) && LOOPBACK.test(gateway));
  // On a private network, other ports of the gateway's machine are other servers.
  return sameMachine && (!allowPrivateUpstreams || portOf(url) === portOf(gatewayUrl));
}

/** Empty labels are dropped, so that a trailing dot does not make a name look like another. */
function hostOf(url: URL): string {
  return url.hostname.split(".").filter(Boolean).join(".");
}

function portOf(url: URL): string {
  return url.port || (url.protocol === "https:" ? "443" : "80");
}
