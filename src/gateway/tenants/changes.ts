// The rules for each change of a tenant. A plan reads the store and decides; the tenant's object carries it out.
import type { JWK } from "jose";
import type { Change } from "../audit/record.ts";
import type { NewApiKey } from "../auth/api-keys.ts";
import { userOf } from "../auth/tokens.ts";
import { randomText } from "../bytes.ts";
import type { ProblemCode } from "../problem.ts";
import type { StoredPolicy, TenantRecord, TenantStore } from "./tenant-store.ts";

const MAX_API_KEYS = 100;
const MAX_SECRETS = 200;
const MAX_REVOCATIONS = 20_000;
/** Every isolate holds a tenant's revocations, and a name can have thousands of characters. */
const MAX_REVOKED_NAMES_MIB = 2;

export type Settings = Partial<Pick<TenantRecord, "suspended" | "requestCap">>;

/** Why a change was not made. A change that was made gives `undefined`. */
export interface Refusal {
  code: ProblemCode;
  detail: string;
}

/** A change that may go ahead: its line for the trail, and its writes. */
interface Accepted {
  event: Change;
  record?: Partial<TenantRecord>;
  write?(): void;
}

export type Plan = (store: TenantStore) => Accepted | Refusal;

const STALE_KEYS: Refusal = {
  code: "stale_statement",
  detail: "The policy keys have changed. Read them, and sign again.",
};

export function create(firstKey: NewApiKey): Plan {
  return (store) => ({
    event: { kind: "tenant_created", by: "operator", detail: describeKeys(store.record.policyKeys) },
    write: () => store.addApiKey(firstKey),
  });
}

export function configure(settings: Settings): Plan {
  const detail = JSON.stringify(settings, (_, value) => value ?? null);
  return () => ({ event: { kind: "tenant_changed", by: "operator", detail }, record: settings });
}

/** `keySetId` is that of the keys which the caller verified the policy against. */
export function publish(policy: StoredPolicy, keySetId: string, by: string): Plan {
  return (store) => {
    if (keySetId !== store.record.keySetId) return STALE_KEYS;
    const latest = store.latestVersion() ?? 0;
    if (policy.version <= latest) {
      return { code: "version_not_newer", detail: `Version ${latest} is in force; the next must be higher.` };
    }
    return {
      event: { kind: "policy_published", by, policyVersion: policy.version, detail: describeKeys([policy.signer]) },
      write: () => store.addPolicy(policy, by),
    };
  };
}

/** Without `replaces`, this is the operator's recovery. */
export function replacePolicyKeys(policyKeys: JWK[], replaces: string | undefined, by: string): Plan {
  return (store) => {
    if (replaces !== undefined && replaces !== store.record.keySetId) return STALE_KEYS;
    const kind = replaces === undefined ? "policy_keys_recovered" : "policy_keys_rotated";
    return { event: { kind, by, detail: describeKeys(policyKeys) }, record: { policyKeys, keySetId: randomText(16) } };
  };
}

export function addApiKey(key: NewApiKey, by: string): Plan {
  return (store) => {
    if (store.count("api_keys") >= MAX_API_KEYS) return full(MAX_API_KEYS, "API keys");
    return { event: { kind: "key_created", by, detail: describeApiKey(key) }, write: () => store.addApiKey(key) };
  };
}

export function revokeApiKey(id: string, by: string): Plan {
  return (store) => {
    const key = store.apiKeys().find((candidate) => candidate.id === id);
    if (!key) return { code: "not_found", detail: "There is no such API key." };
    return { event: { kind: "key_revoked", by, detail: describeApiKey(key) }, write: () => store.removeApiKey(id) };
  };
}

export function putSecret(name: string, sealed: string, by: string): Plan {
  return (store) => {
    if (!store.hasSecret(name) && store.count("secrets") >= MAX_SECRETS) return full(MAX_SECRETS, "secrets");
    return { event: { kind: "secret_set", by, detail: name }, write: () => store.putSecret(name, sealed) };
  };
}

export function deleteSecret(name: string, by: string): Plan {
  return (store) => {
    if (!store.hasSecret(name)) return { code: "not_found", detail: "There is no such secret." };
    return { event: { kind: "secret_deleted", by, detail: name }, write: () => store.removeSecret(name) };
  };
}

export function revokeUser(who: { subject: string; issuer?: string }, keepMs: number, by: string): Plan {
  const user = userOf(who.subject, who.issuer);
  return (store) => {
    store.dropSpentRevocations();
    const { count, bytes } = store.revocationsWith(user);
    if (count > MAX_REVOCATIONS) return full(MAX_REVOCATIONS, "revoked users at a time");
    if (bytes > MAX_REVOKED_NAMES_MIB * 2 ** 20) return full(MAX_REVOKED_NAMES_MIB, "MiB of revoked users' names");
    return {
      event: { kind: "user_revoked", by, ...who },
      write: () => store.revoke(user, Date.now(), Date.now() + keepMs),
    };
  };
}

export function resealDataKey(sealedDataKey: string): Plan {
  return () => ({ event: { kind: "data_key_resealed", by: "operator" }, record: { sealedDataKey } });
}

/** `lost` is the sealed key that was found not to open, if one was. */
export function replaceDataKey(lost: string | undefined, sealedDataKey: string): Plan {
  return (store) => {
    if (store.record.sealedDataKey !== lost) return { code: "conflict", detail: "The data key is not lost." };
    return {
      event: { kind: "data_key_replaced", by: "operator" },
      record: { sealedDataKey },
      write: () => store.removeAllSecrets(),
    };
  };
}

function full(limit: number, what: string): Refusal {
  return { code: "limit_reached", detail: `A tenant has at most ${limit} ${what}.` };
}

function describeKeys(keys: JWK[]): string {
  return `kid ${keys.map((key) => key.kid).join(", ")}`;
}

function describeApiKey({ id, name, scopes }: NewApiKey): string {
  return `${id} ${JSON.stringify(name)} (${scopes.join(", ")})`;
}
