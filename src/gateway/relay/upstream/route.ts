import { failure, sessionNotFound } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import { relink } from "./links.ts";
import type { Reply } from "./reply.ts";
import type { Link } from "./send.ts";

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
  async request(attempt: (link: Link) => Promise<Reply>): Promise<Reply> {
    const reply = await attempt(this.link);
    if (!reply.wasTurnedAway) return reply;
    if (!this.link.chosen) return this.#onClientSession(reply);
    const link = await relink(this.#exchange, reply);
    if (!link) return reply;
    this.link = link;
    return attempt(link);
  }

  #onClientSession(reply: Reply): Reply {
    if (reply.status !== 404 && !reply.hasModernError) return reply;
    if (this.link.direct) throw sessionNotFound();
    throw failure("session_ended", "The session that this view joined has ended. Open the view again.");
  }
}
