import { asTenant } from "../gateway-client.ts";
import type { GlobalOptions } from "../project/environment.ts";
import { report } from "../terminal.ts";

interface TokenOptions extends GlobalOptions {
  actor?: "model" | "host";
  claims?: object;
  upstreams?: string[];
  ttl?: number;
}

export async function create(options: TokenOptions, subject: string): Promise<void> {
  const { actor, claims, upstreams, ttl: ttlSeconds } = options;
  const body = { subject, actor, claims, upstreams, ttlSeconds };
  const minted = await (await asTenant(options)).send<{ token: string }>("POST", "/tokens", { body });
  report(options, minted, [minted.token]);
}

export async function revoke(options: GlobalOptions & { issuer?: string }, subject: string): Promise<void> {
  await (await asTenant(options)).send("POST", "/revocations", { body: { subject, issuer: options.issuer } });
  report(options, { subject, revoked: true }, [`Revoked the tokens of ${subject}.`]);
}
