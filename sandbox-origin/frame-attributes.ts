import type { AppPolicy } from "../src/policy/schema.ts";

/** Without these the loader could neither run nor write the app. */
export const REQUIRED_FLAGS = ["allow-scripts", "allow-same-origin"];

/** The widest `sandbox` flags of an entry. Forms fire their events, but `form-action` lets none be sent. */
export function sandboxFlags(grants: AppPolicy["grants"]): string[] {
  const granted = grants.filter((grant) => grant === "modals" || grant === "popups");
  return [...REQUIRED_FLAGS, "allow-forms", ...granted.map((grant) => `allow-${grant}`)];
}

export function allowAttribute(permissions: readonly string[]): string {
  return permissions.map((name) => (name === "clipboardWrite" ? "clipboard-write" : name)).join("; ");
}
