import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { JWK } from "jose";
import { editorSchema } from "../../policy/editor-schema.ts";
import { normalizeOrigin } from "../../policy/origins.ts";
import { tenantIdSchema } from "../../policy/schema.ts";
import { generatePolicyKey, type PolicyAlgorithm } from "../../policy/signing.ts";
import { hostOriginFault } from "../../policy/source-faults.ts";
import { Failure } from "../failure.ts";
import { GatewayClient, isProblem, type OperatorOptions, tenantClient } from "../gateway-client.ts";
import { writePrivateFile } from "../private-files.ts";
import { saveEnvironment } from "../project/config.ts";
import {
  apiKeyPath,
  findApiKey,
  operatorToken,
  policyKey,
  policyKeyPath,
  publicKeyOf,
} from "../project/credentials.ts";
import { CONFIG_FILE, type Environment, loadEnvironment } from "../project/environment.ts";
import { defaultHostOrigins, SCHEMA_FILE, starterPolicy } from "../project/starter.ts";
import { report } from "../terminal.ts";

interface InitOptions extends OperatorOptions {
  hostOrigin?: string[];
  policy?: string;
  alg: PolicyAlgorithm;
  create: boolean;
}

/** Safe to run again: it keeps a key, a tenant and a policy file that are already there. */
export async function init(options: InitOptions, id: string | undefined): Promise<void> {
  const environment = await loadEnvironment({ ...options, tenant: id ?? options.tenant }, { mayBeNew: true });
  const { name, gateway, tenant } = environment;
  if (!tenant) throw new Failure("usage", "Name the tenant: sallyport init acme");
  const idFault = tenantIdSchema.safeParse(tenant).error?.issues[0]?.message;
  if (idFault) throw new Failure("usage", `"${tenant}" cannot be a tenant's id. ${idFault}.`);
  const hostOrigins = starterOrigins(options.hostOrigin, gateway);

  // The key is saved first: a tenant whose key was lost would need the operator's help.
  const publicJwk = await ensurePolicyKey(environment, options.alg);
  const created = options.create && (await ensureTenant(environment, publicJwk, options.data));

  const policyFile = options.policy ?? environment.policyFile;
  const isNewPolicy = !existsSync(policyFile);
  mkdirSync(dirname(policyFile), { recursive: true });
  if (isNewPolicy) writeFileSync(policyFile, starterPolicy(policyFile, hostOrigins));
  writeFileSync(join(dirname(policyFile), SCHEMA_FILE), `${JSON.stringify(editorSchema(), null, 2)}\n`);
  await saveEnvironment(name, { gateway: gateway.origin, tenant, policy: policyFile });

  const files = { policyFile, policyKeyFile: policyKeyPath(environment), apiKeyFile: apiKeyPath(environment) };
  const handOver = [
    "Give this public key to the gateway's operator, for `sallyport tenant create`:",
    JSON.stringify(publicJwk),
    `Then put the API key that you get back in ${files.apiKeyFile}.`,
  ];
  report(options, { environment: name, gateway: gateway.origin, tenant, created, publicJwk, ...files }, [
    `${created ? "Created" : "Set up"} the tenant ${tenant} at ${gateway.origin}.`,
    `  ${CONFIG_FILE}: the environment "${name}". Commit it.`,
    `  ${policyFile}: ${isNewPolicy ? "a policy that allows nothing yet. Commit it." : "kept as it was."}`,
    `  ${dirname(files.policyKeyFile)}/: your private keys. Git ignores them, so back them up.`,
    ...(options.create ? ["Next: sallyport policy draft <URL of an MCP server>"] : handOver),
  ]);
}

/** The gateway's own origin is for the console's playground. */
function starterOrigins(given: string[] | undefined, gateway: URL): string[] {
  if (!given) return defaultHostOrigins(gateway);
  for (const origin of given) {
    const fault = hostOriginFault(origin);
    if (fault) throw new Failure("usage", `--host-origin ${origin}: ${fault}.`);
  }
  return [...new Set([...given.map(normalizeOrigin), gateway.origin])];
}

async function ensurePolicyKey(environment: Environment, alg: PolicyAlgorithm): Promise<JWK> {
  const path = policyKeyPath(environment);
  if (!process.env.SALLYPORT_POLICY_KEY && !existsSync(path)) {
    writePrivateFile(path, JSON.stringify((await generatePolicyKey(alg)).privateJwk));
  }
  return publicKeyOf(policyKey(environment));
}

/** Resolves with whether the tenant had to be created. */
async function ensureTenant(environment: Environment, publicJwk: JWK, dataDir: string | undefined): Promise<boolean> {
  if (await hasWorkingKey(environment)) return false;
  const operator = new GatewayClient(environment, "/v1", operatorToken(environment, dataDir));
  const body = { id: environment.tenant, policyKeys: [publicJwk] };
  const { apiKey } = await operator.send<{ apiKey: string }>("POST", "/tenants", { body });
  writePrivateFile(apiKeyPath(environment), apiKey);
  return true;
}

async function hasWorkingKey(environment: Environment): Promise<boolean> {
  const key = findApiKey(environment);
  try {
    if (key) await tenantClient(environment, key).send("GET", "/policy-keys");
    return key !== undefined;
  } catch (error) {
    if (isProblem(error, "unauthorized")) return false;
    throw error;
  }
}
