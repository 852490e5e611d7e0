import { renameSync } from "node:fs";
import type { JWK } from "jose";
import { signKeyStatement } from "../../policy/key-statement.ts";
import { generatePolicyKey, keyAlgorithm, keyId } from "../../policy/signing.ts";
import { Failure } from "../failure.ts";
import { asTenant, type GatewayClient } from "../gateway-client.ts";
import { readPrivateFile, writePrivateFile } from "../private-files.ts";
import { parsePrivateKey, policyKey, policyKeyPath, publicKeyOf } from "../project/credentials.ts";
import { type GlobalOptions, requireTenant } from "../project/environment.ts";
import { readPublicKey } from "../project/public-key.ts";
import { report, table } from "../terminal.ts";

interface KeySet {
  policyKeys: JWK[];
  keySetId: string;
}

export async function list(options: GlobalOptions): Promise<void> {
  show(options, await (await asTenant(options)).send<KeySet>("GET", "/policy-keys"));
}

export async function add(options: GlobalOptions, file: string): Promise<void> {
  const key = await readPublicKey(file);
  show(options, await changeKeys(await asTenant(options), (keys) => [...keys, key]));
}

export async function remove(options: GlobalOptions, kid: string): Promise<void> {
  const without = (keys: JWK[]): JWK[] => {
    if (!keys.some((key) => key.kid === kid)) throw new Failure("rejected", `There is no policy key "${kid}".`);
    return keys.filter((key) => key.kid !== kid);
  };
  show(options, await changeKeys(await asTenant(options), without));
}

/** The new key is on disk before the gateway hears of it, so a rotation that is cut short can be run again. */
export async function rotate(options: GlobalOptions): Promise<void> {
  if (process.env.SALLYPORT_POLICY_KEY) {
    throw new Failure("usage", "A key in SALLYPORT_POLICY_KEY cannot be replaced. Use policy keys add, then remove.");
  }
  const client = await asTenant(options);
  const path = policyKeyPath(client.environment);
  const old = policyKey(client.environment);
  const staged = path.replace(/\.key$/, ".next.key");
  const text = readPrivateFile(staged) ?? JSON.stringify((await generatePolicyKey(keyAlgorithm(old))).privateJwk);
  writePrivateFile(staged, text);
  const fresh = publicKeyOf(parsePrivateKey(text, staged));

  const oldId = await keyId(old);
  let keySet = await client.send<KeySet>("GET", "/policy-keys");
  if (!keySet.policyKeys.some(({ kid }) => kid === fresh.kid)) {
    keySet = await changeKeys(client, (keys) => [...keys.filter(({ kid }) => kid !== oldId), fresh]);
  }
  renameSync(staged, path);
  show(options, keySet);
}

async function changeKeys(client: GatewayClient, change: (keys: JWK[]) => JWK[]): Promise<KeySet> {
  const { policyKeys, keySetId } = await client.send<KeySet>("GET", "/policy-keys");
  const statement = { tenant: requireTenant(client.environment), replaces: keySetId, policyKeys: change(policyKeys) };
  return client.send("PUT", "/policy-keys", { body: await signKeyStatement(statement, policyKey(client.environment)) });
}

function show(options: GlobalOptions, keySet: KeySet): void {
  const rows = keySet.policyKeys.map((key) => [key.kid, keyAlgorithm(key)]);
  report(options, keySet, table(["KID", "ALGORITHM"], rows));
}
