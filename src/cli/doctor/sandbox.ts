import { randomBytes } from "node:crypto";
import { LOADER_PATH, labelledOrigin, VIEW_LABEL_PREFIX } from "../../../sandbox-origin/view-origin.ts";
import type { Deployment } from "../../policy/deployment.ts";
import type { Policy } from "../../policy/schema.ts";
import { type HttpAnswer, sendHttp } from "../http.ts";
import type { Environment } from "../project/environment.ts";
import { type Finding, failed, ok, unreachable } from "./finding.ts";

const PASS_HEADERS =
  "Have whatever stands before the gateway pass its response headers on unchanged, and cache nothing.";

/** Every view has a hostname of its own, so a name that nobody has used before must work. */
export async function checkViewHostnames({ resolve }: Environment, { sandboxUrl }: Deployment): Promise<Finding> {
  const check = "sandbox";
  const names = `*.${sandboxUrl.hostname}`;
  const origin = labelledOrigin(sandboxUrl.origin, VIEW_LABEL_PREFIX + randomBytes(20).toString("hex"));
  try {
    const [loader, api] = await Promise.all([
      sendHttp(new URL(LOADER_PATH, origin), { resolve }),
      sendHttp(new URL("/v1/deployment", origin), { resolve }),
    ]);
    if (api.status === 200 && api.text.includes("sandboxUrl")) {
      return failed(check, `${names} serves the gateway's API.`, "Have the proxy pass the Host header on unchanged.");
    }
    if (!/\([a-z_]+\)\n$/.test(loader.text)) {
      const fix = `Route ${names}/* to the gateway, with its Host header unchanged.`;
      return failed(check, `${names} answers ${loader.status}, and not as Sallyport's sandbox does.`, fix);
    }
    const faults = headerFaults(loader, ["'none'"]);
    if (loader.headers["origin-agent-cluster"] !== "?1")
      faults.push("no Origin-Agent-Cluster, so apps would share a process");
    if (faults.length > 0) return failed(check, `A view's hostname answers with ${faults.join(", ")}.`, PASS_HEADERS);
    return ok(check, `${names} reaches the sandbox, which is locked down and serves nothing of the gateway.`);
  } catch (error) {
    return unreachable(check, error, names);
  }
}

export async function checkProxyPage(
  { resolve }: Environment,
  deployment: Deployment,
  policy: Policy,
): Promise<Finding[]> {
  const check = "proxy page";
  const [app] = Object.keys(policy.apps);
  if (app === undefined) return [];
  const url = new URL(`/${app}/sandbox.html`, labelledOrigin(deployment.sandboxUrl.origin, policy.tenant));
  try {
    const page = await sendHttp(url, { resolve });
    if (page.status !== 200) {
      const message = `${url.href} answers ${page.status}: ${page.text.slice(0, 200).trim()}`;
      return [failed(check, message, `Route *.${deployment.sandboxUrl.hostname}/* to the gateway.`)];
    }
    const faults = headerFaults(page, policy.hostOrigins.length > 0 ? policy.hostOrigins : ["'none'"]);
    if (page.headers["x-frame-options"]) faults.push("X-Frame-Options, which was added on the way");
    if (faults.length > 0) return [failed(check, `${url.href} has ${faults.join(", ")}.`, PASS_HEADERS)];
    return [ok(check, `${url.href} may be framed by the policy's hostOrigins only.`)];
  } catch (error) {
    return [unreachable(check, error, `*.${deployment.sandboxUrl.hostname}`)];
  }
}

function headerFaults({ headers }: HttpAnswer, ancestors: string[]): string[] {
  const csp = String(headers["content-security-policy"] ?? "");
  const directives = csp.split(/\s*;\s*/);
  const expected: [boolean, string][] = [
    [csp !== "", "no Content-Security-Policy"],
    [!csp.includes(","), "a second Content-Security-Policy"],
    [!csp || directives.includes(`frame-ancestors ${ancestors.join(" ")}`), "the wrong frame-ancestors"],
    [!csp || directives.some((directive) => /^sandbox\b/.test(directive)), "no sandbox directive in its CSP"],
    [headers["connection-allowlist"] !== undefined, "no Connection-Allowlist"],
    [/^nosniff/.test(String(headers["x-content-type-options"])), "no X-Content-Type-Options"],
    [/no-store/.test(String(headers["cache-control"])), "a Cache-Control that allows caching"],
    [headers["set-cookie"] === undefined, "a cookie, which apps would share"],
  ];
  return expected.filter(([holds]) => !holds).map(([, fault]) => fault);
}
