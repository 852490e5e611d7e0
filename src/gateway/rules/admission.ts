import { RpcTarget } from "cloudflare:workers";
import type { Decision, Limit } from "../../policy/decide.ts";
import type { UserStorage } from "../tenants/user-storage.ts";
import { type ApprovalRequest, spendApproval } from "./approval-store.ts";
import { countCall, exceededLimit, readStanding } from "./limits.ts";
import { openRules, scheduleSweep } from "./tables.ts";

const CONTINUE_WITHIN_MS = 15 * 60_000;

export interface AdmissionRequest {
  upstream: string;
  limits: Limit[];
  approval?: ApprovalRequest | undefined;
  /** The fingerprint of the continuation that the call claims to be. */
  pass?: string | undefined;
}

/** The part of a user's object that lets calls through. All isolates meet here, which is what makes it exact. */
export class Admission extends RpcTarget {
  readonly #storage: UserStorage;

  constructor(storage: UserStorage) {
    super();
    this.#storage = storage;
  }

  async admit(request: AdmissionRequest): Promise<Decision> {
    const decision = decide(await openRules(this.#storage), request);
    await scheduleSweep(this.#storage);
    return decision;
  }

  async issuePass(fingerprint: string): Promise<void> {
    const sql = await openRules(this.#storage);
    sql.exec("INSERT INTO passes VALUES (?, ?)", fingerprint, Date.now() + CONTINUE_WITHIN_MS);
    await scheduleSweep(this.#storage);
  }
}

/** Synchronous, so that no other call runs between a check and its write. */
function decide(sql: SqlStorage, { upstream, limits, approval, pass }: AdmissionRequest): Decision {
  if (pass !== undefined && spendPass(sql, pass)) return { allow: true, reason: "continued" };
  // In this order, a call over its limit keeps its approval, and one that lacks approval is not counted.
  const standings = limits.map((limit) => readStanding(sql, upstream, limit));
  const exceeded = exceededLimit(standings);
  if (exceeded) return exceeded;
  const approvalId = approval && spendApproval(sql, approval);
  if (typeof approvalId === "object") return approvalId;
  for (const standing of standings) countCall(sql, upstream, standing);
  return approvalId ? { allow: true, reason: "approved", data: { approvalId } } : { allow: true };
}

function spendPass(sql: SqlStorage, fingerprint: string): boolean {
  const query = "DELETE FROM passes WHERE rowid = (SELECT rowid FROM passes WHERE fingerprint = ? AND expires > ?)";
  return sql.exec(query, fingerprint, Date.now()).rowsWritten > 0;
}
