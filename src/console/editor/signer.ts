import type { JWK } from "jose";
import { keyId, signPolicy } from "../../policy/signing.ts";
import { parseJson } from "../../policy/text/parse-json.ts";
import type { Session } from "../session.ts";

const MAX_KEY_BYTES = 8192;

/** Signs with a private key that only its closure holds. */
export interface Signer {
  kid: string;
  sign(payload: object): Promise<string>;
}

/** Reads a private JWK. No error quotes it, and it is compared with the tenant's public keys here, not by the gateway. */
export async function signerFrom(source: Blob, session: Session): Promise<Signer> {
  const key = source.size <= MAX_KEY_BYTES ? (parseJson(await source.text()) as JWK | undefined) : undefined;
  if (typeof key?.x !== "string") throw new Error("That is not a key in JWK form.");
  if (typeof key.d !== "string") throw new Error("That is a public key. Signing takes the private one.");

  const { policyKeys } = await session.call<{ policyKeys: JWK[] }>("/policy-keys");
  const listed = policyKeys.find(({ x, y }) => x === key.x && y === key.y);
  if (!listed) throw new Error(`That key is not one of the policy keys of ${session.tenant}.`);
  const kid = await keyId(listed);
  return { kid, sign: (payload) => signPolicy(payload, { ...listed, d: key.d }) };
}
