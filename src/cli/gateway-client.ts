import type { IncomingMessage } from "node:http";
import { type Deployment, type DeploymentJson, deploymentFrom } from "../policy/deployment.ts";
import { parseJson } from "../policy/text/parse-json.ts";
import { Failure } from "./failure.ts";
import { type HttpAnswer, openHttp, readAnswer } from "./http.ts";
import { apiKey, operatorToken } from "./project/credentials.ts";
import { type Environment, type GlobalOptions, loadEnvironment, requireTenant } from "./project/environment.ts";

type Query = Record<string, string | number | undefined>;

export interface Call {
  query?: Query;
  /** A string is a compact JWS; anything else is sent as JSON. */
  body?: unknown;
  /** JSON text to send as it is. */
  json?: string;
}

export interface OperatorOptions extends GlobalOptions {
  data?: string;
}

/** The gateway's API below one path, under one credential. A refusal is thrown as a `Failure`. */
export class GatewayClient {
  readonly environment: Environment;
  readonly #prefix: string;
  readonly #token: string | undefined;

  constructor(environment: Environment, prefix: string, token?: string) {
    this.environment = environment;
    this.#prefix = prefix;
    this.#token = token;
  }

  async open(method: string, path: string, { query = {}, body, json }: Call = {}): Promise<IncomingMessage> {
    const url = new URL(this.#prefix + path, this.environment.gateway);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const isJws = typeof body === "string";
    const text = isJws ? body : (json ?? JSON.stringify(body));
    const headers = {
      ...(this.#token && { authorization: `Bearer ${this.#token}` }),
      ...(text && { "content-type": isJws ? "application/jose" : "application/json" }),
    };
    const response = await openHttp(url, { method, headers, body: text, resolve: this.environment.resolve });
    if ((response.statusCode ?? 0) >= 300) throw refusal(url, await readAnswer(url, response));
    return response;
  }

  async send<Answer>(method: string, path: string, call?: Call): Promise<Answer> {
    const { gateway } = this.environment;
    const answer = await readAnswer(gateway, await this.open(method, path, call));
    const body = answer.status === 204 ? {} : parseJson(answer.text);
    if (!body) throw refusal(gateway, answer);
    return body as Answer;
  }

  /** Every item of a paged list, whose pages hold them under `field`. */
  async list<Item>(path: string, field: string, query: Query = {}): Promise<Item[]> {
    const items: Item[] = [];
    let cursor: string | undefined;
    do {
      const page = await this.send<Record<string, unknown>>("GET", path, { query: { ...query, cursor } });
      items.push(...(page[field] as Item[]));
      cursor = page.cursor as string | undefined;
    } while (cursor);
    return items;
  }
}

/** A name as one segment of a path. URLs resolve "." and ".." however they are escaped. */
export function segment(name: string): string {
  if (/^\.{0,2}$/.test(name)) throw new Failure("usage", `"${name}" is not a valid name.`);
  return `/${encodeURIComponent(name)}`;
}

export function tenantClient(environment: Environment, token: string = apiKey(environment)): GatewayClient {
  return new GatewayClient(environment, `/v1/tenants${segment(requireTenant(environment))}`, token);
}

export async function asTenant(options: GlobalOptions): Promise<GatewayClient> {
  return tenantClient(await loadEnvironment(options));
}

export async function asOperator(options: OperatorOptions): Promise<GatewayClient> {
  const environment = await loadEnvironment(options);
  return new GatewayClient(environment, "/v1", operatorToken(environment, options.data));
}

export async function readDeployment(environment: Environment): Promise<Deployment> {
  return deploymentFrom(await new GatewayClient(environment, "/v1").send<DeploymentJson>("GET", "/deployment"));
}

/** Whether `error` is the gateway's problem with this `code`. */
export function isProblem(error: unknown, code: string): error is Failure {
  return error instanceof Failure && error.details.code === code;
}

interface Problem {
  code?: string;
  detail?: string;
  faults?: { path: (string | number)[]; message: string }[];
}

function refusal(url: URL, { status, text }: HttpAnswer): Failure {
  const { code, detail, faults } = (parseJson(text) ?? {}) as Problem;
  if (!code)
    return new Failure("unavailable", `${url.origin} answered ${status}, and not as Sallyport does.`, { status });
  const lines = [
    `${detail} (${code})`,
    ...(faults ?? []).map(({ path, message }) => `  ${path.join(".")}: ${message}`),
  ];
  return new Failure(kindOf(status), lines, { status, code, faults });
}

function kindOf(status: number): Failure["kind"] {
  if (status === 401 || status === 403) return "unauthorized";
  if (status === 409) return "conflict";
  return status === 429 || status >= 500 ? "unavailable" : "rejected";
}
