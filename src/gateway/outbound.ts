import type { Deployment } from "../policy/deployment.ts";
import { urlFault } from "../policy/url-guard.ts";

export const OUTBOUND_DEADLINE_MS = 10_000;
/** Many firewalls turn away a request that has none. */
export const USER_AGENT = "sallyport";
const MAX_BODY_BYTES = 512 * 1024;
const MAX_REDIRECTS = 3;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/** Its message is ours and quotes nothing that a server sent, so it may be shown and recorded. */
export class OutboundError extends Error {}

/**
 * Fetches a small document for a tenant: keys, OAuth metadata, a token. Every hop passes the URL guard, one deadline
 * covers them all, and the answer comes back already read. Only a plain GET follows redirects, so a credential goes to
 * the URL that it was meant for or nowhere.
 */
export async function guardedFetch(
  deployment: Deployment,
  target: string | URL,
  init: RequestInit = {},
): Promise<Response> {
  const signal = AbortSignal.timeout(OUTBOUND_DEADLINE_MS);
  const headers = new Headers(init.headers);
  headers.set("User-Agent", USER_AGENT);
  const mayFollow = (init.method ?? "GET") === "GET" && !headers.has("Authorization");
  let url = String(target);
  try {
    for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
      const fault = urlFault(url, deployment);
      if (fault) throw new OutboundError(`${hop ? "a redirect" : "the URL"} ${fault}`);
      const response = await fetch(url, { ...init, headers, redirect: "manual", signal });
      const location = response.headers.get("Location");
      if (!REDIRECTS.has(response.status) || location === null) return await buffered(response);
      await response.body?.cancel();
      if (!mayFollow) throw new OutboundError("the server redirected a request that carries credentials");
      url = new URL(location, url).href;
    }
  } catch (error) {
    if (error instanceof OutboundError) throw error;
    throw new OutboundError(
      signal.aborted ? `no answer within ${OUTBOUND_DEADLINE_MS / 1000} s` : "the server could not be reached",
    );
  }
  throw new OutboundError(`more than ${MAX_REDIRECTS} redirects`);
}

async function buffered(response: Response): Promise<Response> {
  if (!response.body) return response;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body) {
    size += chunk.byteLength;
    if (size > MAX_BODY_BYTES) throw new OutboundError(`the answer is larger than ${MAX_BODY_BYTES / 1024} KiB`);
    chunks.push(chunk);
  }
  return new Response(new Blob(chunks), { status: response.status, headers: response.headers });
}

/** `guardedFetch` in the form that libraries take. */
export function fetchFor(deployment: Deployment): (url: string | URL, init?: RequestInit) => Promise<Response> {
  return (url, init) => guardedFetch(deployment, url, init);
}
