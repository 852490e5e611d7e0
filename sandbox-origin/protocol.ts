// What the Worker, the proxy and the loader tell each other.
import type { AppFilter } from "../src/policy/app-filter.ts";
import type { CspRules } from "../src/policy/csp.ts";
import type { AppPolicy } from "../src/policy/schema.ts";

/** An entry under `apps`, as far as the public may know it. */
export interface PublicEntry extends CspRules, Pick<AppPolicy, "grants" | "permissions"> {
  tenant: string;
  /** Differs between a deleted tenant and a later one of the same name. */
  salt: string;
  /** Without a label. */
  sandboxOrigin: string;
  hostOrigins: string[];
  pins: string[];
  filter: AppFilter;
}

export interface ProxyConfig {
  entry: PublicEntry;
  /** The gateway signed this URL. */
  relayed: boolean;
  /** Views with the same scope and CSP share an origin. Without one the proxy draws its own. */
  scope?: string;
}

export interface Diagnostic {
  kind: "refusal" | "csp" | "error";
  reason: string;
  message: string;
  fix?: string | undefined;
  /** No app is running, and none will without a change. */
  fatal?: boolean;
  /** With `pin_mismatch`: the pin of the HTML that was refused. */
  pin?: string;
}

export interface Violation {
  directive: string;
  blocked: string;
}

export type ToLoader = { html: Blob } | { message: unknown };

/** The app can script its loader, so the proxy trusts these no more than the app's own messages. */
export type FromLoader = { ready: true } | { message: unknown } | { violation: Violation } | { error: string };

export const SANDBOX_METHOD_PREFIX = "ui/notifications/sandbox-";
