export function isWithin(hostname: string, domain: string): boolean {
  return hostname === domain || hostname.endsWith(`.${domain}`);
}

export function isLoopback(hostname: string): boolean {
  return isWithin(hostname, "localhost") || /^127(\.\d+){3}$/.test(hostname);
}
