import type { JWK } from "jose";
import { isRecord } from "../../policy/text/syntax.ts";
import { readDocument } from "../documents/document.ts";
import { Failure } from "../failure.ts";

/** Reads a JWK. If the file holds a private key, that part never leaves this function. */
export async function readPublicKey(file: string): Promise<JWK> {
  const { value } = await readDocument(file);
  if (!isRecord(value) || !("kty" in value)) throw new Failure("usage", `${file} must hold a public key as a JWK.`);
  const { kty, crv, x, y, kid } = value as JWK;
  return { kty, crv, x, y, kid };
}
