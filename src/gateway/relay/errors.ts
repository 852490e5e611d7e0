import type { Denial } from "../../policy/decide.ts";
import { wireReason } from "../../policy/reasons.ts";
import { logFailure } from "../log.ts";
import { NoRoom } from "../memory/room.ts";
import { TenantUnavailable } from "../tenants/state.ts";
import { JsonFault } from "./json-scanner.ts";
import { CODE } from "./protocol.ts";

/**
 * Ends a request with one JSON-RPC error. It is thrown, but is no Error: refusals are ordinary traffic, and a
 * stack trace would cost more than the rest of one.
 */
export class RelayError {
  readonly status: number;
  readonly error: { code: number; message: string; data: { reason: string } };
  /** Set when the policy is the cause; the trail gets its precise reason. */
  denial: Denial | undefined;

  constructor(status: number, code: number, reason: string, message: string, data?: object) {
    this.status = status;
    this.error = { code, message, data: { ...data, reason } };
  }

  get reason(): string {
    return this.error.data.reason;
  }
}

export function refusal(denial: Denial, status = 200, code: number = CODE.refused): RelayError {
  const { reason, message } = wireReason(denial.reason);
  // A stock client shows the message alone, so the Connect link goes there too.
  const text = denial.data?.url ? `${message} Open ${denial.data.url}` : message;
  const error = new RelayError(status, code, reason, text, denial.data);
  error.denial = denial;
  return error;
}

export function invalidRequest(message: string, code: number = CODE.invalidRequest): RelayError {
  return new RelayError(400, code, "invalid_request", message);
}

export function stopping(): RelayError {
  return new RelayError(503, CODE.refused, "gateway_stopping", "The gateway is stopping. Try again.");
}

export function sessionNotFound(): RelayError {
  return new RelayError(404, CODE.invalidRequest, "session_not_found", "The session has ended. Initialize again.");
}

/** For what this pair of client and upstream cannot carry. */
export function notCarried(what: string, status = 200): RelayError {
  const message = `${what} cannot be carried between this client and this upstream's session or protocol version.`;
  return new RelayError(status, CODE.methodNotFound, "not_carried", message);
}

export type Failure =
  | "upstream_timeout"
  | "upstream_unreachable"
  | "upstream_http_error"
  | "upstream_invalid_answer"
  | "answer_too_large"
  | "too_many_entries"
  | "session_ended"
  | "disconnected"
  | "cancelled";

export function failure(reason: Failure, message: string, data?: object): RelayError {
  return new RelayError(200, CODE.upstreamFailed, reason, message, data);
}

/** The body is left out: an error page can repeat the credentials that were sent. */
export function httpError(status: number): RelayError {
  return failure("upstream_http_error", `The upstream answered HTTP ${status}.`, { status });
}

export function invalidAnswer(problem: string): RelayError {
  return failure("upstream_invalid_answer", `The upstream's answer cannot be used: ${problem}.`);
}

/** The runtime's own message can name addresses behind the gateway, so it is left out. */
export function connectionLost(): RelayError {
  return failure("upstream_unreachable", "The connection to the upstream failed. A call may or may not have run.");
}

export function hasReason(thrown: unknown, reason: Failure | "upstream_unauthorized"): boolean {
  return thrown instanceof RelayError && thrown.reason === reason;
}

/** What the caller is told of anything thrown. A fault of ours is logged, and described no further. */
export function asRelayError(thrown: unknown): RelayError {
  if (thrown instanceof RelayError) return thrown;
  if (thrown instanceof JsonFault) return failure("too_many_entries", `A message is refused: ${thrown.message}.`);
  if (thrown instanceof TenantUnavailable)
    return new RelayError(503, CODE.refused, "tenant_unavailable", thrown.message);
  if (thrown instanceof NoRoom) return new RelayError(503, CODE.upstreamFailed, "gateway_busy", thrown.message);
  logFailure("relay_failed", thrown);
  return new RelayError(503, CODE.upstreamFailed, "gateway_unavailable", "The gateway could not finish the request.");
}

/** Its owner is told to start again. A view that joined it cannot. */
export function sessionLost(isOwner: boolean): RelayError {
  if (isOwner) return sessionNotFound();
  return failure("session_ended", "The session that this view joined has ended. Open the view again.");
}
