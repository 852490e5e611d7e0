import type { CallToolResult } from "@modelcontextprotocol/client";
import type { JWK } from "jose";
import { relayClient } from "../../src/host/relay-client.ts";
import type { PolicyInput } from "../../src/policy/schema.ts";
import { generatePolicyKey, signPolicy } from "../../src/policy/signing.ts";
import type { DemoGateway } from "./gateway.ts";

const SUBJECT = "visitor";

/** The part of an audit event that the demo shows. */
export interface AuditEvent {
  id: string;
  upstream?: string;
  method?: string;
  tool: string | null;
  resource?: string;
  actor?: string;
  decision: "allow" | "deny";
  reason: string;
  policyVersion: number | null;
}

/** A host's backend, as the gateway sees it. The API key and the policy key never leave this object. */
export class DemoTenant {
  readonly id = "demo";
  readonly gatewayUrl: string;
  readonly #policyKey: JWK;
  #apiKey = "";
  #version = 0;

  private constructor(gatewayUrl: string, policyKey: JWK) {
    this.gatewayUrl = gatewayUrl;
    this.#policyKey = policyKey;
  }

  static async create({ url, operatorToken }: DemoGateway): Promise<DemoTenant> {
    const { privateJwk, publicJwk } = await generatePolicyKey();
    const tenant = new DemoTenant(url, privateJwk);
    const body = { id: tenant.id, policyKeys: [publicJwk] };
    tenant.#apiKey = (await send<{ apiKey: string }>("POST", `${url}/v1/tenants`, operatorToken, body)).apiKey;
    return tenant;
  }

  /** Signs and uploads the next version, and resolves to its number. */
  async publish(policy: Omit<PolicyInput, "tenant" | "version">): Promise<number> {
    const jws = await signPolicy({ ...policy, tenant: this.id, version: ++this.#version }, this.#policyKey);
    return (await this.#api<{ version: number }>("PUT", "/policy", jws)).version;
  }

  token(actor: "host" | "model"): Promise<{ token: string }> {
    return this.#api("POST", "/tokens", { subject: SUBJECT, actor });
  }

  /** Calls a tool through the relay, as a model would. */
  callTool(upstream: string, name: string, args?: Record<string, unknown>): Promise<CallToolResult> {
    const url = `${this.gatewayUrl}/mcp/${this.id}/${upstream}`;
    return relayClient({ url, token: () => this.token("model") }).callTool(name, args);
  }

  /** The latest events of the audit trail, newest first. */
  async trail(since: string): Promise<AuditEvent[]> {
    return (await this.#api<{ events: AuditEvent[] }>("GET", `/audit?${new URLSearchParams({ since })}`)).events;
  }

  #api<Answer>(method: string, path: string, body?: object | string): Promise<Answer> {
    return send(method, `${this.gatewayUrl}/v1/tenants/${this.id}${path}`, this.#apiKey, body);
  }
}

/** A body that is a string is a signed policy. */
async function send<Answer>(method: string, url: string, token: string, body?: object | string): Promise<Answer> {
  const signed = typeof body === "string";
  const response = await fetch(url, {
    method,
    headers: { authorization: `Bearer ${token}`, "content-type": signed ? "application/jose" : "application/json" },
    body: signed ? body : JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`The gateway answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as Answer;
}
