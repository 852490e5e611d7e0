import type { JWK } from "jose";
import { signPolicy } from "./signing.ts";

export const KEY_STATEMENT_TYPE = "sallyport-policy-keys+jwt";

/** Replaces a tenant's policy keys. A current key signs it. */
export interface KeyStatement {
  tenant: string;
  /** The `keySetId` from `GET …/policy-keys`, which makes the statement good for one use. */
  replaces: string;
  /** The whole new set. */
  policyKeys: JWK[];
}

export function signKeyStatement(statement: KeyStatement, privateJwk: JWK): Promise<string> {
  return signPolicy(statement, privateJwk, KEY_STATEMENT_TYPE);
}
