// Words for what a CSP or a policy has stopped, each with the line of policy that would allow it.
import { quote } from "../../src/policy/app-filter.ts";
import { type CspGrant, type CspList, MAX_CSP_SOURCES, parseCspSource } from "../../src/policy/csp.ts";
import type { Diagnostic, PublicEntry, Violation } from "../protocol.ts";

const LIST_FOR: Record<string, CspList | undefined> = {
  connect: "connectDomains",
  frame: "frameDomains",
  base: "baseUriDomains",
  script: "resourceDomains",
  style: "resourceDomains",
  img: "resourceDomains",
  font: "resourceDomains",
  media: "resourceDomains",
};

/** Every app on the official SDK tries eval once, and few of them need it. */
const ONLY_A_PROBE = "Ignore this if the app works: zod and others only test for eval. Otherwise:";

function add({ filter }: PublicEntry, value: string, field: string): string {
  return `Add ${quote(value)} to apps.${filter.app}.${field}.`;
}

export function violationDiagnostic(entry: PublicEntry, violation: Violation): Diagnostic {
  const directive = /^[a-z-]{1,30}$/.exec(violation.directive)?.[0] ?? "default-src";
  // The origin says enough, and a page of images from one server is then one diagnostic.
  const blocked = String(violation.blocked).split("/", 3).join("/");
  const message = `The CSP directive ${directive} blocked ${quote(blocked)}.`;
  return { kind: "csp", reason: "csp_violation", message, fix: fixFor(entry, directive.split("-")[0] ?? "", blocked) };
}

function fixFor(entry: PublicEntry, purpose: string, blocked: string): string {
  if (blocked === "eval") return `${ONLY_A_PROBE} ${add(entry, "eval", "grants")}`;
  if (blocked === "wasm-eval") return add(entry, "wasm", "grants");
  const list = Object.hasOwn(LIST_FOR, purpose) ? LIST_FOR[purpose] : undefined;
  const isLocal = /^(blob|data)(:|$)/.test(blocked);
  if (isLocal && (purpose === "worker" || list === "resourceDomains" || list === "connectDomains")) {
    return add(entry, "blob", "grants");
  }
  if (!list || !blocked.includes("://") || blocked.endsWith(entry.sandboxOrigin.replace(/^.*\/\//, "."))) {
    return "No policy allows this.";
  }
  const declare = entry.cspFromPolicy ? "" : " The app must declare it too, unless the entry sets cspFromPolicy.";
  return add(entry, blocked, `csp.${list}`) + declare;
}

export function declarationDiagnostics(entry: PublicEntry, { refused, tooLong }: CspGrant): Diagnostic[] {
  const refusal = (message: string, fix?: string): Diagnostic => ({
    kind: "csp",
    reason: "csp_not_allowed",
    message,
    fix,
  });
  return [
    ...refused.map(({ list, source }) =>
      refusal(
        `The app declares ${quote(source)} in ${list}, which is not granted in full.`,
        parseCspSource(source) ? add(entry, source, `csp.${list}`) : "It is not a domain, so no policy allows it.",
      ),
    ),
    ...tooLong.map((list) => refusal(`Only the first ${MAX_CSP_SOURCES} of the app's ${list} count.`)),
  ];
}

export function permissionDiagnostic(entry: PublicEntry, name: string): Diagnostic {
  const message = `The app declares the permission ${quote(name)}, which is not granted.`;
  return { kind: "refusal", reason: "permission_not_allowed", message, fix: add(entry, name, "permissions") };
}

export function pinDiagnostic(entry: PublicEntry, pin: string): Diagnostic {
  const fix = `Review the new HTML. ${add(entry, pin, "pins")}`;
  return { ...fatal("pin_mismatch", "The app's HTML matches none of its pins.", fix), pin };
}

export function fatal(reason: string, message: string, fix?: string): Diagnostic {
  return { kind: "refusal", reason, message, fix, fatal: true };
}
