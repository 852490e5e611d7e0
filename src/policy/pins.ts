import canonicalize from "canonicalize";

/** The pin of an app's HTML: SHA-256 over its UTF-8. */
export async function htmlPin(html: string): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(html));
  return `sha256-${btoa(String.fromCharCode(...new Uint8Array(digest)))}`;
}

/** The pin of a tool's whole definition, as RFC 8785 JSON. Rejects text that the RFC forbids (lone surrogates). */
export async function toolPin(definition: object): Promise<string> {
  // RFC 8785 knows only doubles, so integers that a parser kept exact are rounded first.
  const text = JSON.stringify(definition, (_key, value) => (typeof value === "bigint" ? Number(value) : value));
  return htmlPin(canonicalize(JSON.parse(text)) as string);
}
