import { once } from "node:events";
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { isIP, type LookupFunction } from "node:net";
import { text } from "node:stream/consumers";
import { isLoopback } from "../policy/hostname.ts";
import { Failure } from "./failure.ts";

export interface HttpRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  /** Connect to this IP address instead of looking the hostname up, like curl's --resolve. */
  resolve?: string;
  /** How long the server may say nothing. 0 is without limit. */
  silenceSeconds?: number;
}

export interface HttpAnswer {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
}

/** Unlike a policy or a public URL, the command may name IPv6's loopback address too. */
export function isLocal({ hostname }: URL): boolean {
  return isLoopback(hostname) || hostname === "[::1]";
}

/**
 * Sends one request and follows no redirect. It uses node:http, because `fetch` cannot be told where
 * *.localhost is, and takes longer to load than most commands take to run.
 */
export async function openHttp(url: URL, options: HttpRequest): Promise<IncomingMessage> {
  const { method, headers, body, resolve, silenceSeconds = 30 } = options;
  const { request } = process.getBuiltinModule(url.protocol === "https:" ? "node:https" : "node:http");
  const address = resolve ?? (isLocal(url) ? "127.0.0.1" : undefined);
  const outgoing = request(url, { method, headers, timeout: silenceSeconds * 1000, lookup: fixedLookup(address) });
  outgoing.on("timeout", () => outgoing.destroy(new Error(`no answer within ${silenceSeconds} s`)));
  const [response] = await once(outgoing.end(body), "response").catch((error) => unreachable(url, error));
  outgoing.on("error", () => {}); // From here on, whoever reads the response gets the error.
  return response;
}

export async function sendHttp(url: URL, request: HttpRequest = {}): Promise<HttpAnswer> {
  return readAnswer(url, await openHttp(url, request));
}

export async function readAnswer(url: URL, response: IncomingMessage): Promise<HttpAnswer> {
  const body = await text(response).catch((error) => unreachable(url, error));
  return { status: response.statusCode ?? 0, headers: response.headers, text: body };
}

function unreachable(url: URL, error: NodeJS.ErrnoException): never {
  throw new Failure("unavailable", `Cannot reach ${url.origin}: ${error.message || error.code}`, { cause: error.code });
}

function fixedLookup(address: string | undefined): LookupFunction | undefined {
  if (!address) return undefined;
  const family = isIP(address);
  return (_name, { all }, done) => (all ? done(null, [{ address, family }]) : done(null, address, family));
}
