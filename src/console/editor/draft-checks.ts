import { type Deployment, type DeploymentJson, deploymentFrom } from "../../policy/deployment.ts";
import { diffPolicies, type PolicyChange } from "../../policy/diff.ts";
import { checkDraft } from "../../policy/draft.ts";
import { formatPath } from "../../policy/faults.ts";
import { MAX_POLICY_BYTES, type Policy, policySchema } from "../../policy/schema.ts";
import { MAX_TEXT_BYTES, readText } from "../../policy/text/read.ts";
import { isRecord } from "../../policy/text/syntax.ts";
import type { SignedPolicy } from "../signed-policy.ts";
import { type Amendment, amended } from "./amendment.ts";
import { type Completions, completionsAt } from "./completion.ts";
import { syntaxOf } from "./syntax-of.ts";

const MAX_FAULTS = 200;

export interface PlacedFault {
  offset: number;
  place?: string;
  message: string;
}

export type Verdict =
  | { ok: true; changes: PolicyChange[]; bytes: number; maxBytes: number }
  /** `faults` holds the first of `count`. */
  | { ok: false; faults: PlacedFault[]; count: number };

interface Judged {
  verdict: Verdict;
  payload?: object;
}

export interface Basis {
  tenant: string;
  deployment: DeploymentJson;
  /** The newest published policy, which a draft is compared with and will follow. */
  published: SignedPolicy | undefined;
}

/** Everything that reads a draft. It runs in a web worker, so that typing never waits for it. */
export class DraftChecks {
  #basis: { tenant: string; version: number; deployment: Deployment; policy: Policy } | undefined;
  #last: { text: string; judged: Promise<Judged> } | undefined;

  setBasis({ tenant, deployment, published }: Basis): void {
    // Cleared first, so that a policy which does not parse leaves no older one to be compared with.
    this.#basis = undefined;
    this.#last = undefined;
    this.#basis = {
      tenant,
      version: (published?.version ?? 0) + 1,
      deployment: deploymentFrom(deployment),
      policy: policySchema.parse(published?.policy ?? { tenant, version: 1 }),
    };
  }

  async check(text: string): Promise<Verdict> {
    return (await this.review(text)).verdict;
  }

  async amend(text: string, amendment: Amendment): Promise<string> {
    if (!(await this.check(text)).ok) throw new Error("Fix the draft's problems first.");
    const parsed = await readText(text, syntaxOf(text));
    return parsed.rewrite(amended(parsed.value, amendment));
  }

  complete(text: string, offset: number): Completions | undefined {
    return syntaxOf(text) === "JSON" ? completionsAt(text, offset) : undefined;
  }

  /** The verdict, and for a valid draft what is to be signed. */
  async review(text: string): Promise<Judged> {
    // A review follows the check of the same text.
    if (this.#last?.text !== text) this.#last = { text, judged: this.#judge(text) };
    return this.#last.judged;
  }

  async #judge(text: string): Promise<Judged> {
    if (!this.#basis) throw new Error("The published policy could not be read");
    const { tenant, version, deployment, policy } = this.#basis;
    const refuse = (faults: PlacedFault[]): { verdict: Verdict } => ({
      verdict: {
        ok: false,
        faults: faults.toSorted((a, b) => a.offset - b.offset).slice(0, MAX_FAULTS),
        count: faults.length,
      },
    });
    if (text.length > MAX_TEXT_BYTES) return refuse([{ offset: 0, message: "A draft has at most 4 MiB" }]);

    const parsed = await readText(text, syntaxOf(text));
    if (parsed.faults.length > 0) return refuse(parsed.faults);
    if (!isRecord(parsed.value)) return refuse([{ offset: 0, message: "A policy is an object" }]);

    const result = checkDraft(parsed.value, { tenant, version, deployment });
    if (!result.ok) {
      return refuse(
        result.faults.map(({ path, message }) => ({ offset: parsed.offsetOf(path), place: formatPath(path), message })),
      );
    }
    const { payload } = result;
    const bytes = new TextEncoder().encode(JSON.stringify(payload)).length;
    return {
      verdict: { ok: true, changes: diffPolicies(policy, result.policy), bytes, maxBytes: MAX_POLICY_BYTES },
      payload,
    };
  }
}
