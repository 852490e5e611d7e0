import type { ExplainedCall, Explanation, MatchedRule } from "../../policy/explain.ts";
import { formatPath } from "../../policy/faults.ts";
import { EXIT, Failure } from "../failure.ts";
import { tenantClient } from "../gateway-client.ts";
import { type Environment, type GlobalOptions, loadEnvironment } from "../project/environment.ts";
import { type Line, report } from "../terminal.ts";

interface ExplainOptions extends GlobalOptions, Pick<ExplainedCall, "subject" | "claims" | "actor" | "app"> {
  /** JSON text, which goes to the gateway as it is so that large integers keep their digits. */
  args: string;
  file?: string | true;
  offline?: boolean;
}

export async function explain(options: ExplainOptions, upstream: string, tool: string): Promise<void> {
  const environment = await loadEnvironment(options);
  const { subject, claims, actor, app } = options;
  const call = { subject, claims, actor, app, upstream, tool };
  const explanation = await (options.offline ? judgeHere : askGateway)(environment, call, options);
  const basis = options.file || options.offline ? "the policy file" : `version ${explanation.policyVersion}`;
  report(options, explanation, describe(explanation, basis));
  if (explanation.decision === "deny") process.exitCode = EXIT.rejected;
}

async function readDraft(environment: Environment, { file }: ExplainOptions) {
  const { checkOffline } = await import("../project/policy-file.ts");
  return checkOffline(environment, file === true ? undefined : file);
}

async function askGateway(
  environment: Environment,
  call: ExplainedCall,
  options: ExplainOptions,
): Promise<Explanation> {
  const policy = options.file && (await readDraft(environment, options)).payload;
  const json = `${JSON.stringify({ ...call, policy }).slice(0, -1)},"arguments":${options.args}}`;
  return tenantClient(environment).send("POST", "/explain", { json });
}

async function judgeHere(environment: Environment, call: ExplainedCall, options: ExplainOptions): Promise<Explanation> {
  const [{ compilePolicy }, explainer, { policy }] = await Promise.all([
    import("../../policy/compile.ts"),
    import("../../policy/explain.ts"),
    readDraft(environment, options),
  ]);
  const args = JSON.parse(options.args, (_key, value) => {
    if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
    throw new Failure("usage", "Only the gateway judges integers past 2^53 exactly. Leave out --offline.");
  });
  // Without the tool's definition no pin could match, which would hide what the other rules say.
  for (const { tools } of Object.values(policy.upstreams)) for (const rule of Object.values(tools)) delete rule.pin;
  return explainer.explain(await compilePolicy(policy), { ...call, arguments: args });
}

function describe({ decision, reason, rules, advice, definition }: Explanation, basis: string): Line[] {
  const verdict: Line =
    decision === "allow"
      ? { color: "green", text: `Allowed by ${basis}.` }
      : { color: "red", text: `Refused by ${basis}: ${reason}` };
  const caveat = "The upstream was not asked, so the tool's existence, visibility and pin are unchecked.";
  return [
    verdict,
    ...rules.map(describeRule),
    ...(advice ? [advice] : []),
    ...(definition === "assumed" ? [caveat] : []),
  ];
}

function describeRule({ path, pattern, deny, when, result, limit, approval, pin }: MatchedRule): string {
  const terms = [
    path.at(-1) !== pattern && JSON.stringify(pattern),
    deny && "deny",
    when && `when ${when}${result === undefined ? "" : ` → ${result}`}`,
    limit && `limit ${limit}`,
    approval && "approval",
    pin && "pinned",
  ].filter(Boolean);
  return `  ${formatPath(path)}: ${terms.join("; ") || "listed"}`;
}
