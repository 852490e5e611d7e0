import type { Bearer } from "./credential.ts";
import { GatewayError } from "./errors.ts";

/** Calls a route under `/v1/tenants/{tenant}`: a POST if there is a body, else a GET. */
export type CallApi = <Answer>(path: string, options?: { body?: object; signal?: AbortSignal }) => Promise<Answer>;

export function tenantApi(tenantUrl: string, bearer: Bearer): CallApi {
  return async (path, { body, signal } = {}) => {
    const response = await bearer.fetch(tenantUrl + path, {
      signal,
      ...(body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) }),
    });
    if (!response.ok) throw new GatewayError(response.status, await response.json().catch(() => undefined));
    return response.json();
  };
}
