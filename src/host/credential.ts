/** A view's token ends with the token that opened it, so a renewed one can be at its own last moment. */
const MAX_RENEWALS = 2;

/** Holds something that carries a token, fetching it on first use and again when the gateway rejects it. */
export class Credential<Held extends { token: string }> {
  readonly #obtain: () => Promise<Held>;
  #held: Promise<Held> | undefined;

  constructor(obtain: () => Promise<Held>) {
    this.#obtain = obtain;
  }

  get(): Promise<Held> {
    this.#held ??= this.#obtain().catch((error: unknown) => {
      this.#held = undefined;
      throw error;
    });
    return this.#held;
  }

  /**
   * `fetch` with the token. The gateway answers 401 before it does anything, so a retry is safe. Renewing on that
   * answer needs no timer and no agreement between clocks, and covers a revoked token too.
   */
  async fetch(url: string, init: RequestInit & { headers?: Record<string, string> } = {}): Promise<Response> {
    for (let renewals = 0; ; renewals++) {
      const used = this.get();
      const headers = { ...init.headers, authorization: `Bearer ${(await used).token}` };
      const response = await fetch(url, { ...init, headers }).catch(withLikelyCause);
      if (response.status !== 401 || renewals === MAX_RENEWALS) return response;
      // Requests that fail together share one renewal.
      if (this.#held === used) this.#held = undefined;
    }
  }
}

/** A browser reports a refusal by CORS just as it does a network failure. */
function withLikelyCause(cause: unknown): never {
  if (!(cause instanceof TypeError)) throw cause;
  throw new TypeError(`${cause.message} (is the gateway up, and this page's origin in hostOrigins?)`, { cause });
}

/** A token, or a callback that returns a fresh one each time it is called. */
export type TokenSource = string | (() => string | { token: string } | Promise<string | { token: string }>);

export function tokenCredential(source: TokenSource): Credential<{ token: string }> {
  return new Credential(async () => {
    const given = typeof source === "string" ? source : await source();
    return typeof given === "string" ? { token: given } : given;
  });
}

export type Bearer = Pick<Credential<{ token: string }>, "fetch" | "get">;
