import {
  CompactSign,
  calculateJwkThumbprint,
  compactVerify,
  decodeJwt,
  decodeProtectedHeader,
  exportJWK,
  generateKeyPair,
  importJWK,
  type JWK,
} from "jose";

export const POLICY_TYPE = "sallyport-policy+jwt";

export type PolicyAlgorithm = "EdDSA" | "ES256";
export type Verification = { ok: true; payload: unknown; kid: string } | { ok: false; message: string };

export async function generatePolicyKey(alg: PolicyAlgorithm = "EdDSA"): Promise<{ privateJwk: JWK; publicJwk: JWK }> {
  const { privateKey } = await generateKeyPair(alg, { extractable: true });
  const exported = await exportJWK(privateKey);
  const publicJwk = { ...publicPart(exported), alg, kid: await calculateJwkThumbprint(exported) };
  return { privateJwk: { ...publicJwk, d: exported.d }, publicJwk };
}

/** `typ` keeps other statements that a policy key signs apart from policies. */
export async function signPolicy(payload: object, privateJwk: JWK, typ: string = POLICY_TYPE): Promise<string> {
  const alg = keyAlgorithm(privateJwk);
  if (!alg || !privateJwk.d) throw new TypeError("A policy is signed with a private Ed25519 or P-256 key");
  return new CompactSign(new TextEncoder().encode(JSON.stringify(payload)))
    .setProtectedHeader({ alg, typ, kid: await keyId(privateJwk) })
    .sign(await importJWK({ ...publicPart(privateJwk), d: privateJwk.d }, alg));
}

/** Checks the signature only. The payload is still to be parsed, and its tenant, version and expiry checked. */
export async function verifyPolicy(jws: string, keys: JWK[], typ: string = POLICY_TYPE): Promise<Verification> {
  try {
    const header = decodeProtectedHeader(jws);
    if (header.typ !== typ) return { ok: false, message: `The JWS header's "typ" must be "${typ}"` };

    const ids = await Promise.all(keys.map(keyId));
    const key = keys[ids.indexOf(header.kid ?? "")];
    // The algorithm follows from the key, never from the header.
    const alg = key && keyAlgorithm(key);
    if (!header.kid || !key || !alg)
      return { ok: false, message: 'The JWS header\'s "kid" names none of the policy keys' };

    await compactVerify(jws, await importJWK(publicPart(key), alg), { algorithms: [alg] });
    return { ok: true, payload: payloadOf(jws), kid: header.kid };
  } catch (error) {
    return { ok: false, message: `The JWS is not valid: ${(error as Error).message}` };
  }
}

export function keyAlgorithm({ kty, crv }: JWK): PolicyAlgorithm | undefined {
  if (kty === "OKP" && crv === "Ed25519") return "EdDSA";
  return kty === "EC" && crv === "P-256" ? "ES256" : undefined;
}

/** A key without a `kid` goes by its RFC 7638 thumbprint. */
export async function keyId(key: JWK): Promise<string> {
  return key.kid ?? calculateJwkThumbprint(key);
}

function publicPart({ kty, crv, x, y }: JWK): JWK {
  return y === undefined ? { kty, crv, x } : { kty, crv, x, y };
}

/** Read as a stored policy is read later. One that is well signed but unreadable is invalid, not a bad signature. */
function payloadOf(jws: string): unknown {
  try {
    return decodeJwt(jws);
  } catch {
    return undefined;
  }
}
