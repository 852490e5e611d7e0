import { isDeepStrictEqual } from "node:util";
import { checkDraft, type DraftTarget } from "../../policy/draft.ts";
import { suggestion } from "../../policy/faults.ts";
import type { Policy, PolicyInput } from "../../policy/schema.ts";
import { isRecord, type Path } from "../../policy/text/syntax.ts";
import { type Document, type Fault, readDocument } from "../documents/document.ts";
import { Failure } from "../failure.ts";
import { CONFIG_FILE, type Environment } from "./environment.ts";

/** `${name}`, or `$${` for the two characters themselves. */
const VARIABLE = /\$\$\{|\$\{(\w*)\}/g;
/** Past any valid policy's depth, and short of the stack's. A YAML alias can make a value hold itself. */
const MAX_DEPTH = 32;

export interface CheckedPolicy {
  /** With defaults filled in. */
  policy: Policy;
  /** What is signed: the fields that were written, in their normal spelling. */
  payload: PolicyInput;
}

/** A policy file as one environment reads it. `tenant` and `version` may be left out of it. */
export class PolicyFile {
  readonly document: Document;
  /** The file's value with variables filled in, not yet validated. */
  readonly value: Partial<PolicyInput>;
  readonly #tenant: string | undefined;
  readonly #vars: Map<string, string>;
  readonly #faults: Fault[] = [];

  static async read(environment: Environment, file: string = environment.policyFile): Promise<PolicyFile> {
    return new PolicyFile(await readDocument(file), environment);
  }

  constructor(document: Document, { vars, tenant }: Environment) {
    if (!isRecord(document.value)) throw document.failure([{ path: [], message: "A policy is an object" }]);
    this.document = document;
    this.#tenant = tenant;
    this.#vars = new Map(Object.entries(vars));
    this.value = this.#expand(document.value, [], this.#faults) as Partial<PolicyInput>;
  }

  /** Stands in for what only a gateway can say. An expired file can still be read, compared and updated. */
  offlineTarget(): DraftTarget {
    return {
      tenant: this.#tenant ?? this.value.tenant ?? "tenant",
      version: this.value.version ?? 1,
      mayBeExpired: true,
    };
  }

  /** Validates the file, or a value meant to replace it, as the policy `target` describes. */
  check(target: DraftTarget, value: Partial<PolicyInput> = this.value): CheckedPolicy {
    const checked = checkDraft(value, target);
    const expansionFaults = new Set(this.#faults.map(({ path }) => JSON.stringify(path)));
    const faults = [
      ...this.#faults,
      ...(checked.ok ? [] : checked.faults.filter(({ path }) => !expansionFaults.has(JSON.stringify(path)))),
    ];
    if (!checked.ok || faults.length > 0) throw this.document.failure(faults);
    return { policy: checked.policy, payload: normalized(checked.payload, checked.policy) as PolicyInput };
  }

  /** The document's value that reads as `next`. Text with a variable stays wherever it still gives the same. */
  unexpanded(next: Partial<PolicyInput>): unknown {
    return unexpand(this.document.value, this.value, next);
  }

  #expand(value: unknown, path: Path, faults: Fault[]): unknown {
    if (path.length > MAX_DEPTH) throw new Failure("rejected", `${this.document.file} is nested too deeply.`);
    if ([value, path.at(-1)].some((text) => typeof text === "string" && text.includes("\ufffd"))) {
      faults.push({ path, message: "This text is not UTF-8. Save the file as UTF-8" });
    }
    if (typeof value !== "string")
      return mapChildren(value, (child, key) => this.#expand(child, [...path, key], faults));
    return value.replace(VARIABLE, (match, name: string | undefined) => {
      const filled = name === undefined ? "${" : this.#vars.get(name);
      if (filled !== undefined) return filled;
      const hint = suggestion(String(name), [...this.#vars.keys()]);
      faults.push({ path, message: `This environment has no "${name}" among its vars in ${CONFIG_FILE}.${hint}` });
      return match;
    });
  }
}

/** Validates a file by all that needs no gateway. It works outside a project too. */
export async function checkOffline(
  environment: Environment,
  file?: string,
  { mayBeExpired = true } = {},
): Promise<CheckedPolicy> {
  const policyFile = await PolicyFile.read(environment, file);
  return policyFile.check({ ...policyFile.offlineTarget(), mayBeExpired });
}

function mapChildren(value: unknown, change: (child: unknown, key: string | number) => unknown): unknown {
  if (Array.isArray(value)) return value.map(change);
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, change(child, key)]));
}

function childOf(value: unknown, key: string | number): unknown {
  return typeof value === "object" && value && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
}

function normalized(written: unknown, parsed: unknown): unknown {
  return typeof written === "string"
    ? parsed
    : mapChildren(written, (child, key) => normalized(child, childOf(parsed, key)));
}

function unexpand(written: unknown, expanded: unknown, next: unknown): unknown {
  if (isDeepStrictEqual(expanded, next)) return written;
  if (typeof next === "string") return next.replaceAll("${", () => "$${");
  const positions = new Map(Array.isArray(expanded) ? expanded.map((item, index) => [item, index]) : []);
  return mapChildren(next, (child, key) => {
    // An item of a list may have moved.
    const from = positions.get(child) ?? key;
    return unexpand(childOf(written, from), childOf(expanded, from), child);
  });
}
