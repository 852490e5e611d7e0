import type { Bearer } from "../../host/credential.ts";
import { RequestError } from "../../host/errors.ts";
import { relayRequests } from "../../host/relay-client.ts";
import { matchesPattern } from "../../policy/patterns.ts";
import { advice } from "../../policy/reasons.ts";
import type { Policy } from "../../policy/schema.ts";
import { type Offer, readOffer } from "../draft/offer.ts";
import type { GatewayClient } from "../gateway-client.ts";
import { sendHttp } from "../http.ts";
import { count } from "../terminal.ts";
import { type Finding, failed, ok, warning } from "./finding.ts";

const SUBJECT = "sallyport-doctor";
const MOST_NAMED = 10;

/** Reads each upstream through the relay, as a host would, so that the gateway's network and credentials are tried. */
export async function checkUpstreams(client: GatewayClient, policy: Policy): Promise<Finding[]> {
  const { gateway, resolve } = client.environment;
  const body = { subject: SUBJECT, actor: "host", ttlSeconds: 300 };
  const { token } = await client.send<{ token: string }>("POST", "/tokens", { body });
  const bearer: Bearer = {
    get: async () => ({ token }),
    async fetch(url, init) {
      const headers = { ...init?.headers, authorization: `Bearer ${token}` } as Record<string, string>;
      const answer = await sendHttp(new URL(url), { method: "POST", headers, body: String(init?.body), resolve });
      return new Response(answer.text, {
        status: answer.status,
        headers: { "content-type": `${answer.headers["content-type"]}` },
      });
    },
  };

  const findings = Object.keys(policy.upstreams).map(async (name) => {
    const request = relayRequests(`${gateway.origin}/mcp/${policy.tenant}/${name}`, bearer);
    const hasApps = Object.values(policy.apps).some((app) => app.upstream === name && app.ui.length > 0);
    return readOffer(request, { tools: true, resources: hasApps }).then(
      (offer) => compare(policy, name, offer),
      (error) => [refused(policy, name, error)],
    );
  });
  return (await Promise.all(findings)).flat();
}

function refused(policy: Policy, upstream: string, error: Error): Finding {
  const check = `upstream ${upstream}`;
  const reason = reasonOf(error);
  if (reason === "authorization_required") {
    return warning(check, "Each user connects it with OAuth, so it was not read.", "Try it as a connected user.");
  }
  const fallback = `Check that ${policy.upstreams[upstream]?.url} is up, and that the gateway's network can reach it.`;
  return failed(check, error.message, advice({ reason, upstream }) || fallback);
}

function compare(policy: Policy, upstream: string, { tools, apps, unread }: Offer): Finding[] {
  const check = `upstream ${upstream}`;
  const { url = "", tools: rules = {} } = policy.upstreams[upstream] ?? {};
  const redraft = `Review the change with: sallyport policy draft ${url}`;
  const findings = [
    ok(check, `The relay lists ${count(tools.length, "tool")} and reads ${count(apps.length, "app")}.`),
  ];

  const listed = new Set(tools.map(({ name }) => name));
  const denied = Object.keys(rules).filter((pattern) => rules[pattern]?.deny);
  const missing = Object.keys(rules).filter(
    (name) => !name.endsWith("*") && !listed.has(name) && !matchesPattern(denied, name),
  );
  if (missing.length > 0) {
    const names = `${missing.slice(0, MOST_NAMED).join(", ")}${missing.length > MOST_NAMED ? ", …" : ""}`;
    findings.push(warning(check, `Allowed, but gone or no longer matching its pin: ${names}.`, redraft));
  }

  const governed = Object.values(policy.apps).flatMap((entry) => (entry.upstream === upstream ? entry.ui : []));
  for (const { uri } of apps) {
    if (!matchesPattern(governed, uri)) findings.push(warning(check, `No entry under apps governs ${uri}.`, redraft));
  }
  for (const { uri, error } of unread) {
    const reason = reasonOf(error);
    const fix = reason === "pin_mismatch" ? redraft : advice({ reason, upstream, resource: uri }) || redraft;
    // A tool may link to an app that the tenant chose not to allow.
    findings.push((matchesPattern(governed, uri) ? failed : warning)(check, `${uri}: ${error.message}`, fix));
  }
  return findings;
}

function reasonOf(error: Error): string {
  return (error instanceof RequestError && error.reason) || "";
}
