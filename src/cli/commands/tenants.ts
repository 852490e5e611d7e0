import { EXIT, Failure } from "../failure.ts";
import { asOperator, type OperatorOptions, segment } from "../gateway-client.ts";
import { confirm, count, isInteractive, remark, report, table } from "../terminal.ts";

type KeyOptions = OperatorOptions & { policyKey: string[] };

interface Tenant {
  id: string;
  createdAt: string;
  suspended?: boolean;
  requestCap?: number;
  policyVersion?: number;
}

export async function list(options: OperatorOptions): Promise<void> {
  const tenants = await (await asOperator(options)).list<Tenant>("/tenants", "tenants");
  const state = ({ suspended }: Tenant): string =>
    suspended === undefined ? "no answer" : suspended ? "suspended" : "active";
  const rows = tenants.map((tenant) => [
    tenant.id,
    state(tenant),
    tenant.policyVersion,
    tenant.requestCap,
    tenant.createdAt,
  ]);
  report(options, { tenants }, table(["ID", "STATE", "POLICY", "CAP", "CREATED"], rows));
}

export async function create(options: KeyOptions, id: string): Promise<void> {
  const body = { id, policyKeys: await readKeys(options) };
  const created = await (await asOperator(options)).send<{ apiKey: string }>("POST", "/tenants", { body });
  if (!options.json) remark(`Created the tenant ${id}. Its API key is shown only this once.`);
  report(options, created, [created.apiKey]);
}

export async function recover(options: KeyOptions, id: string): Promise<void> {
  const call = { body: { policyKeys: await readKeys(options) } };
  const keySet = await (await asOperator(options)).send("POST", `/tenants${segment(id)}/policy-keys/recovery`, call);
  report(options, keySet, [`Replaced the policy keys of ${id}.`]);
}

export const suspend = (options: OperatorOptions, id: string): Promise<void> =>
  configure(options, id, { suspended: true }, `Suspended ${id}.`);

export const resume = (options: OperatorOptions, id: string): Promise<void> =>
  configure(options, id, { suspended: false }, `Resumed ${id}.`);

export const cap = (options: OperatorOptions, id: string, perMinute: number): Promise<void> =>
  configure(options, id, { requestCap: perMinute || null }, `Set the cap of ${id} to ${perMinute || "none"}.`);

export async function remove(options: OperatorOptions & { yes?: boolean }, id: string): Promise<void> {
  const client = await asOperator(options);
  const question = `Delete ${id} at ${client.environment.gateway.origin}, with its policies, secrets and audit trail?`;
  if (!options.yes && !(isInteractive() && (await confirm(question)))) {
    throw new Failure("usage", "Nothing was deleted. Deleting cannot be undone, so confirm it with --yes.");
  }
  await client.send("DELETE", `/tenants${segment(id)}`);
  report(options, { id, deleted: true }, [`Deleted the tenant ${id}.`]);
}

export async function reseal(options: OperatorOptions): Promise<void> {
  const client = await asOperator(options);
  const total = { resealed: 0, unreadable: [] as string[] };
  let cursor: string | undefined;
  do {
    const page = await client.send<typeof total & { cursor?: string }>("POST", "/reseal", { query: { cursor } });
    total.resealed += page.resealed;
    total.unreadable.push(...page.unreadable);
    cursor = page.cursor;
  } while (cursor);
  const failures = total.unreadable.map((id) => `No configured secret opens the data of ${id}.`);
  report(options, total, [`Resealed ${count(total.resealed, "tenant")}.`, ...failures]);
  if (failures.length > 0) process.exitCode = EXIT.rejected;
}

async function configure(options: OperatorOptions, id: string, body: object, done: string): Promise<void> {
  report(options, await (await asOperator(options)).send("PATCH", `/tenants${segment(id)}`, { body }), [done]);
}

async function readKeys({ policyKey }: KeyOptions): Promise<object[]> {
  const { readPublicKey } = await import("../project/public-key.ts");
  return Promise.all(policyKey.map(readPublicKey));
}
