import { compilePolicy } from "../../../src/policy/compile.ts";
import { parsePolicy } from "../../../src/policy/parse.ts";

const UPSTREAM_URL = "https://mcp.example.com/";

export function parsed(fields) {
  const result = parsePolicy({ tenant: "acme", version: 1, ...fields });
  if (!result.ok) throw new Error(JSON.stringify(result.faults));
  return result.policy;
}

export const compiled = (fields) => compilePolicy(parsed(fields));

/** The fields of a policy with the one upstream "up". */
export const withUpstream = (upstream, more = {}) => ({
  upstreams: { up: { url: UPSTREAM_URL, ...upstream } },
  ...more,
});
