import { RpcTarget } from "cloudflare:workers";
import { type AuditedTenant, recordChange } from "../audit/record.ts";
import { Turns } from "../tenants/turns.ts";
import type { UserStorage } from "../tenants/user-storage.ts";
import { type Approval, pendingApprovals, readApproval, storeAnswer } from "./approval-store.ts";
import { openRules } from "./tables.ts";

export interface Answer {
  approved: boolean;
  by: string;
  tenant: AuditedTenant;
}

/** The part of a user's object where approvals are read, awaited and answered. */
export class Approvals extends RpcTarget {
  readonly #storage: UserStorage;
  readonly #waiting = new Set<{ id: string; wake(): void }>();
  /** Answers take turns, so that of two that race only the one that counts is in the trail. */
  readonly #turns = new Turns();

  constructor(storage: UserStorage) {
    super();
    this.#storage = storage;
  }

  async pending(): Promise<Approval[]> {
    return pendingApprovals(await openRules(this.#storage));
  }

  /** Waits up to `waitMs` for a pending approval to be answered or to expire. */
  async read(id: string, waitMs = 0): Promise<Approval | undefined> {
    const sql = await openRules(this.#storage);
    const approval = readApproval(sql, id);
    if (approval?.status !== "pending" || waitMs === 0) return approval;

    const { promise, resolve } = Promise.withResolvers<void>();
    const waiter = { id, wake: () => resolve() };
    const timer = setTimeout(waiter.wake, Math.min(waitMs, approval.expiresAt - Date.now()));
    this.#waiting.add(waiter);
    await promise;
    this.#waiting.delete(waiter);
    clearTimeout(timer);
    return this.read(id);
  }

  /** Gives the approval as it now stands. Only a pending one changes. */
  answer(id: string, answer: Answer): Promise<Approval | undefined> {
    return this.#turns.take(() => this.#answer(id, answer), id);
  }

  async #answer(id: string, { approved, by, tenant }: Answer): Promise<Approval | undefined> {
    const approval = await this.read(id);
    if (approval?.status !== "pending") return approval;
    const { subject, issuer, actor, app, upstream, tool } = approval;
    await recordChange(this.#storage.env, tenant, {
      kind: approved ? "approval_granted" : "approval_denied",
      decision: approved ? "allow" : "deny",
      ...{ by, subject, issuer, actor, app, upstream, tool, approvalId: id },
    });
    const stored = storeAnswer(await openRules(this.#storage), id, approved);
    for (const waiter of this.#waiting) if (waiter.id === id) waiter.wake();
    return stored;
  }
}
