import type { PolicyChange } from "../../policy/diff.ts";

export interface ExpiryOptions {
  /** In seconds. It stands in for the file's `exp`. */
  expiresIn?: number;
}

export function expiry({ expiresIn }: ExpiryOptions): { exp?: number } {
  return expiresIn ? { exp: Math.floor(Date.now() / 1000) + expiresIn } : {};
}

/** The changes that the file makes. The one that `--expires-in` makes is asked for anew each time. */
export function changesByFile({ expiresIn }: ExpiryOptions, changes: PolicyChange[]): PolicyChange[] {
  return expiresIn ? changes.filter(({ path }) => path[0] !== "exp") : changes;
}
