import { GatewayError } from "../host/errors.ts";

const STORAGE_KEY = "sallyport.session";

export interface CallOptions {
  /** Parameters that are undefined or empty are left out. */
  query?: Record<string, string | number | undefined>;
  /** An object is posted as JSON. Text is a JWS, and is put. */
  body?: object | string;
  signal?: AbortSignal;
}

/** A tenant and the API key that the console acts with. It lasts as long as the browser's tab. */
export class Session {
  readonly tenant: string;
  readonly #apiKey: string;

  constructor(tenant: string, apiKey: string) {
    this.tenant = tenant;
    this.#apiKey = apiKey;
  }

  static restore(): Session | undefined {
    const stored = sessionStorage.getItem(STORAGE_KEY);
    return stored === null ? undefined : new Session(...(JSON.parse(stored) as [string, string]));
  }

  remember(): void {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify([this.tenant, this.#apiKey]));
  }

  /** Loading the page afresh also drops every token, draft and app. */
  end(): void {
    sessionStorage.removeItem(STORAGE_KEY);
    location.replace(`/console?${new URLSearchParams({ tenant: this.tenant })}`);
  }

  /** Calls a route under `/v1/tenants/{tenant}`. */
  async call<Answer>(path: string, { query = {}, body, signal }: CallOptions = {}): Promise<Answer> {
    const url = new URL(`/v1/tenants/${encodeURIComponent(this.tenant)}${path}`, location.origin);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined && value !== "") url.searchParams.set(name, String(value));
    }
    const isJws = typeof body === "string";
    const response = await fetch(url, {
      method: body === undefined ? "GET" : isJws ? "PUT" : "POST",
      headers: {
        authorization: `Bearer ${this.#apiKey}`,
        ...(body !== undefined && { "content-type": isJws ? "application/jose" : "application/json" }),
      },
      body: isJws ? body : JSON.stringify(body),
      signal,
    }).catch((cause: unknown) => {
      signal?.throwIfAborted();
      throw new Error("The gateway cannot be reached.", { cause });
    });
    if (!response.ok) throw new GatewayError(response.status, await response.json().catch(() => undefined));
    return response.json();
  }
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof GatewayError && error.code === code;
}

/** For `catch`: an answer with this problem code becomes `undefined`. */
export function unless(code: string): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, code)) throw error;
  };
}
