import { DurableObject } from "cloudflare:workers";
import { Grants } from "../credentials/grants.ts";
import type { Env } from "../env.ts";
import { UserStorage } from "./user-storage.ts";

/** One user's state. Each part is an RPC target with its own tables: `stub.limits.take(…)`. */
export class UserObject extends DurableObject<Env> {
  readonly #storage = new UserStorage(this.ctx, this.env);
  readonly #grants = new Grants(this.#storage);

  get grants(): Grants {
    return this.#grants;
  }

  async erase(): Promise<void> {
    await this.#storage.erase();
  }
}
