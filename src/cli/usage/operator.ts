import type { Command } from "commander";
import { lazy } from "./action.ts";
import { dataOption, integer, repeated, yesOption } from "./values.ts";

const tenants = () => import("../commands/tenants.ts");
const POLICY_KEY = ["--policy-key <file>", "a public JWK of the tenant (repeatable)", repeated] as const;

export function addOperatorCommands(tenant: Command): void {
  tenant.addOption(dataOption());
  const forOne = (name: string, description: string): Command =>
    tenant.command(name).description(description).argument("<id>");

  tenant.command("list").description("list tenants").action(lazy(tenants, "list"));
  forOne("create", "create a tenant and print its first API key")
    .requiredOption(...POLICY_KEY)
    .action(lazy(tenants, "create"));
  forOne("suspend", "refuse all of a tenant's traffic").action(lazy(tenants, "suspend"));
  forOne("resume", "lift a suspension").action(lazy(tenants, "resume"));
  forOne("cap", "limit a tenant's relay requests")
    .argument("<per-minute>", "0 for no cap", integer(0))
    .action(lazy(tenants, "cap"));
  forOne("recover", "replace the policy keys of a tenant that has lost them")
    .requiredOption(...POLICY_KEY)
    .action(lazy(tenants, "recover"));
  forOne("delete", "delete a tenant and all its data").addOption(yesOption()).action(lazy(tenants, "remove"));
  tenant
    .command("reseal")
    .description("seal every tenant's data under the current gateway secret, after a rotation")
    .action(lazy(tenants, "reseal"));
}
