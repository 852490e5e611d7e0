import { DurableObject } from "cloudflare:workers";
import { Grants } from "../credentials/grants.ts";
import type { Env } from "../env.ts";
import { Sessions } from "../relay/sessions/sessions.ts";
import { Admission } from "../rules/admission.ts";
import { Approvals } from "../rules/approvals.ts";
import { sweepRules } from "../rules/tables.ts";
import { UserStorage } from "./user-storage.ts";

/** One user's state. Each part is an RPC target with its own tables: `stub.approvals.read(…)`. */
export class UserObject extends DurableObject<Env> {
  readonly #storage = new UserStorage(this.ctx, this.env);
  readonly #admission = new Admission(this.#storage);
  readonly #approvals = new Approvals(this.#storage);
  readonly #grants = new Grants(this.#storage);
  readonly #sessions = new Sessions(this.#storage);

  get admission(): Admission {
    return this.#admission;
  }

  get approvals(): Approvals {
    return this.#approvals;
  }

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

  override async alarm(): Promise<void> {
    await sweepRules(this.#storage);
  }

  async erase(): Promise<void> {
    this.#sessions.closeAll();
    await this.#storage.erase();
  }
}
