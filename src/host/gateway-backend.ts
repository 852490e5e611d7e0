import type { Backend, ViewTarget } from "./backend.ts";
import { type ConsentOptions, withConsent } from "./consent.ts";
import { Credential, type TokenSource, tokenCredential } from "./credential.ts";
import { type CallApi, tenantApi } from "./gateway-api.ts";
import { clientOver, type RelayClient, relayRequests } from "./relay-client.ts";

/** The answer of `POST …/views`. */
export interface OpenedView {
  sandboxUrl: string;
  token: string;
  mcpUrl?: string;
  permissions?: string[];
}

export interface GatewayOptions extends ConsentOptions {
  /** The gateway's origin. */
  url: string;
  tenant: string;
  /** Supplies the user's `host` token, and again whenever that has expired. */
  token?: TokenSource;
  /** Has the host's backend open a view, and again whenever its token has expired. It makes `token` unnecessary. */
  openView?(target: ViewTarget): Promise<OpenedView>;
}

export interface GatewayBackend extends Backend {
  /** The upstreams that the `host` token reaches. */
  listUpstreams(): Promise<{ name: string; mcpUrl: string }[]>;
  /** Calls an upstream with the `host` token, asking the user to approve or connect where the gateway requires it. */
  upstream(name: string): RelayClient;
}

/** Opens views on a gateway and sends their requests through its relay. Make one per signed-in user. */
export function gatewayBackend(options: GatewayOptions): GatewayBackend {
  const { url, tenant, token, openView } = options;
  if (!tenant || (!token && !openView)) throw new TypeError("gatewayBackend needs a tenant, and token or openView");
  const { origin } = new URL(url);
  const tenantUrl = `${origin}/v1/tenants/${encodeURIComponent(tenant)}`;
  const host = tokenCredential(
    token ?? (() => Promise.reject(new TypeError("This needs gatewayBackend's token option"))),
  );
  const hostApi: CallApi = tenantApi(tenantUrl, host);
  const consent = { ...options, hostApi: token ? hostApi : undefined };

  return {
    async open(target, context) {
      const view = new Credential<OpenedView>(
        async () => openView?.(target) ?? hostApi("/views", { body: target, signal: context.signal }),
      );
      const { sandboxUrl, mcpUrl, permissions } = await view.get();
      if (!mcpUrl) return { sandboxUrl, permissions };
      const upstream = decodeURIComponent(mcpUrl.slice(mcpUrl.lastIndexOf("/") + 1));
      const api = tenantApi(tenantUrl, view);
      const request = withConsent(relayRequests(mcpUrl, view), { ...consent, api, bearer: view, upstream, context });
      return { sandboxUrl, permissions, request };
    },
    listUpstreams: async () =>
      (await hostApi<{ upstreams: { name: string; mcpUrl: string }[] }>("/upstreams")).upstreams,
    upstream(upstream) {
      const mcpUrl = `${origin}/mcp/${encodeURIComponent(tenant)}/${encodeURIComponent(upstream)}`;
      return clientOver(withConsent(relayRequests(mcpUrl, host), { ...consent, api: hostApi, bearer: host, upstream }));
    },
  };
}
