import { approvalsBy } from "../../host/approvals-api.ts";
import { tokenCredential } from "../../host/credential.ts";
import { tenantApi } from "../../host/gateway-api.ts";
import { type GatewayBackend, gatewayBackend } from "../../host/index.ts";
import type { Session } from "../session.ts";
import type { Identity } from "./identity.tsx";

const TOKEN_SECONDS = 600;

export interface Backends {
  /** Lists and calls tools. */
  caller: GatewayBackend;
  /** Opens views. */
  host: GatewayBackend;
}

/** A model's token can neither open a view nor approve a call, so a host's token does both, as in a real product. */
export function backendsFor(session: Session, identity: Identity): Backends {
  const gateway = { url: location.origin, tenant: session.tenant };
  const tokenOf = (actor: Identity["actor"]) => () =>
    session.call<{ token: string }>("/tokens", { body: { ...identity, actor, ttlSeconds: TOKEN_SECONDS } });
  const host = gatewayBackend({ ...gateway, token: tokenOf("host") });
  if (identity.actor === "host") return { host, caller: host };

  const approvals = approvalsBy(
    tenantApi(`/v1/tenants/${encodeURIComponent(session.tenant)}`, tokenCredential(tokenOf("host"))),
  );
  return { host, caller: gatewayBackend({ ...gateway, token: tokenOf("model"), approvals }) };
}
