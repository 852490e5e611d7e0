import { ConfigError } from "./config.ts";
import { KeyUnavailable } from "./keyring.ts";
import { logFailure } from "./log.ts";
import { problem } from "./problem.ts";
import { TenantUnavailable } from "./tenants/state.ts";

const OBJECT_MARKS = ["remote", "retryable", "overloaded", "durableObjectReset"];

/** Logs an error that no handler dealt with, and answers without giving away its text unless that is ours. */
export function answerFailure(error: unknown): Response {
  if (error instanceof TenantUnavailable) return problem("unavailable", error.message);
  logFailure("request_failed", error);
  if (error instanceof ConfigError || error instanceof KeyUnavailable) return problem("misconfigured", error.message);
  if (isObjectFailure(error)) return problem("unavailable", "A Durable Object did not answer. Try again.");
  return problem("internal_error", "The gateway failed. Its log has the cause.");
}

/** The runtime marks the errors that reach a Worker from a Durable Object. */
export function isObjectFailure(error: unknown): boolean {
  return error instanceof Error && OBJECT_MARKS.some((mark) => mark in error);
}
