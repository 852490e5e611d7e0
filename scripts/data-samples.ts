// Judges the JSON and CEL samples of the docs with the code that would read them.
import { configSchema } from "../src/cli/project/config.ts";
import { conditionChecker } from "../src/policy/cel/condition.ts";
import { checkDraft } from "../src/policy/draft.ts";
import { type Fault, formatPath, parseShape } from "../src/policy/faults.ts";
import type { policySchema } from "../src/policy/schema.ts";
import { readText } from "../src/policy/text/read.ts";
import { isRecord } from "../src/policy/text/syntax.ts";

export interface Sample {
  page: string;
  /** Of the code's first line. */
  line: number;
  language: string;
  code: string;
}

interface PlacedFault {
  offset: number;
  message: string;
}

export const DATA_LANGUAGES = ["json", "jsonc", "cel"];

/** On these pages a sample is a policy unless it is known to be something else, so a misspelled field cannot excuse it. */
const POLICY_PAGES = /\b(policy|identity|sandbox|getting-started)\.md$/;
/** Elsewhere, one of these fields makes it a policy. The API's bodies have the others too. */
const POLICY_FIELDS = ["hostOrigins", "issuers", "upstreams", "apps"] satisfies (keyof typeof policySchema.shape)[];
const ELIDED_PIN = "sha256-…";

/** Each fault as `page:line: message`. */
export async function dataFaults(sample: Sample): Promise<string[]> {
  const { page, line, language, code } = sample;
  const faults = language === "cel" ? conditionFaults(code) : await jsonFaults(sample);
  return faults.map(
    ({ offset, message }) => `${page}:${line + code.slice(0, offset).split("\n").length - 1}: ${message}`,
  );
}

/** Each line is a condition. */
function conditionFaults(code: string): PlacedFault[] {
  const check = conditionChecker();
  return [...code.matchAll(/^.*\S.*$/gm)].flatMap(({ 0: source, index }) => {
    const message = check(source);
    return message ? [{ offset: index, message }] : [];
  });
}

async function jsonFaults({ page, language, code }: Sample): Promise<PlacedFault[]> {
  // A fragment is some fields without their braces.
  const opening = /^(\s*\/\/.*\n)*\s*"[^"]*"\s*:/.test(code) ? "{" : "";
  const text = opening ? `{${code}}` : code;
  const parsed = await readText(text, "JSON");
  if (parsed.faults.length > 0)
    return parsed.faults.map(({ offset, message }) => ({ offset: offset - opening.length, message }));
  try {
    if (language === "json") JSON.parse(text);
  } catch {
    return [{ offset: 0, message: "JSON has no comments or trailing commas: mark the sample as jsonc" }];
  }
  const value: unknown = JSON.parse(JSON.stringify(parsed.value).replaceAll(ELIDED_PIN, `sha256-${"A".repeat(43)}=`));
  return (isRecord(value) ? shapeFaults(page, value) : []).map(({ path, message }) => ({
    offset: Math.max(0, parsed.offsetOf(path) - opening.length),
    message: `${formatPath(path)}: ${message}`,
  }));
}

function shapeFaults(page: string, value: Record<string, unknown>): Fault[] {
  if (POLICY_FIELDS.some((field) => field in value)) return policyFaults(value);
  if ("environments" in value || page.endsWith("cli.md")) return parseShape(configSchema, value).faults;
  const isMessageOrCall = "jsonrpc" in value || "tool" in value;
  if (!POLICY_PAGES.test(page) || isMessageOrCall) return [];
  if (!("type" in value)) return policyFaults(value);
  const around = { upstreams: { sample: { url: "https://example.com/mcp", auth: value } } };
  return policyFaults(around).map(({ path, message }) => ({ path: path.slice(3), message }));
}

function policyFaults(draft: Record<string, unknown>): Fault[] {
  const checked = checkDraft(draft, { tenant: String(draft.tenant ?? "acme"), version: 1, mayBeExpired: true });
  return checked.ok ? [] : checked.faults;
}
