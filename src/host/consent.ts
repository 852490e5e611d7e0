import { type Approval, showApprovalDialog } from "./approval-dialog.ts";
import type { OpenContext, SendRequest } from "./backend.ts";
import { showConnectPrompt } from "./connect-prompt.ts";
import type { Bearer } from "./credential.ts";
import { RequestError, stringAt } from "./errors.ts";
import type { CallApi } from "./gateway-api.ts";

export interface ConsentOptions {
  /** Asks the user about a call. Default `showApprovalDialog`. */
  askApproval?(approval: Approval, options: { signal?: AbortSignal }): Promise<boolean>;
  /** Has the host's backend record the user's answer. Needed where the browser has no `host` token. */
  decideApproval?(id: string, approved: boolean): Promise<unknown>;
}

interface Consent extends ConsentOptions {
  api: CallApi;
  /** The credential that `api` uses. */
  bearer: Bearer;
  upstream: string;
  /** Present when the requests are a view's. */
  context?: OpenContext;
}

/** After this many denials in a row a view may ask no more, or it could hold the page behind dialogs for ever. */
const MAX_DENIALS = 3;
/** An approval that is spent on a call refused for want of a connection has to be asked for again. */
const MAX_QUESTIONS = 3;

/**
 * Turns a refusal that the user can lift into a question and a retry. An upstream can imitate a refusal, so all that
 * the user is shown, and whether they are asked at all, comes from the gateway's API.
 */
export function withConsent(request: SendRequest, consent: Consent): SendRequest {
  const approve = approver(consent);
  let connecting: Promise<boolean> | undefined;
  return async (method, params, options = {}) => {
    for (let asked = 0; ; asked++) {
      try {
        return await request(method, params, options);
      } catch (error) {
        if (!(error instanceof RequestError)) throw error;
        const { code, message, data, reason } = error;
        if (reason === "approval_required") {
          if (asked < MAX_QUESTIONS && (await approve(stringAt(data, "approvalId"), params?.name, options.signal)))
            continue;
        } else if (reason === "authorization_required") {
          if (asked < MAX_QUESTIONS) {
            connecting ??= connect(consent, options.signal).finally(() => {
              connecting = undefined;
            });
            if (await connecting) continue;
          }
          // Without the link, which nothing has confirmed.
          throw new RequestError(code, message, { reason });
        }
        throw error;
      }
    }
  };
}

function approver({ api, upstream, context, askApproval = showApprovalDialog, decideApproval }: Consent) {
  let turn: Promise<unknown> = Promise.resolve();
  let denials = 0;
  return (id: string | undefined, tool: unknown, signal: AbortSignal | undefined): Promise<boolean> => {
    const answer = turn.then(async () => {
      if (!id || !decideApproval || (context && denials >= MAX_DENIALS)) return false;
      const approval = await api<Approval>(`/approvals/${encodeURIComponent(id)}`, { signal }).catch(() => undefined);
      if (approval?.status !== "pending" || approval.upstream !== upstream || approval.tool !== tool) return false;
      // Counted first, so that cancelling the call does not win an app another dialog.
      denials++;
      const approved = await askApproval(approval, { signal });
      if (approved) denials = 0;
      await decideApproval(id, approved);
      return approved;
    });
    turn = answer.catch(() => {});
    return answer;
  };
}

async function connect({ api, bearer, upstream, context }: Consent, signal: AbortSignal | undefined): Promise<boolean> {
  const status = () => api<{ connected: boolean; url?: string }>(`/connections/${encodeURIComponent(upstream)}`);
  const url = (await status().catch(() => undefined))?.url;
  if (!url) return false;
  const prompt = {
    upstream,
    url,
    // The user may click long after the token expired. Asking the gateway first renews it.
    token: () => status().then(async () => (await bearer.get()).token),
    isConnected: async () => (await status()).connected,
  };
  if (!context) return showConnectPrompt({ ...prompt, signal });
  return context.prompt((parent) => showConnectPrompt({ ...prompt, parent, signal: context.signal }));
}
