import type { Approval, approvalDialog } from "./approval-dialog.ts";
import type { JsonObject, OpenContext, SendRequest } from "./backend.ts";
import type { Bearer } from "./credential.ts";
import { RequestError } from "./errors.ts";
import type { CallApi } from "./gateway-api.ts";
import type { Remedies } from "./remedies.ts";

/** `GET` and `POST …/approvals/{id}`, neither of which takes a view's token. */
export interface Approvals {
  read(id: string): Promise<Approval>;
  decide(id: string, approved: boolean): Promise<unknown>;
}

export interface ConsentOptions {
  /** Asks the user about a call. Default `showApprovalDialog`. */
  askApproval?(approval: Approval, options: { signal?: AbortSignal }): Promise<boolean>;
  /** Reaches approvals through the host's backend. Needed where the browser has no `host` token. */
  approvals?: Approvals;
}

export interface Consent extends ConsentOptions {
  api: CallApi;
  /** The credential that `api` uses. */
  bearer: Bearer;
  /** Present when the browser has a `host` token. */
  hostApi?: CallApi;
  upstream: string;
  /** Present when the requests are a view's. */
  context?: OpenContext;
}

/** Asks in a modal dialog of the host page whether a call may run. Rejects if `signal` aborts first. */
export const showApprovalDialog: typeof approvalDialog = async (...question) =>
  (await import("./approval-dialog.ts")).approvalDialog(...question);

/** An approval that is spent on a call refused for want of a connection has to be asked for again. */
const MAX_QUESTIONS = 3;

/** Turns a refusal that the user can lift into a question and a retry. Most pages never ask, so that code loads late. */
export function withConsent(request: SendRequest, consent: Consent): SendRequest {
  let remedies: Remedies | undefined;
  return async (method, params, options) => {
    for (let asked = 0; ; asked++) {
      try {
        return await request(method, params, options);
      } catch (error) {
        if (!(error instanceof RequestError && /^(approval|authorization)_required$/.test(error.reason ?? "")))
          throw error;
        const { Remedies } = await import("./remedies.ts");
        remedies ??= new Remedies(consent);
        if (asked === MAX_QUESTIONS || !(await remedies.lift(error, params?.name, options?.signal))) {
          // Without `url`, a link that nothing has confirmed.
          const { url: _, ...data } = error.data as JsonObject;
          throw new RequestError(error.code, error.message, data);
        }
      }
    }
  };
}
