import type { Denial } from "../../policy/decide.ts";

const ANSWER_WITHIN_MS = 15 * 60_000;
const USE_WITHIN_MS = 5 * 60_000;
const MAX_PENDING = 50;

export const APPROVALS_TABLE = `
  CREATE TABLE approvals (
    id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, status TEXT NOT NULL, created INTEGER NOT NULL,
    expires INTEGER NOT NULL, call TEXT NOT NULL
  );
  CREATE INDEX approvals_by_status ON approvals (status, expires, fingerprint)`;

export const APPROVAL_STATUSES = ["pending", "approved", "denied", "used", "expired"] as const;

export interface HeldCall {
  subject: string;
  issuer?: string | undefined;
  actor: "model" | "host" | "app";
  app?: string | undefined;
  upstream: string;
  tool: string;
  argumentsJson: string;
}

export interface ApprovalRequest {
  /** Used only if no approval of this call exists yet. */
  id: string;
  fingerprint: string;
  call: HeldCall;
}

export interface Approval extends HeldCall {
  id: string;
  status: (typeof APPROVAL_STATUSES)[number];
  createdAt: number;
  /** While pending, the end of the time to answer; once approved, of the time to make the call. */
  expiresAt: number;
}

type Row = { id: string; status: Approval["status"]; created: number; expires: number; call: string };

/** Spends an approval of this call and gives its id. Without one, gives the refusal that asks for it. */
export function spendApproval(sql: SqlStorage, request: ApprovalRequest): string | Denial {
  const now = Date.now();
  const find = (status: Approval["status"]) =>
    sql
      .exec<Row>(
        "SELECT id, expires FROM approvals WHERE status = ? AND expires > ? AND fingerprint = ?",
        status,
        now,
        request.fingerprint,
      )
      .toArray()[0];

  const approved = find("approved");
  if (approved) {
    sql.exec("UPDATE approvals SET status = 'used' WHERE id = ?", approved.id);
    return approved.id;
  }
  const pending = find("pending");
  if (pending) return approvalRequired(pending.id, pending.expires);

  const { count, next } = sql
    .exec<{ count: number; next: number }>(
      "SELECT count(*) AS count, min(expires) AS next FROM approvals WHERE status = 'pending' AND expires > ?",
      now,
    )
    .one();
  if (count >= MAX_PENDING) {
    return { allow: false, reason: "too_many_approvals", data: { retryAfterSeconds: Math.ceil((next - now) / 1000) } };
  }
  const { id, fingerprint, call } = request;
  const expires = now + ANSWER_WITHIN_MS;
  sql.exec(
    "INSERT INTO approvals VALUES (?, ?, 'pending', ?, ?, ?)",
    id,
    fingerprint,
    now,
    expires,
    JSON.stringify(call),
  );
  return approvalRequired(id, expires);
}

function approvalRequired(approvalId: string, expiresAt: number): Denial {
  return { allow: false, reason: "approval_required", data: { approvalId, expiresAt } };
}

export function readApproval(sql: SqlStorage, id: string): Approval | undefined {
  return sql.exec<Row>("SELECT * FROM approvals WHERE id = ?", id).toArray().map(toApproval)[0];
}

export function pendingApprovals(sql: SqlStorage): Approval[] {
  const query = "SELECT * FROM approvals WHERE status = 'pending' AND expires > ? ORDER BY expires";
  return sql.exec<Row>(query, Date.now()).toArray().map(toApproval);
}

export function storeAnswer(sql: SqlStorage, id: string, approved: boolean): Approval {
  const query = "UPDATE approvals SET status = ?, expires = ? WHERE id = ? RETURNING *";
  return toApproval(sql.exec<Row>(query, approved ? "approved" : "denied", Date.now() + USE_WITHIN_MS, id).one());
}

function toApproval({ id, status, created, expires, call }: Row): Approval {
  const hasLapsed = (status === "pending" || status === "approved") && expires <= Date.now();
  return {
    id,
    status: hasLapsed ? "expired" : status,
    ...(JSON.parse(call) as HeldCall),
    createdAt: created,
    expiresAt: expires,
  };
}
