import { join } from "node:path";
import type { JWK } from "jose";
import { parseJson } from "../../policy/text/parse-json.ts";
import { Failure } from "../failure.ts";
import { isLocal } from "../http.ts";
import {
  DEFAULT_DATA_FOLDER,
  OPERATOR_TOKEN_FILE,
  PRIVATE_FOLDER,
  readPrivateFile,
  writePrivateFile,
} from "../private-files.ts";
import { type Environment, requireTenant } from "./environment.ts";

/**
 * Secrets are filed by gateway and tenant, not by the environment's name, so that neither a flag nor an edit to
 * the committed sallyport.json can send one gateway's key to another.
 */
function privatePath(environment: Environment, file: string): string {
  const folder = `${encodeURIComponent(requireTenant(environment))}@${environment.gateway.host.replaceAll(":", "_")}`;
  return join(PRIVATE_FOLDER, folder, file);
}

export const policyKeyPath = (environment: Environment): string => privatePath(environment, "policy.key");
export const apiKeyPath = (environment: Environment): string => privatePath(environment, "api.key");

export function findApiKey(environment: Environment): string | undefined {
  return process.env.SALLYPORT_API_KEY?.trim() || readPrivateFile(apiKeyPath(environment));
}

export function apiKey(environment: Environment): string {
  const key = findApiKey(environment);
  if (key) return key;
  throw new Failure("usage", `No API key: set SALLYPORT_API_KEY, or put it in ${apiKeyPath(environment)}.`);
}

/** From the environment, or from the data folder of a `serve` on this machine. */
export function operatorToken({ gateway }: Environment, dataDir: string | undefined): string {
  const folder = dataDir ?? (isLocal(gateway) ? DEFAULT_DATA_FOLDER : undefined);
  const token =
    process.env.SALLYPORT_OPERATOR_TOKEN?.trim() || (folder && readPrivateFile(join(folder, OPERATOR_TOKEN_FILE)));
  if (token) return token;
  throw new Failure("usage", "No operator token: set SALLYPORT_OPERATOR_TOKEN, or give the --data folder of serve.");
}

export function policyKey(environment: Environment): JWK {
  const inline = process.env.SALLYPORT_POLICY_KEY;
  const source = inline ? "SALLYPORT_POLICY_KEY" : policyKeyPath(environment);
  const text = inline || readPrivateFile(source);
  if (!text) throw new Failure("usage", `No policy key: set SALLYPORT_POLICY_KEY, or put it in ${source}.`);
  return parsePrivateKey(text, source);
}

export function parsePrivateKey(text: string, source: string): JWK {
  // The parser's own message would quote the key.
  const key = parseJson(text) as JWK | undefined;
  if (typeof key?.d === "string") return key;
  throw new Failure("usage", `${source} must hold a private key as a JWK.`);
}

export function publicKeyOf({ d: _private, ...publicJwk }: JWK): JWK {
  return publicJwk;
}

/** The version that this checkout last pushed or pulled. */
export function lastSeenVersion(environment: Environment): number | undefined {
  return Number(readPrivateFile(privatePath(environment, "last-seen-version"))) || undefined;
}

/** Whether that version's `exp` was kept out of the file, by `push --expires-in` or `pull --no-exp`. */
export function keepsExpiryApart(environment: Environment): boolean {
  return readPrivateFile(privatePath(environment, "expiry-apart")) === "true";
}

export function rememberVersion(
  environment: Environment,
  version: number,
  { isExpiryApart }: { isExpiryApart: boolean },
): void {
  if (isExpiryApart !== keepsExpiryApart(environment)) {
    writePrivateFile(privatePath(environment, "expiry-apart"), String(isExpiryApart));
  }
  writePrivateFile(privatePath(environment, "last-seen-version"), String(version));
}
