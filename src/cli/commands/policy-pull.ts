import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { diffPolicies } from "../../policy/diff.ts";
import type { Policy } from "../../policy/schema.ts";
import { describeChanges } from "../changes.ts";
import { isYamlFile, parseDocument } from "../documents/document.ts";
import { Failure } from "../failure.ts";
import { type GatewayClient, tenantClient } from "../gateway-client.ts";
import { lastSeenVersion, rememberVersion } from "../project/credentials.ts";
import { type GlobalOptions, loadEnvironment } from "../project/environment.ts";
import { PolicyFile } from "../project/policy-file.ts";
import { type Published, readPublished } from "../project/published.ts";
import { report } from "../terminal.ts";

export async function pull(options: GlobalOptions & { force?: boolean }, file: string | undefined): Promise<void> {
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
  if (current) await refuseToLoseEdits(client, path, current, live);

  // The tenant and version go only into a file that has them.
  const { tenant, version, $schema: _theirs, ...rules } = live.payload;
  const { value } = policyFile;
  const kept = { ...(value.$schema && { $schema: value.$schema }), ...(value.tenant && { tenant }) };
  policyFile.document.save(policyFile.unexpanded({ ...kept, ...(value.version && { version }), ...rules }));
  if (resolve(path) === resolve(environment.policyFile)) rememberVersion(environment, live.version);

  const changes = current && diffPolicies(current, live.policy);
  const summary = `${path} now matches version ${live.version}.`;
  report(options, { file: path, version, changes }, [...(changes ? describeChanges(changes) : []), summary]);
}

/** A file loses nothing if it says what the gateway says now, or said when this checkout last looked. */
async function refuseToLoseEdits(client: GatewayClient, path: string, current: Policy, live: Published): Promise<void> {
  const matches = ({ policy }: Published): boolean =>
    diffPolicies(policy, { ...current, exp: policy.exp }).length === 0;
  const isEmpty = Object.keys({ ...current.upstreams, ...current.apps }).length === 0;
  const base = Math.min(lastSeenVersion(client.environment) ?? 0, live.version);
  if (matches(live) || (base === 0 ? isEmpty : matches(await readPublished(client, base)))) return;
  throw new Failure("conflict", [
    `${path} has edits that were never pushed from here.`,
    "Pull into another file and merge, or give them up with --force.",
  ]);
}
