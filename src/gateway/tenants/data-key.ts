import { randomText } from "../bytes.ts";
import { Keyring } from "../keyring.ts";

// What a tenant stores is sealed under a random key of its own, and only that key under the gateway secret.
// Rotating the gateway secret therefore rewrites one value per tenant, however many secrets and grants it has.
const PURPOSE = "data-key";

export function createDataKey(gatewayKeyring: Keyring, objectId: string): Promise<string> {
  return gatewayKeyring.seal(PURPOSE, objectId, randomText());
}

/** A key that does not open gives a keyring that opens nothing and refuses to seal; the rest of the tenant works. */
export async function openDataKey(gatewayKeyring: Keyring, objectId: string, sealed: string): Promise<Keyring> {
  const key = await gatewayKeyring.open(PURPOSE, objectId, sealed);
  return new Keyring(key === undefined ? [] : [key]);
}

/** The same key under the current gateway secret, or `undefined` if no configured secret opens it. */
export async function resealDataKey(
  gatewayKeyring: Keyring,
  objectId: string,
  sealed: string,
): Promise<string | undefined> {
  const key = await gatewayKeyring.open(PURPOSE, objectId, sealed);
  return key && gatewayKeyring.seal(PURPOSE, objectId, key);
}
