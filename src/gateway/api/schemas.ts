import { z } from "@hono/zod-openapi";
import { importJWK, type JWK } from "jose";
import { tenantIdSchema } from "../../policy/schema.ts";
import { keyAlgorithm, keyId } from "../../policy/signing.ts";
import { isSubject, MAX_SUBJECT_LENGTH, MAX_TOKEN_SECONDS } from "../auth/tokens.ts";
import { nullAsAbsent } from "./router.ts";

const MAX_CLAIMS_LENGTH = 4096;

export const Time = z.iso.datetime();

export const Subject = z
  .string()
  .min(1, { abort: true })
  .max(MAX_SUBJECT_LENGTH, { abort: true })
  .refine(isSubject, "A subject has no control characters")
  .describe("The host's name for the user.");

export const Claims = z
  .record(z.string(), z.unknown())
  .refine(
    (claims) => new TextEncoder().encode(JSON.stringify(claims)).length <= MAX_CLAIMS_LENGTH,
    `Claims take at most ${MAX_CLAIMS_LENGTH} bytes as JSON`,
  )
  .describe("What rules see as user.claims.");

export const TtlSeconds = z.int().min(1).max(MAX_TOKEN_SECONDS);

export const PageLimit = z.coerce.number().int().min(1).max(200).default(100);

export const TenantPage = z.object({ cursor: tenantIdSchema.optional(), limit: PageLimit });

const PublicKey = z
  .object({
    kty: z.enum(["OKP", "EC"]),
    crv: z.enum(["Ed25519", "P-256"]),
    x: z.base64url().length(43),
    y: z.base64url().length(43).optional(),
    kid: z.string().min(1).max(128).optional().describe("By default the key's RFC 7638 thumbprint."),
    d: z
      .unknown()
      .refine((d) => d === undefined, "This is a private key. Send only its public part")
      .optional(),
  })
  .refine(isUsable, "This is not a valid Ed25519 or P-256 public key")
  .openapi("PolicyKey");

export const PolicyKeys = z
  .array(nullAsAbsent(PublicKey))
  .min(1)
  .max(16)
  .refine(async (keys) => {
    const ids = await Promise.all(keys.map((key) => keyId(key).catch(() => Symbol())));
    return new Set(ids).size === ids.length;
  }, "Two keys have the same kid");

/** Keys as they are stored, each with its `kid`. */
export function withKeyIds(keys: JWK[]): Promise<JWK[]> {
  return Promise.all(keys.map(async (key) => ({ ...key, kid: await keyId(key) })));
}

async function isUsable({ kty, crv, x, y }: JWK): Promise<boolean> {
  const algorithm = keyAlgorithm({ kty, crv });
  return importJWK({ kty, crv, x, y }, algorithm).then(
    () => algorithm !== undefined,
    () => false,
  );
}
