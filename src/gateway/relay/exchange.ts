import type { CompiledPolicy } from "../../policy/compile.ts";
import type { Decision, Denial } from "../../policy/decide.ts";
import type { UpstreamPolicy } from "../../policy/schema.ts";
import { recordDecision } from "../audit/record.ts";
import type { RunningEvent } from "../audit/running.ts";
import type { Caller } from "../auth/caller.ts";
import type { Gateway } from "../context.ts";
import { upstreamHeaders } from "../credentials/headers.ts";
import type { Tenant } from "../tenants/tenant.ts";
import { Deadline } from "./deadline.ts";
import { failure, type RelayError, refusal, sessionLost } from "./errors.ts";
import type { Named } from "./methods.ts";
import type { Era } from "./protocol.ts";
import type { Link } from "./upstream/send.ts";

export const REQUEST_ID_HEADER = "sallyport-request-id";

/** How a client describes itself, as JSON texts. */
export interface ClientProfile {
  capabilities?: string;
  info?: string;
}

/** One caller's dealings with one upstream, for the length of one HTTP request. */
export class Exchange {
  readonly gateway: Gateway;
  /** As it was when the request came. Only a long-lived stream follows later changes. */
  tenant: Tenant;
  readonly caller: Caller;
  /** The upstream's name in the policy. */
  readonly name: string;
  readonly requestId: string;
  /** For whatever answer the client gets. */
  readonly responseHeaders: Record<string, string>;
  readonly deadline: Deadline;
  era: Era = "legacy";
  client: ClientProfile = {};
  /** Headers for every request to the upstream: its credentials and the caller's trace context. */
  credentials: Record<string, string> = {};
  trace: Record<string, string> | undefined;
  /** See `Credential`. Known once the credentials are loaded. */
  account: string | undefined;
  #closers: ((outcome: string | number) => void)[] = [];
  #outcome: string | number | undefined;

  constructor(
    gateway: Gateway,
    tenant: Tenant,
    caller: Caller,
    name: string,
    responseHeaders: Record<string, string> = {},
  ) {
    this.gateway = gateway;
    this.tenant = tenant;
    this.caller = caller;
    this.name = name;
    this.requestId = responseHeaders[REQUEST_ID_HEADER] ?? crypto.randomUUID();
    this.responseHeaders = responseHeaders;
    this.deadline = new Deadline(tenant.policy?.upstreams.get(name)?.source.timeoutSeconds ?? 0);
  }

  /** Refuses the request if the tenant has none in force. */
  get policy(): CompiledPolicy {
    const { suspended, policy } = this.tenant;
    if (suspended || !policy) throw refusal({ allow: false, reason: suspended ? "tenant_suspended" : "no_policy" });
    return policy;
  }

  get upstream(): UpstreamPolicy {
    const upstream = this.policy.upstreams.get(this.name);
    if (!upstream) throw refusal({ allow: false, reason: "upstream_not_allowed" });
    return upstream.source;
  }

  /** Names this user at this upstream, for whatever no other may share. Only the last part is free text. */
  get scope(): string {
    return `${this.tenant.objectId} ${this.name} ${this.upstream.url} ${this.caller.user}`;
  }

  /** Writes a permission to the log now. It reaches the trail when the exchange closes, unless it is finished sooner. */
  recordPermit(method: string, named: Named | undefined, decision: Decision): RunningEvent {
    const event = this.#record(method, named, decision);
    this.onClose((outcome) => event.finish(outcome));
    return event;
  }

  recordDenial(method: string, named: Named | undefined, denial: Denial): void {
    this.#record(method, named, denial).finish("refused");
  }

  #record(method: string, named: Named | undefined, decision: Decision): RunningEvent {
    const { requestId, name: upstream } = this;
    const resource = named?.resource ?? named?.template;
    const request = { requestId, upstream, method, tool: named?.tool, resource, prompt: named?.prompt };
    return recordDecision(this.gateway, this.tenant, this.caller, request, decision);
  }

  /** Refuses a link to a client's session that was opened for another account. */
  async loadCredentials(link?: Link): Promise<void> {
    const credentials = await upstreamHeaders(this.gateway, this.tenant, this.caller, this.name);
    if (!credentials.allow) throw refusal(credentials);
    if (link && link.account !== credentials.account) throw sessionLost(link.direct);
    this.credentials = credentials.headers;
    this.account = credentials.account;
  }

  get isClosed(): boolean {
    return this.#outcome !== undefined;
  }

  /** Runs `act` if the exchange is still open after `ms`. */
  ifSlowerThan(ms: number, act: () => void): void {
    const alarm = this.deadline.alarm(ms, act);
    this.onClose(() => this.deadline.cancel(alarm));
  }

  /** Runs `closer` once, however the exchange ends; at once if it has. */
  onClose(closer: (outcome: string | number) => void): void {
    if (this.#outcome === undefined) this.#closers.push(closer);
    else closer(this.#outcome);
  }

  /** `outcome` goes to the trail: a word, or the HTTP status of an answer that was not read. */
  close(outcome: string | number): void {
    if (this.#outcome !== undefined) return;
    this.#outcome = outcome;
    this.deadline.pause();
    for (const closer of this.#closers) closer(outcome);
  }

  /** Ends the exchange from outside: whatever waits on the upstream gets `error`. */
  interrupt(error: RelayError): void {
    this.deadline.end(error);
    this.close(error.reason);
  }

  /** The runtime keeps a signal's listener until a full collection, so the listener lets go of the exchange. */
  disconnectOn(signal: AbortSignal): void {
    const open: { exchange?: Exchange } = { exchange: this };
    signal.addEventListener("abort", disconnector(open));
    this.onClose(() => (open.exchange = undefined));
  }

  /** The client has gone. Only in the modern era does that ask the upstream to stop. */
  disconnect(): void {
    this.interrupt(failure(this.era === "modern" ? "cancelled" : "disconnected", "The client closed the request."));
  }
}

/** Made out here, where a closure has nothing else to keep alive. */
function disconnector(open: { exchange?: Exchange }): () => void {
  return () => open.exchange?.disconnect();
}
