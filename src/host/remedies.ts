import { approvalDialog } from "./approval-dialog.ts";
import { approvalsBy } from "./approvals-api.ts";
import { whileAsking } from "./asking.ts";
import { showConnectPrompt } from "./connect-prompt.ts";
import type { Consent } from "./consent.ts";
import type { RequestError } from "./errors.ts";
import { stringAt } from "./fields.ts";

/** After this many denials in a row a view may ask no more, or it could hold the page behind dialogs for ever. */
const MAX_DENIALS = 3;

/**
 * Asks the user to approve a call or to connect an upstream, one question at a time. An upstream can imitate a refusal,
 * so all that the user is shown, and whether they are asked at all, comes from the gateway's API.
 */
export class Remedies {
  readonly #consent: Consent;
  #turn: Promise<unknown> = Promise.resolve();
  #connecting: Promise<boolean> | undefined;
  #denials = 0;

  constructor(consent: Consent) {
    this.#consent = consent;
  }

  /** Resolves to whether the request is worth sending again. */
  lift(refusal: RequestError, tool: unknown, signal: AbortSignal | undefined): Promise<boolean> {
    if (refusal.reason === "authorization_required") {
      this.#connecting ??= this.#connect(signal).finally(() => {
        this.#connecting = undefined;
      });
      return this.#connecting;
    }
    const answer = this.#turn.then(() => this.#approve(stringAt(refusal.data, "approvalId"), tool, signal));
    this.#turn = answer.catch(() => {});
    return answer;
  }

  async #approve(id: string | undefined, tool: unknown, signal: AbortSignal | undefined): Promise<boolean> {
    const { upstream, context, hostApi, askApproval = approvalDialog } = this.#consent;
    const approvals = this.#consent.approvals ?? (hostApi && approvalsBy(hostApi));
    if (!id || !approvals || (context && this.#denials >= MAX_DENIALS)) return false;
    const approval = await approvals.read(id).catch(() => undefined);
    if (approval?.status !== "pending" || approval.upstream !== upstream || approval.tool !== tool) return false;
    signal?.throwIfAborted();
    // Counted first, so that cancelling the call does not win an app another dialog.
    this.#denials++;
    const approved = await whileAsking(() => askApproval(approval, { signal }));
    if (approved) this.#denials = 0;
    await approvals.decide(id, approved);
    return approved;
  }

  async #connect(signal: AbortSignal | undefined): Promise<boolean> {
    const { api, bearer, upstream, context } = this.#consent;
    const status = (): Promise<{ connected: boolean; url?: string }> =>
      api(`/connections/${encodeURIComponent(upstream)}`);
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
}
