import { stringAt } from "./fields.ts";

/** The steps of loading a view, in order. `resource` and `sandbox` run side by side. */
export type Step = "open" | "resource" | "sandbox" | "initialize";

export type ViewErrorCode = "timeout" | "refused" | "unsafe_sandbox" | "failed";

/** Why a view did not load. */
export class ViewError extends Error {
  override name = "ViewError";
  readonly step: Step;
  readonly code: ViewErrorCode;

  constructor(step: Step, code: ViewErrorCode, message: string, cause?: unknown) {
    super(message, { cause });
    this.step = step;
    this.code = code;
  }
}

/** A JSON-RPC error. The relay client throws it, and a handler throws it to choose the error that the app gets. */
export class RequestError extends Error {
  override name = "RequestError";
  readonly code: number;
  readonly data: unknown;

  constructor(code: number, message: string, data?: unknown) {
    super(message);
    this.code = code;
    this.data = data;
  }

  /** The `data.reason` of a refusal, such as `tool_not_allowed`. */
  get reason(): string | undefined {
    return stringAt(this.data, "reason");
  }
}

/** An HTTP error from the gateway. `code` is the stable code of its RFC 9457 problem. */
export class GatewayError extends Error {
  override name = "GatewayError";
  readonly status: number;
  readonly code: string | undefined;

  constructor(status: number, problem: unknown) {
    super(stringAt(problem, "detail") ?? stringAt(problem, "title") ?? `The gateway answered ${status}`);
    this.status = status;
    this.code = stringAt(problem, "code");
  }
}

export const REFUSED = -32000;
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;
