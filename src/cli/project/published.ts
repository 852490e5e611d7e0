import { type Policy, type PolicyInput, policySchema } from "../../policy/schema.ts";
import { Failure } from "../failure.ts";
import { type GatewayClient, isProblem } from "../gateway-client.ts";
import { requireTenant } from "./environment.ts";
import type { CheckedPolicy } from "./policy-file.ts";

/** A version from the gateway. Before the first, version 0 stands for a policy that allows nothing. */
export interface Published extends CheckedPolicy {
  version: number;
}

export async function readPublished(client: GatewayClient, version?: number): Promise<Published> {
  const path = version === undefined ? "/policy" : `/policy/versions/${version}`;
  try {
    if (version === 0) return nothingYet(client);
    const answer = await client.send<{ version: number; policy: PolicyInput }>("GET", path);
    return { version: answer.version, payload: answer.policy, policy: withDefaults(answer.policy) };
  } catch (error) {
    if (version === undefined && isProblem(error, "not_found")) return nothingYet(client);
    throw error;
  }
}

function nothingYet({ environment }: GatewayClient): Published {
  const payload = { tenant: requireTenant(environment), version: 1 };
  return { version: 0, payload, policy: withDefaults(payload) };
}

function withDefaults(payload: PolicyInput): Policy {
  const { data } = policySchema.safeParse(payload);
  if (data) return data;
  throw new Failure("usage", "The gateway's policy has fields that this command does not know. Update the command.");
}
