// The proxy computes a loader's URL here, and the Worker checks it here.
import type { Csp } from "../src/policy/csp.ts";
import type { PublicEntry } from "./protocol.ts";

/** No tenant id has two hyphens in a row. */
export const VIEW_LABEL_PREFIX = "v--";
export const LOADER_PATH = "/view.html";

export function labelledOrigin(sandboxOrigin: string, label: string): string {
  return sandboxOrigin.replace("://", `://${label}.`);
}

/** 160 bits of SHA-256, in letters that a hostname can hold. */
export async function fingerprint(parts: unknown[]): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify(parts)));
  return Array.from(new Uint8Array(hash, 0, 20), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * Documents of one origin can script each other, so the weakest of them sets the limits for all. The label therefore
 * hashes everything that limits a view.
 */
export async function viewLabel(entry: PublicEntry, scope: string, csp: Csp): Promise<string> {
  const { salt, filter, grants, permissions } = entry;
  return VIEW_LABEL_PREFIX + (await fingerprint([salt, filter.app, scope, csp, grants, permissions]));
}

export async function loaderUrl(entry: PublicEntry, scope: string, csp: Csp): Promise<URL> {
  const query = new URLSearchParams({ tenant: entry.tenant, app: entry.filter.app, scope, csp: JSON.stringify(csp) });
  return new URL(`${LOADER_PATH}?${query}`, labelledOrigin(entry.sandboxOrigin, await viewLabel(entry, scope, csp)));
}
