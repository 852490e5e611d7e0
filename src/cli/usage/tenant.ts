import { type Command, Option } from "commander";
import { lazy } from "./action.ts";
import { commaList, dataOption, duration, integer, jsonObject, time } from "./values.ts";

const keys = () => import("../commands/keys.ts");
const secrets = () => import("../commands/secrets.ts");
const tokens = () => import("../commands/tokens.ts");
const approvals = () => import("../commands/approvals.ts");

/** The commands with which a tenant runs its own account. */
export function addTenantCommands(program: Command): void {
  const token = program.command("token").description("mint and revoke user tokens");
  token
    .command("create", { isDefault: true })
    .description("print a token for a user")
    .argument("<subject>", "the user")
    .addOption(new Option("--actor <actor>", "host may also open views and approve").choices(["model", "host"]))
    .option("--claims <json>", "what rules see as user.claims", jsonObject)
    .option("--upstreams <names>", "narrow the token to these", commaList)
    .option("--ttl <duration>", "its lifetime, such as 15m", duration)
    .action(lazy(tokens, "create"));
  token
    .command("revoke")
    .description("revoke every token that a user has now")
    .argument("<subject>")
    .option("--issuer <url>", "for a user of one of the policy's issuers")
    .action(lazy(tokens, "revoke"));

  const approval = program.command("approvals").description("review the calls that wait for approval");
  approval.command("list", { isDefault: true }).description("list pending approvals").action(lazy(approvals, "list"));
  approval.command("show").description("show one, with its arguments").argument("<id>").action(lazy(approvals, "show"));
  approval.command("approve").description("let the call run, once").argument("<id>").action(lazy(approvals, "approve"));
  approval.command("deny").description("refuse the call").argument("<id>").action(lazy(approvals, "deny"));

  const audit = program
    .command("audit")
    .description("print the audit trail, with the fix for each refusal")
    .option("-f, --follow", "keep printing new events")
    .option("-n, --limit <n>", "how many of the newest events", integer(1, 100_000), 50)
    .addOption(new Option("--all", "print every event that matches").conflicts("limit"))
    .option("--since <time>", "an ISO time, or an age such as 15m", time)
    .addOption(new Option("--until <time>", "likewise").argParser(time).conflicts("follow"))
    .addOption(new Option("--decision <decision>", "only these").choices(["allow", "deny"]))
    .option("--request-id <id>", "only this request")
    .action(lazy(() => import("../commands/audit.ts"), "audit"));
  for (const field of ["subject", "upstream", "tool", "app", "reason", "kind"]) {
    audit.option(`--${field} <name>`, `only this ${field}`);
  }

  const secret = program.command("secret").description("store the credentials of upstreams");
  secret.command("list").description("list their names").action(lazy(secrets, "list"));
  secret
    .command("set")
    .description("store a secret, read from standard input")
    .argument("<name>")
    .action(lazy(secrets, "set"));
  secret.command("delete").description("delete a secret").argument("<name>").action(lazy(secrets, "remove"));

  const key = program.command("key").description("manage API keys");
  const forKeys = (name: string, description: string): Command =>
    key
      .command(name)
      .description(description)
      .option("--operator", "use the operator token, for a tenant that has lost its keys")
      .addOption(dataOption());
  forKeys("list", "list them").action(lazy(keys, "list"));
  forKeys("create", "print a new key, which is never shown again")
    .argument("<name>")
    .requiredOption("--scopes <names>", "any of tokens, policy, secrets, audit, approvals, keys", commaList)
    .action(lazy(keys, "create"));
  forKeys("revoke", "revoke a key and the tokens it minted").argument("<id>").action(lazy(keys, "revoke"));
}
