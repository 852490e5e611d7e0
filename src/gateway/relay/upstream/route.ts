import { hasReason, sessionLost } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import { hasLostSession, relink } from "./links.ts";
import type { Reply } from "./reply.ts";
import type { Link } from "./send.ts";

/** One to find that the upstream keeps sessions, and one more if the stored session has been lost meanwhile. */
const MAX_RELINKS = 2;

type Attempt = (link: Link) => Promise<Reply>;

/** The link that an exchange's requests take, which changes if the upstream does. */
export class Route {
  link: Link;
  readonly #exchange: Exchange;

  constructor(exchange: Exchange, link: Link) {
    this.#exchange = exchange;
    this.link = link;
  }

  /**
   * Makes a request. It is made again only if the upstream turned it away, and has since shown that it speaks
   * another era or has lost the session: then it cannot have run.
   */
  request(attempt: Attempt, relinks = MAX_RELINKS): Promise<Reply> {
    return attempt(this.link).then(
      (reply) => (reply.wasTurnedAway ? this.#afterRefusal(reply, attempt, relinks) : reply),
      (thrown) => this.#afterFailure(thrown, attempt),
    );
  }

  async #afterRefusal(reply: Reply, attempt: Attempt, relinks: number): Promise<Reply> {
    if (!this.link.chosen) return this.#onClientSession(reply);
    return relinks > 0 && (await this.#relink()) ? this.request(attempt, relinks - 1) : reply;
  }

  /** Some servers answer 401 to a session that they have lost, and the relay would keep that session for ever. */
  async #afterFailure(thrown: unknown, attempt: Attempt): Promise<Reply> {
    const mayBeLost = this.link.chosen && this.link.session && hasReason(thrown, "upstream_unauthorized");
    if (mayBeLost && (await this.#relink())) return attempt(this.link);
    throw thrown;
  }

  async #relink(): Promise<boolean> {
    const link = await relink(this.#exchange, this.link);
    if (link) this.link = link;
    return link !== undefined;
  }

  async #onClientSession(reply: Reply): Promise<Reply> {
    const isLost = reply.status === 404 || reply.hasModernError || (await hasLostSession(this.#exchange, this.link));
    if (isLost) throw sessionLost(this.link.direct);
    return reply;
  }
}
