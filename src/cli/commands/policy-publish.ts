import type { JWK } from "jose";
import type { PolicyChange } from "../../policy/diff.ts";
import { diffPolicies } from "../../policy/diff.ts";
import { parsePolicy } from "../../policy/parse.ts";
import { signPolicy } from "../../policy/signing.ts";
import { describeChange, describeChanges } from "../changes.ts";
import { Failure } from "../failure.ts";
import { type GatewayClient, isProblem, readDeployment, tenantClient } from "../gateway-client.ts";
import { keepsExpiryApart, lastSeenVersion, policyKey, rememberVersion } from "../project/credentials.ts";
import { type GlobalOptions, loadEnvironment, requireTenant } from "../project/environment.ts";
import { changesByFile, type ExpiryOptions, expiry } from "../project/expiry.ts";
import { type CheckedPolicy, PolicyFile } from "../project/policy-file.ts";
import { type Published, readPublished } from "../project/published.ts";
import { undoingChanges } from "../project/undo.ts";
import { confirm, isInteractive, remark, report } from "../terminal.ts";

interface PublishOptions extends GlobalOptions, ExpiryOptions {
  yes?: boolean;
  widening?: boolean;
}

export async function sign(options: PublishOptions & { asVersion?: number }, file: string | undefined): Promise<void> {
  const environment = await loadEnvironment(options);
  const policyFile = await PolicyFile.read(environment, file);
  const { value } = policyFile;
  const tenant = environment.tenant ?? value.tenant ?? requireTenant(environment);
  const version = options.asVersion ?? value.version ?? (await readPublished(tenantClient(environment))).version + 1;
  const { payload } = policyFile.check({ tenant, version }, { ...value, ...expiry(options) });
  const jws = await signWith(policyKey({ ...environment, tenant }), payload);
  report(options, { tenant, version, jws }, [jws]);
}

export async function push(
  options: PublishOptions & { base?: number; force?: boolean },
  file: string | undefined,
): Promise<void> {
  const environment = await loadEnvironment(options);
  const client = tenantClient(environment);
  const policyFile = await PolicyFile.read(environment, file);
  const [live, deployment] = await Promise.all([readPublished(client), readDeployment(environment)]);
  const target = { tenant: requireTenant(environment), version: live.version + 1, deployment };
  const next = policyFile.check(target, { ...policyFile.value, ...expiry(options) });
  const changes = diffPolicies(live.policy, next.policy);

  const base = options.base ?? lastSeenVersion(environment);
  if (!options.force) {
    if (keepsExpiryApart(environment)) refuseToDropExpiry(live, next);
    if (base !== undefined && base < live.version)
      await refuseToUndo(client, base, live, changesByFile(options, changes));
  }
  const version = await publish(options, client, live, next, changes);
  rememberVersion(environment, version, { isExpiryApart: options.expiresIn !== undefined });
}

export async function rollback(options: PublishOptions, version: number | undefined): Promise<void> {
  const client = tenantClient(await loadEnvironment(options));
  const live = await readPublished(client);
  const earlier = await readPublished(client, version ?? (await previousVersion(client, live)));
  const payload = { ...earlier.payload, version: live.version + 1, ...expiry(options) };
  const parsed = parsePolicy(payload);
  if (!parsed.ok) throw new Failure("rejected", `Version ${earlier.version} is no longer valid.`, parsed);
  const { policy } = parsed;
  // The version is not remembered, so that a push of the unchanged file cannot quietly undo this.
  await publish(options, client, live, { payload, policy }, diffPolicies(live.policy, policy));
  remark("The policy file is unchanged. To make it match, run: sallyport policy pull");
}

async function previousVersion(client: GatewayClient, live: Published): Promise<number> {
  const call = { query: { cursor: live.version || undefined, limit: 1 } };
  const { versions } = await client.send<{ versions: { version: number }[] }>("GET", "/policy/versions", call);
  if (!versions[0]) throw new Failure("rejected", "There is no earlier version to roll back to.");
  return versions[0].version;
}

/** The file never held this expiry, so its absence there is no wish to remove it. */
function refuseToDropExpiry(live: Published, next: CheckedPolicy): void {
  const { exp } = live.policy;
  if (exp === undefined || next.policy.exp !== undefined) return;
  const message = `Version ${live.version} expires, and this would never. Give --expires-in, or push with --force.`;
  throw new Failure("conflict", message, { version: live.version, exp });
}

/** A file that already has the others' changes, through git for one, passes. */
async function refuseToUndo(client: GatewayClient, base: number, live: Published, ours: PolicyChange[]): Promise<void> {
  const undoing = undoingChanges(await readPublished(client, base), live, ours);
  if (undoing.length === 0) return;
  remark(...undoing.flatMap(describeChange));
  throw new Failure(
    "conflict",
    [
      `Version ${live.version} was published after version ${base}, which you last saw, and these changes would undo it.`,
      `Bring the file up to date (sallyport policy diff --from ${base} shows your own edits), or push with --force.`,
    ],
    { base, version: live.version, changes: undoing },
  );
}

/**
 * Publishes `next` as exactly the version after `live`. The gateway takes each version once, so of two people who
 * reviewed a diff against the same policy, one wins and the other is told; nothing is retried unseen.
 */
async function publish(
  options: PublishOptions,
  client: GatewayClient,
  live: Published,
  next: CheckedPolicy,
  changes: PolicyChange[],
): Promise<number> {
  const { tenant, version } = next.policy;
  const where = `${tenant} at ${client.environment.gateway.origin}`;
  const widens = changes.some((change) => change.widens);
  if (changes.length === 0 && live.version > 0) {
    const result = { published: false, version: live.version, changes, widens };
    report(options, result, [`No changes: version ${live.version} stays in force for ${where}.`]);
    return live.version;
  }
  const jws = await signWith(policyKey(client.environment), next.payload);
  const asks = widens && !options.yes && isInteractive();
  if (!options.json) report(options, undefined, describeChanges(changes));
  else if (asks) remark(...describeChanges(changes));
  if (widens && options.widening === false) {
    throw new Failure("rejected", "Not published: this widens access, and --no-widening was given.", { changes });
  }
  if (asks && !(await confirm(`Widen access for ${where}?`))) throw new Failure("rejected", "Not published.");

  await client.send("PUT", "/policy", { body: jws }).catch((error) => {
    if (!isProblem(error, "version_not_newer")) throw error;
    const message = `Not published: someone else published version ${version} first. Review it and try again.`;
    throw new Failure("conflict", message, error.details);
  });
  report(options, { published: true, version, changes, widens }, [`Published version ${version} for ${where}.`]);
  return version;
}

async function signWith(key: JWK, payload: object): Promise<string> {
  return signPolicy(payload, key).catch((error) => {
    throw new Failure("usage", `The policy key cannot sign: ${error.message}`);
  });
}
