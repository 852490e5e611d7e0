import { type Command, Option } from "commander";
import { lazy } from "./action.ts";
import { duration, integer, jsonObject, jsonObjectText, yesOption } from "./values.ts";

const FILE = ["[file]", "the policy file (default: the environment's)"] as const;

const review = () => import("../commands/policy-review.ts");
const publish = () => import("../commands/policy-publish.ts");
const keys = () => import("../commands/policy-keys.ts");
const expiryOption = (): Option =>
  new Option("--expires-in <duration>", "set the policy's exp, such as 30d").argParser(duration);

export function addPolicyCommands(policy: Command): void {
  policy
    .command("draft")
    .description("add a live server's tools and apps to the policy file, for review")
    .argument("<url>", "the server's MCP endpoint; a token for it goes in SALLYPORT_UPSTREAM_TOKEN")
    .argument(...FILE)
    .option("--name <name>", "the upstream's name (default: from the server)")
    .addOption(new Option("--transport <kind>", "sse is the older HTTP+SSE").choices(["http", "sse"]))
    .option("--secret <name>", "have the gateway send this stored secret as a bearer token")
    .option("--no-pins", "do not pin definitions and HTML")
    .option("--repin", "accept the definitions and HTML that no longer match their pins")
    .option("--dry-run", "print the new file instead of saving it")
    .action(lazy(() => import("../commands/policy-draft.ts"), "draft"));

  policy
    .command("check")
    .description("validate the policy file, offline")
    .argument(...FILE)
    .action(lazy(review, "check"));

  policy
    .command("diff")
    .description("compare the policy file with the policy in force, and mark what widens access")
    .argument(...FILE)
    .option("--from <version or file>", "compare with this instead")
    .addOption(new Option("--fail-on <kind>", "exit with 1 if there is one").choices(["change", "widening"]))
    .addOption(expiryOption())
    .action(lazy(review, "diff"));

  policy
    .command("explain")
    .description("say whether a tool call would be allowed, and what would change that")
    .argument("<upstream>")
    .argument("<tool>")
    .option("--args <json>", "the call's arguments", jsonObjectText, "{}")
    .option("--subject <name>", "the user", "sallyport-explain")
    .option("--claims <json>", "the user's claims", jsonObject)
    .addOption(new Option("--actor <actor>", "who calls").choices(["model", "host"]).conflicts("app"))
    .option("--app <name>", "the call comes from a view of this app")
    .option("--file [file]", "judge by the policy file instead of the policy in force")
    .option("--offline", "judge by the file without a gateway, assuming that the tool exists as pinned")
    .action(lazy(() => import("../commands/policy-explain.ts"), "explain"));

  policy
    .command("sign")
    .description("print the policy file as a signed JWS")
    .argument(...FILE)
    .option("--as-version <n>", "default: the file's, or else the gateway's next", integer(1))
    .addOption(expiryOption())
    .action(lazy(publish, "sign"));

  policy
    .command("push")
    .description("show the changes, then sign and publish the policy file as the next version")
    .argument(...FILE)
    .addOption(yesOption())
    .option("--no-widening", "refuse a change that widens access")
    .option("--base <version>", "refuse to undo what was published after this version", integer(0))
    .option("--force", "publish even if that undoes someone else's change")
    .addOption(expiryOption())
    .action(lazy(publish, "push"));

  policy
    .command("pull")
    .description("make the policy file match the policy in force, keeping its comments")
    .argument(...FILE)
    .option("--force", "give up edits that were never pushed")
    .option("--no-exp", "leave the file's exp as it is, for a policy that is pushed with --expires-in")
    .action(lazy(() => import("../commands/policy-pull.ts"), "pull"));

  policy
    .command("rollback")
    .description("publish an earlier policy again, as the next version")
    .argument("[version]", "default: the one before the policy in force", integer(1))
    .addOption(yesOption())
    .addOption(expiryOption())
    .action(lazy(publish, "rollback"));

  policy.command("history").description("list the published versions").action(lazy(review, "history"));
  policy.command("schema").description("print the JSON Schema of a policy file").action(lazy(review, "schema"));

  const key = policy.command("keys").description("manage the keys that may sign the policy");
  key.command("list").description("list them").action(lazy(keys, "list"));
  key
    .command("add")
    .description("let another key sign, such as a colleague's or CI's")
    .argument("<file>", "its public JWK")
    .action(lazy(keys, "add"));
  key.command("remove").description("stop a key from signing").argument("<kid>").action(lazy(keys, "remove"));
  key.command("rotate").description("replace this checkout's key with a new one").action(lazy(keys, "rotate"));
}
