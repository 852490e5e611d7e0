import * as z from "zod";

/** Asymmetric only: a key from a published JWKS must never be usable as an HMAC secret. */
const ISSUER_ALGORITHMS = [
  "RS256",
  "RS384",
  "RS512",
  "PS256",
  "PS384",
  "PS512",
  "ES256",
  "ES384",
  "ES512",
  "EdDSA",
  "Ed25519",
] as const;

/** Headers that belong to HTTP or MCP, and so cannot carry a credential. */
const RESERVED_HEADER =
  /^(host|connection|keep-alive|upgrade|te|trailer|transfer-encoding|expect|accept(-.*)?|content-.*|last-event-id|mcp-.*|proxy-.*|cf-.*)$/i;

const url = z.string().min(1).max(2048);
const clientId = z.string().min(1).max(512);

export const secretNameSchema = z
  .string()
  .regex(/^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/, "must be 1 to 64 letters, digits, dots, hyphens or underscores");

// RFC 6749 section 3.3. It has no quotes or backslashes, so a scope is safe inside a challenge.
const scopes = z
  .array(z.string().regex(/^[!#-[\]-~]{1,200}$/, "must be one OAuth scope, without spaces or quotes"))
  .max(50);

const bearer = z
  .strictObject({ type: z.literal("bearer"), secret: secretNameSchema })
  .describe("Sends a stored secret as a bearer token.");

const header = z
  .strictObject({
    type: z.literal("header"),
    name: z
      .string()
      .regex(/^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$/, "must be a header name")
      .refine((name) => !RESERVED_HEADER.test(name), "must not be a header that HTTP or MCP uses"),
    secret: secretNameSchema,
  })
  .describe("Sends a stored secret as the whole value of a header.");

const clientCredentials = z
  .strictObject({
    type: z.literal("client_credentials"),
    tokenUrl: url.describe("The only URL that the client secret is sent to."),
    clientId,
    secret: secretNameSchema,
    clientAuth: z.enum(["client_secret_basic", "client_secret_post"]).default("client_secret_basic"),
    scopes: scopes.optional(),
    resource: url.optional().describe("The resource indicator. Default: the upstream's URL."),
  })
  .describe("Sends one OAuth access token for the whole tenant.");

const oauth = z
  .strictObject({
    type: z.literal("oauth"),
    scopes: scopes.optional().describe("Default: the scopes that the upstream asks for."),
    issuer: url.optional().describe("The authorization server. Default: the one that the upstream names."),
    clientId: clientId.optional().describe("A client registered beforehand at `issuer`."),
    secret: secretNameSchema.optional().describe("That client's secret."),
  })
  // Otherwise the upstream would choose, through its metadata, where the client's secret goes.
  .refine((auth) => !auth.clientId || auth.issuer, { path: ["issuer"], error: "is required with clientId" })
  .refine((auth) => !auth.secret || auth.clientId, { path: ["clientId"], error: "is required with secret" })
  .describe("Sends each user's own OAuth access token.");

const identity = z
  .strictObject({
    type: z.literal("identity"),
    claims: z.array(z.string().min(1).max(200)).max(50).default([]).describe("The user's claims to pass on."),
  })
  .describe("Sends a short-lived JWT that names the user, actor and app.");

export const upstreamAuthSchema = z.discriminatedUnion("type", [bearer, header, clientCredentials, oauth, identity]);

const issuerSchema = z.strictObject({
  issuer: url.describe("The exact `iss` of its tokens."),
  jwksUrl: url,
  audience: url.optional().describe("The `aud` that its tokens must have. Default: the relay endpoint's URL."),
  algorithms: z
    .array(z.enum(ISSUER_ALGORITHMS))
    .min(1)
    .default([...ISSUER_ALGORITHMS]),
  scopes: scopes.default([]).describe("Scopes that clients are told to ask for, and that its tokens must have."),
  clientId: clientId
    .optional()
    .describe("A public client with which the gateway signs users in to connect an upstream."),
});

export const issuersSchema = z
  .array(issuerSchema)
  .max(20)
  .refine(
    (issuers) => new Set(issuers.map(({ issuer }) => issuer)).size === issuers.length,
    "must not list an issuer twice",
  );

export type UpstreamAuth = z.output<typeof upstreamAuthSchema>;
export type AuthOfType<Type extends UpstreamAuth["type"]> = Extract<UpstreamAuth, { type: Type }>;
export type IssuerPolicy = z.output<typeof issuerSchema>;
