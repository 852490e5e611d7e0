import type { Approvals } from "./consent.ts";
import type { CallApi } from "./gateway-api.ts";

/** `api` must hold a `host` token. */
export function approvalsBy(api: CallApi): Approvals {
  return {
    read: (id) => api(`/approvals/${encodeURIComponent(id)}`),
    decide: (id, approved) => api(`/approvals/${encodeURIComponent(id)}`, { body: { approved } }),
  };
}
