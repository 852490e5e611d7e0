import * as z from "zod";
import { issuersSchema, upstreamAuthSchema } from "./credentials-schema.ts";
import { MAX_CSP_SOURCES } from "./csp.ts";
import { normalizeOrigin } from "./origins.ts";
import { RATE_SYNTAX } from "./rate.ts";
import { DEFAULT_RETENTION_DAYS } from "./retention.ts";
import { MAX_TENANT_ID_LENGTH, TENANT_ID } from "./tenant-id.ts";

export const MAX_POLICY_BYTES = 512 * 1024;
export const PERMISSIONS = ["camera", "microphone", "geolocation", "clipboardWrite"] as const;

export const tenantIdSchema = z
  .string()
  .max(MAX_TENANT_ID_LENGTH)
  .regex(TENANT_ID, "Use lower-case letters and digits, with single hyphens between them");

// These names become URL path segments.
const entryName = z
  .string()
  .regex(
    /^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/,
    'Use up to 64 letters, digits, ".", "_" and "-", starting with a letter or digit',
  );

const pattern = z
  .string()
  .min(1)
  .max(1024)
  .regex(/^[^*]*\*?$/, 'A pattern is an exact name, or a prefix with one "*" at its end');

const patterns = (description: string) => z.array(pattern).default([]).describe(description);
const flag = (description: string) => z.boolean().default(false).describe(description);
const origins = (description: string, most: number = MAX_CSP_SOURCES) =>
  z.array(z.string().max(300).overwrite(normalizeOrigin)).max(most).default([]).describe(description);

const pin = z.string().regex(/^sha256-[A-Za-z0-9+/]{43}=$/, 'A pin is "sha256-" followed by 44 characters of base64');

const toolRule = z.strictObject({
  deny: flag("Hide and refuse the matching tools, whatever other rules say."),
  when: z
    .string()
    .min(1)
    .max(2000)
    .optional()
    .describe("A CEL expression over args, user, actor, app and tool. It must be true."),
  limit: z
    .string()
    .regex(RATE_SYNTAX, 'Write a count from 1 to 999999 and second, minute, hour or day, such as "10/minute"')
    .optional()
    .describe('Calls per user under this rule, such as "10/minute".'),
  approval: flag("Each call needs the user's approval."),
  pin: pin.optional().describe("The hash of the tool's definition. A tool that differs is hidden and refused."),
});

const upstream = z.strictObject({
  url: z.string().max(2048).describe("The MCP endpoint."),
  transport: z
    .enum(["http", "sse"])
    .default("http")
    .describe('"http" is Streamable HTTP; "sse" is the older HTTP+SSE.'),
  auth: upstreamAuthSchema.optional().describe("How the gateway authenticates to this upstream."),
  timeoutSeconds: z
    .int()
    .min(1)
    .max(3600)
    .default(60)
    .describe("How long a call may go without an answer or progress."),
  idleSeconds: z.int().min(1).max(3600).default(300).describe("How long an unused HTTP+SSE connection stays open."),
  tools: z
    .record(pattern, toolRule)
    .default({})
    .describe("Rules by tool name or prefix. Every rule that matches applies."),
  resources: patterns("Resource URIs that may be listed and read, UI resources included."),
  prompts: patterns("Prompts that may be listed and fetched."),
  methods: patterns("Methods beyond the MCP specification's that may be relayed."),
  requireVisibility: flag('Apps get only the tools that declare "app" in _meta.ui.visibility.'),
});

const csp = z.strictObject({
  connectDomains: origins("Origins for fetch, XHR and WebSocket."),
  resourceDomains: origins("Origins for scripts, styles, images, fonts and media."),
  frameDomains: origins("Origins for nested frames."),
  baseUriDomains: origins("Origins for the <base> element."),
});

const app = z.strictObject({
  upstream: entryName.optional().describe("The one upstream that this app may reach."),
  ui: patterns("The UI resources that this entry governs. Without any, the entry is for inline HTML."),
  tools: patterns("Tools that the app may call, within its upstream's rules."),
  resources: patterns("Resources that the app may read, within its upstream's list."),
  functions: patterns("Host functions that the app may call."),
  requests: patterns('Other methods that the app may send, such as "ui/open-link".'),
  csp: csp.prefault({}).describe("The most that the app's own CSP declaration can obtain."),
  cspFromPolicy: flag("Grant csp whole, for hosts that pass no declaration on."),
  permissions: z.array(z.enum(PERMISSIONS)).default([]).describe("Browser permissions that the app may ask for."),
  grants: z
    .array(z.enum(["blob", "wasm", "eval", "modals", "popups"]))
    .default([])
    .describe("Exceptions to the default CSP and sandbox flags."),
  pins: z.array(pin).default([]).describe("Hashes of the HTML that may load. Without any, all HTML may."),
  sharedOrigin: flag("One origin for all users of the app, for _meta.ui.domain."),
});

const audit = z.strictObject({
  retentionDays: z.int().min(1).max(3650).default(DEFAULT_RETENTION_DAYS).describe("How long audit events are kept."),
});

/** A policy's shape. `parsePolicy` adds the checks that need more than one value or a parser of their own. */
export const policySchema = z
  .strictObject({
    $schema: z.string().optional().describe("For editors. It has no effect."),
    tenant: tenantIdSchema.describe("The tenant that this policy is for."),
    version: z.int().min(1).describe("Must be higher than the version in force."),
    exp: z.int().min(0).optional().describe("Seconds since 1970, from which everything is refused."),
    hostOrigins: origins("Origins of the pages that may embed apps and call the gateway.", 100),
    issuers: issuersSchema.default([]).describe("Identity providers whose tokens the relay accepts."),
    upstreams: z.record(entryName, upstream).default({}).describe("MCP servers, by the name in their relay URL."),
    apps: z.record(entryName, app).default({}).describe("What each app may load and call."),
    audit: audit.prefault({}).describe("Settings of the audit trail."),
  })
  .meta({ title: "Sallyport policy" });

export type Policy = z.output<typeof policySchema>;
export type PolicyInput = z.input<typeof policySchema>;
export type UpstreamPolicy = z.output<typeof upstream>;
export type AppPolicy = z.output<typeof app>;
export type ToolRule = z.output<typeof toolRule>;
