import type { Deployment } from "../../policy/deployment.ts";
import { formatPath } from "../../policy/faults.ts";
import { parsePolicy } from "../../policy/parse.ts";
import { EXIT, Failure } from "../failure.ts";
import { readDeployment, tenantClient } from "../gateway-client.ts";
import { isLocal } from "../http.ts";
import { findApiKey } from "../project/credentials.ts";
import { type Environment, type GlobalOptions, loadEnvironment } from "../project/environment.ts";
import { type Published, readPublished } from "../project/published.ts";
import { type Line, report } from "../terminal.ts";
import { type Finding, failed, ok, unreachable, warning } from "./finding.ts";
import { checkProxyPage, checkViewHostnames } from "./sandbox.ts";
import { checkUpstreams } from "./upstreams.ts";

const SOON_SECONDS = 7 * 86_400;
const COLORS = { ok: "green", warning: "yellow", failed: "red" } as const;

export async function doctor(options: GlobalOptions, url: string | undefined): Promise<void> {
  const findings = await examine(await loadEnvironment({ ...options, gateway: url ?? options.gateway }));
  const healthy = findings.every(({ status }) => status !== "failed");
  const lines = findings.flatMap(({ check, status, message, fix }): Line[] => [
    { color: COLORS[status], text: `${status.padEnd(7)}  ${check}: ${message}` },
    ...(fix ? [`         → ${fix}`] : []),
  ]);
  report(options, { healthy, findings }, lines);
  if (!healthy) process.exitCode = EXIT.rejected;
}

async function examine(environment: Environment): Promise<Finding[]> {
  const deployment = await readDeployment(environment).catch((error) => gatewayFault(environment, error));
  if ("check" in deployment) return [deployment];
  const [sandbox, tenant] = await Promise.all([
    checkViewHostnames(environment, deployment),
    checkTenant(environment, deployment),
  ]);
  return [...checkSettings(environment, deployment), sandbox, ...tenant];
}

function gatewayFault({ gateway }: Environment, error: unknown): Finding {
  if (!(error instanceof Failure) || !error.details.status) return unreachable("gateway", error, gateway.hostname);
  const fixes: Record<string, string> = {
    misconfigured: "Correct those settings, then restart or deploy again.",
    unknown_host: "Have the proxy pass the Host header on, and set GATEWAY_URL (serve --gateway-url) to this origin.",
  };
  return failed("gateway", error.message, fixes[String(error.details.code)] ?? `Route ${gateway.host} to the gateway.`);
}

function checkSettings({ gateway }: Environment, { gatewayUrl, allowPrivateUpstreams }: Deployment): Finding[] {
  const findings = [ok("gateway", `${gateway.origin} answers.`)];
  const named = ({ origin }: URL): string => origin.replace(/\/\/127\.0\.0\.1(?=:|$)/, "//localhost");
  if (named(gatewayUrl) !== named(gateway)) {
    const message = `It gives out links to ${gatewayUrl.origin}, which is not where it was reached.`;
    findings.push(failed("gateway", message, "Set GATEWAY_URL (serve --gateway-url) to its public origin."));
  }
  if (allowPrivateUpstreams && !isLocal(gatewayUrl)) {
    const fix = "Unless you trust every tenant, drop --allow-private-upstreams.";
    findings.push(warning("gateway", "Tenants can make it fetch from its private network.", fix));
  }
  return findings;
}

async function checkTenant(environment: Environment, deployment: Deployment): Promise<Finding[]> {
  if (!environment.tenant || !findApiKey(environment)) {
    const fix = "Run this where sallyport init ran, or set SALLYPORT_TENANT and SALLYPORT_API_KEY.";
    return [warning("tenant", "There is no API key for this gateway, so no policy or upstream was checked.", fix)];
  }
  try {
    const client = tenantClient(environment);
    const live = await readPublished(client);
    if (live.version === 0) return [failed("policy", "None has been published.", "Run: sallyport policy push")];
    const findings = checkPolicy(live, deployment);
    if (findings.some(({ status }) => status === "failed")) return findings;
    const reached = await Promise.all([
      checkProxyPage(environment, deployment, live.policy),
      checkUpstreams(client, live.policy),
    ]);
    return [...findings, ...reached.flat()];
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return [failed("tenant", error.message, "Use this tenant's API key, with the scopes policy and tokens.")];
  }
}

function checkPolicy({ version, policy, payload }: Published, deployment: Deployment): Finding[] {
  const check = "policy";
  const push = "Correct the policy file, then run: sallyport policy push";
  const parsed = parsePolicy(payload, deployment);
  if (!parsed.ok)
    return parsed.faults.map(({ path, message }) => failed(check, `${formatPath(path)}: ${message}`, push));

  const secondsLeft = (policy.exp ?? Number.POSITIVE_INFINITY) - Date.now() / 1000;
  if (secondsLeft <= 0) return [failed(check, `Version ${version} has expired, so everything is refused.`, push)];
  const findings = [ok(check, `Version ${version} is in force for ${policy.tenant}.`)];
  if (secondsLeft < SOON_SECONDS) {
    findings.push(warning(check, `It expires in ${Math.ceil(secondsLeft / 3600)} h.`, "Push it with a later exp."));
  }
  if (policy.hostOrigins.length === 0 && Object.keys(policy.apps).length > 0) {
    findings.push(warning(check, "No page may embed its apps.", "Add your host's origin to hostOrigins."));
  }
  return findings;
}
