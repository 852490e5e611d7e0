import { diffPolicies } from "../../policy/diff.ts";
import { editorSchema } from "../../policy/editor-schema.ts";
import type { Policy } from "../../policy/schema.ts";
import { describeChanges } from "../changes.ts";
import { EXIT } from "../failure.ts";
import { asTenant, tenantClient } from "../gateway-client.ts";
import { type Environment, type GlobalOptions, loadEnvironment } from "../project/environment.ts";
import { changesByFile, type ExpiryOptions, expiry } from "../project/expiry.ts";
import { checkOffline } from "../project/policy-file.ts";
import { readPublished } from "../project/published.ts";
import { count, remark, report, table } from "../terminal.ts";

export async function check(options: GlobalOptions, file: string | undefined): Promise<void> {
  const environment = await loadEnvironment(options);
  const { policy, payload } = await checkOffline(environment, file, { mayBeExpired: false });
  const upstreams = Object.values(policy.upstreams);
  const rules = upstreams.reduce((sum, { tools }) => sum + Object.keys(tools).length, 0);
  const sizes = [
    count(upstreams.length, "upstream"),
    count(rules, "tool rule"),
    count(Object.keys(policy.apps).length, "app"),
  ];
  report(options, { valid: true, policy: payload }, [
    `${file ?? environment.policyFile} is valid: ${sizes.join(", ")}.`,
  ]);
}

export async function diff(
  options: GlobalOptions & ExpiryOptions & { from?: string; failOn?: "change" | "widening" },
  file: string | undefined,
): Promise<void> {
  const environment = await loadEnvironment(options);
  const { policy } = await checkOffline(environment, file);
  const changes = diffPolicies(await baseline(environment, options.from), { ...policy, ...expiry(options) });
  report(options, { changes, widens: changes.some(({ widens }) => widens) }, describeChanges(changes));
  if (!options.failOn) return;
  const counted = changesByFile(options, changes);
  if (counted.length < changes.length) remark("--fail-on does not count the exp that --expires-in sets.");
  if (counted.some(({ widens }) => widens || options.failOn === "change")) process.exitCode = EXIT.rejected;
}

async function baseline(environment: Environment, from: string | undefined): Promise<Policy> {
  if (from !== undefined && !/^\d+$/.test(from)) return (await checkOffline(environment, from)).policy;
  return (await readPublished(tenantClient(environment), from === undefined ? undefined : Number(from))).policy;
}

export async function history(options: GlobalOptions): Promise<void> {
  type Version = { version: number; publishedAt: string; publishedBy: string; kid: string };
  const versions = await (await asTenant(options)).list<Version>("/policy/versions", "versions");
  const rows = versions.map(({ version, publishedAt, publishedBy, kid }) => [version, publishedAt, publishedBy, kid]);
  report(options, { versions }, table(["VERSION", "PUBLISHED", "BY", "SIGNED WITH"], rows));
}

export async function schema(): Promise<void> {
  console.log(JSON.stringify(editorSchema(), null, 2));
}
