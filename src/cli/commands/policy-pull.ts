import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { diffPolicies } from "../../policy/diff.ts";
import type { Policy } from "../../policy/schema.ts";
import { describeChanges } from "../changes.ts";
import { isYamlFile, parseDocument } from "../documents/document.ts";
import { Failure } from "../failure.ts";
import { type GatewayClient, tenantClient } from "../gateway-client.ts";
import { keepsExpiryApart, lastSeenVersion, rememberVersion } from "../project/credentials.ts";
import { type GlobalOptions, loadEnvironment } from "../project/environment.ts";
import { PolicyFile } from "../project/policy-file.ts";
import { type Published, readPublished } from "../project/published.ts";
import { defaultHostOrigins } from "../project/starter.ts";
import { remark, report } from "../terminal.ts";

export async function pull(
  options: GlobalOptions & { force?: boolean; exp: boolean },
  file: string | undefined,
): Promise<void> {
  const environment = await loadEnvironment(options);
  const client = tenantClient(environment);
  const live = await readPublished(client);
  if (live.version === 0) throw new Failure("rejected", "No policy has been published yet.");

  const path = file ?? environment.policyFile;
  const exists = existsSync(path);
  const policyFile = exists
    ? await PolicyFile.read(environment, path)
    : new PolicyFile(await parseDocument(path, isYamlFile(path) ? "{}" : "{}\n"), environment);
  const current = exists && !options.force ? policyFile.check(policyFile.offlineTarget()).policy : undefined;
  const isExpiryApart = !options.exp || keepsExpiryApart(environment);
  if (current && (await hasOwnEdits(client, current, live, isExpiryApart))) {
    throw new Failure("conflict", [
      `${path} has edits that were never pushed from here.`,
      "Pull into another file and merge, or give them up with --force.",
    ]);
  }

  // The tenant and version go only into a file that has them.
  const { tenant, version, $schema: _theirs, exp: liveExp, ...rules } = live.payload;
  const { value } = policyFile;
  const exp = isExpiryApart ? value.exp : liveExp;
  const kept = { ...(value.$schema && { $schema: value.$schema }), ...(value.tenant && { tenant }) };
  const next = { ...kept, ...(value.version && { version }), ...(exp !== undefined && { exp }), ...rules };
  policyFile.document.save(policyFile.unexpanded(next));
  if (resolve(path) === resolve(environment.policyFile)) rememberVersion(environment, live.version, { isExpiryApart });

  const changes = current && diffPolicies(current, { ...live.policy, exp });
  const summary = `${path} now matches version ${live.version}.`;
  report(options, { file: path, version, exp: liveExp, changes }, [
    ...(changes ? describeChanges(changes) : []),
    summary,
  ]);
  if (exp !== liveExp) {
    remark(`The file's exp was left as it is; in force is ${liveExp ?? "none"}. To set one, push with --expires-in.`);
  } else if (exp !== undefined && value.exp === undefined) {
    remark(`The file now has a fixed exp, ${exp}. If --expires-in sets it, remove it and pull with --no-exp.`);
  }
}

/** A file loses nothing if it says what the gateway says now, or said when this checkout last looked. */
async function hasOwnEdits(
  client: GatewayClient,
  current: Policy,
  live: Published,
  isExpiryApart: boolean,
): Promise<boolean> {
  // Judged one by one, as git may have brought a colleague's rules without the exp that they pushed.
  const hasRulesOf = ({ policy }: Published): boolean =>
    diffPolicies(policy, { ...current, exp: policy.exp }).length === 0;
  const hasExpOf = ({ policy }: Published): boolean => isExpiryApart || policy.exp === current.exp;
  if (hasRulesOf(live) && hasExpOf(live)) return false;

  const base = await readPublished(client, Math.min(lastSeenVersion(client.environment) ?? 0, live.version));
  const hasBaseRules =
    base.version === 0 ? isStarter(current, base, live, client.environment.gateway) : hasRulesOf(base);
  return !((hasRulesOf(live) || hasBaseRules) && (hasExpOf(live) || hasExpOf(base)));
}

/** Whether a file lists no upstream or app, and sets nothing but what `init` writes unasked or the gateway has too. */
function isStarter(current: Policy, blank: Published, live: Published, gateway: URL): boolean {
  if (Object.keys({ ...current.upstreams, ...current.apps }).length > 0) return false;
  const hostOrigins = [...live.policy.hostOrigins, ...defaultHostOrigins(gateway), gateway.origin];
  const known = diffPolicies(blank.policy, { ...live.policy, hostOrigins });
  const written = diffPolicies(blank.policy, { ...current, exp: undefined });
  return written.every((change) => known.some((other) => isDeepStrictEqual(change, other)));
}
