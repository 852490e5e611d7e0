/** A CSP host source, the grammar of both `hostOrigins` and the domains of a CSP. */
export interface Source {
  scheme: string;
  /** A name, `*.name` for its subdomains, or `*`. */
  host: string;
  /** Digits, `*`, or empty for the scheme's default. */
  port: string;
  /** Empty for any path. With a final slash it is a prefix. */
  path: string;
}

// Sources end up in headers, so this lists what may appear instead of what may not.
const SOURCE =
  /^([a-z][a-z\d+.-]*):\/\/(\*|(?:\*\.)?[a-z\d-]+(?:\.[a-z\d-]+)*)(?::(\*|[1-9]\d{0,4}))?(\/[\w.~%@+/-]*)?$/i;
const MAX_LENGTH = 255;

export function parseSource(text: string): Source | undefined {
  const match = text.length <= MAX_LENGTH && SOURCE.exec(text);
  if (!match) return undefined;
  const [, anyCaseScheme = "", host = "", port = "", path = ""] = match;
  if (Number(port) > 65535 || /\/(\.|%2e){1,2}(\/|$)/i.test(path)) return undefined;
  const scheme = anyCaseScheme.toLowerCase();
  const isDefaultPort = /^((http|ws):80|(https|wss):443)$/.test(`${scheme}:${port}`);
  return { scheme, host: host.toLowerCase(), port: isDefaultPort ? "" : port, path: path === "/" ? "" : path };
}

export function formatSource({ scheme, host, port, path }: Source): string {
  return `${scheme}://${host}${port && `:${port}`}${path}`;
}

/** As in CSP, `*.example.com` covers subdomains at any depth, but not `example.com`. */
export function coversHost(wide: string, narrow: string): boolean {
  return wide === narrow || (wide.startsWith("*") && narrow.endsWith(wide.slice(1)));
}

const coversPort = (wide: string, narrow: string): boolean => wide === narrow || wide === "*";

const coversPath = (wide: string, narrow: string): boolean =>
  wide === narrow || wide === "" || (wide.endsWith("/") && narrow.startsWith(wide));

export function covers(wide: Source, narrow: Source): boolean {
  return (
    wide.scheme === narrow.scheme &&
    coversHost(wide.host, narrow.host) &&
    coversPort(wide.port, narrow.port) &&
    coversPath(wide.path, narrow.path)
  );
}

/** The source that matches exactly the URLs that both match, if there are any. */
export function overlap(a: Source, b: Source): Source | undefined {
  const narrowest = {
    scheme: a.scheme,
    host: coversHost(a.host, b.host) ? b.host : a.host,
    port: coversPort(a.port, b.port) ? b.port : a.port,
    path: coversPath(a.path, b.path) ? b.path : a.path,
  };
  return covers(a, narrowest) && covers(b, narrowest) ? narrowest : undefined;
}
