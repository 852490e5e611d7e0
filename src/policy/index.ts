// The package's `sallyport/policy`: what a backend needs to write, check and sign policies.
export type { Deployment } from "./deployment.ts";
export { diffPolicies, type PolicyChange } from "./diff.ts";
export { type Fault, formatPath } from "./faults.ts";
export { type KeyStatement, signKeyStatement } from "./key-statement.ts";
export { type ParsedPolicy, parsePolicy } from "./parse.ts";
export { htmlPin, toolPin } from "./pins.ts";
export type { AppPolicy, Policy, PolicyInput, ToolRule, UpstreamPolicy } from "./schema.ts";
export { generatePolicyKey, type PolicyAlgorithm, signPolicy, type Verification, verifyPolicy } from "./signing.ts";
