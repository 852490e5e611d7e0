import { DurableObject } from "cloudflare:workers";
import { Grants } from "../credentials/grants.ts";
import type { Env } from "../env.ts";
import { Sessions } from "../relay/sessions/sessions.ts";
import { UserStorage } from "./user-storage.ts";

/** One user's state. Each part is an RPC target with its own tables: `stub.limits.take(…)`. */
export class UserObject extends DurableObject<Env> {
  readonly #storage = new UserStorage(this.ctx, this.env);
  readonly #grants = new Grants(this.#storage);
  readonly #sessions = new Sessions(this.#storage);

  get grants(): Grants {
    return this.#grants;
  }

  get sessions(): Sessions {
    return this.#sessions;
  }

  /** Streams travel best over fetch, so HTTP+SSE connections are reached this way. */
  override fetch(request: Request): Promise<Response> {
    return this.#sessions.fetchOverSse(request);
  }

  async erase(): Promise<void> {
    this.#sessions.closeAll();
    await this.#storage.erase();
  }
}
