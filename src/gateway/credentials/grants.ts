import { RpcTarget } from "cloudflare:workers";
import type { Deployment } from "../../policy/deployment.ts";
import { readConfig } from "../config.ts";
import { Turns } from "../tenants/turns.ts";
import type { UserStorage } from "../tenants/user-storage.ts";
import { BackOff } from "./back-off.ts";
import type { Grant, Renewal, ServiceClient } from "./oauth/token-endpoint.ts";
import { type Slot, Vault } from "./vault.ts";

/** An upstream that rejects every token must not turn each call into a request for another. */
const REJECTION_INTERVAL_MS = 5_000;

export interface TokenQuery {
  slot: Slot;
  /** The client secret that the policy names. It is passed each time, so that a new one holds at once. */
  secret?: string;
  /** For `client_credentials`, where a token can be had without a grant. */
  service?: ServiceClient;
  /** An access token that the upstream has turned down. */
  rejected?: string;
}

export type TokenAnswer =
  | { status: "ok"; accessToken: string; usableUntil: number; account: string | undefined }
  | { status: "rejected" }
  | Exclude<Renewal, { status: "renewed" }>;

/**
 * A user's OAuth grants. All work on one slot runs in turn, so a rotating refresh token is spent once and a refresh
 * cannot undo a disconnect. The tenant's own credentials live in one more such object: see `TENANT_ITSELF`.
 */
export class Grants extends RpcTarget {
  readonly #storage: UserStorage;
  readonly #vault: Vault;
  readonly #backOff = new BackOff();
  readonly #turns = new Turns();
  readonly #answers = new Map<string, Promise<TokenAnswer>>();

  constructor(storage: UserStorage) {
    super();
    this.#storage = storage;
    this.#vault = new Vault(storage);
  }

  /** An access token, renewed if it is due. Like queries share one answer, so they also fail together. */
  accessToken(query: TokenQuery): Promise<TokenAnswer> {
    const key = JSON.stringify(query);
    const answer =
      this.#answers.get(key) ??
      this.#inTurn(query.slot, () => this.#currentToken(query)).finally(() => this.#answers.delete(key));
    this.#answers.set(key, answer);
    return answer;
  }

  async has(slot: Slot): Promise<boolean> {
    return (await this.#vault.read(slot)) !== undefined;
  }

  save(slot: Slot, grant: Grant): Promise<void> {
    return this.#inTurn(slot, () => this.#vault.write(slot, grant));
  }

  /** Deletes the grant, whatever it is bound to, and then asks its authorization server to revoke it. */
  async disconnect(slot: Slot, secret: string | undefined): Promise<void> {
    const grant = await this.#inTurn(slot, async () => {
      const stored = await this.#vault.read<Grant>(slot);
      await this.#vault.delete(slot);
      return stored;
    });
    if (!grant) return;
    const { revokeGrant } = await import("./oauth/token-endpoint.ts");
    this.#storage.ctx.waitUntil(revokeGrant(await this.#deployment(), grant, secret));
  }

  read(slot: Slot): Promise<string | undefined> {
    return this.#vault.read<string>(slot);
  }

  /** Stores `next` if the slot still holds `expected`, and gives what it holds then. Of several writers, one wins. */
  swap(slot: Slot, expected: string | undefined, next: string): Promise<string> {
    return this.#inTurn(slot, async () => {
      const current = await this.#vault.read<string>(slot);
      if (current !== undefined && current !== expected) return current;
      await this.#vault.write(slot, next);
      return next;
    });
  }

  async #currentToken(query: TokenQuery): Promise<TokenAnswer> {
    const grant = await this.#vault.read<Grant>(query.slot);
    const now = Date.now();
    const isRejected = grant !== undefined && grant.accessToken === query.rejected;
    const usable = grant && !isRejected && now < grant.usableUntil ? grant : undefined;
    if (usable && (now < usable.renewAt || !(usable.refreshToken || query.service))) return tokenOf(usable);
    if (isRejected && now - (grant.replacedRejectedAt ?? 0) < REJECTION_INTERVAL_MS) return { status: "rejected" };
    if (!grant && !query.service) return { status: "none" };

    const terms = JSON.stringify([query.slot.boundTo, query.secret, grant?.refreshToken]);
    const renewal = await this.#backOff.attempt(query.slot.name, terms, () => this.#renew(query, grant));
    if (renewal.status === "renewed") {
      await this.#vault.write(query.slot, { ...renewal.grant, replacedRejectedAt: isRejected ? now : undefined });
      return tokenOf(renewal.grant);
    }
    if (renewal.status === "failed") return usable && Date.now() < usable.usableUntil ? tokenOf(usable) : renewal;
    await this.#vault.delete(query.slot);
    return renewal;
  }

  async #renew({ service, secret }: TokenQuery, grant: Grant | undefined): Promise<Renewal> {
    const { refreshGrant, requestServiceGrant } = await import("./oauth/token-endpoint.ts");
    const deployment = await this.#deployment();
    if (service) return requestServiceGrant(deployment, service, secret ?? "");
    return grant ? refreshGrant(deployment, grant, secret) : { status: "none" };
  }

  #deployment(): Promise<Deployment> {
    return readConfig(this.#storage.env);
  }

  #inTurn<Result>({ name }: Slot, work: () => Promise<Result>): Promise<Result> {
    const result = this.#turns.take(work, name);
    // A refresh token that has been spent must see its successor stored, even if the caller has gone.
    this.#storage.ctx.waitUntil(result.catch(() => undefined));
    return result;
  }
}

function tokenOf({ accessToken, usableUntil, account }: Grant): TokenAnswer {
  return { status: "ok", accessToken, usableUntil, account };
}
