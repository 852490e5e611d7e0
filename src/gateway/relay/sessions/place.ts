import { after, type Eventually } from "../../eventually.ts";
import { APP_HOST } from "../bridge.ts";
import { failure, sessionNotFound } from "../errors.ts";
import type { Exchange } from "../exchange.ts";
import type { Link } from "../upstream/send.ts";
import { type ClientSession, openSession } from "./sealed.ts";

/** Where a request stands among sessions. */
export interface Place {
  /** The upstream session that the caller owns or has joined. Without one, the relay chooses the link. */
  link?: Link;
  /** Set where the relay answered this client's handshake. */
  nonce?: string;
}

/** Reads the session id that a legacy client sent, and the one that a view was opened with. */
export function findPlace(exchange: Exchange, sealed: string | null, version: string | null): Eventually<Place> {
  const { caller } = exchange;
  return after(sealed === null ? undefined : openSession(exchange, sealed), (sent) => {
    if (sealed !== null && !sent) throw sessionNotFound();
    if (exchange.era === "legacy") exchange.client = sent?.kind === "bridged" ? sent.client : APP_HOST;
    if (sent?.kind !== "direct") return joinedPlace(exchange, sent?.nonce);
    // A view that holds another's session id is a guest there, as if it had been opened with it.
    const isOwner = caller.actor !== "app" || caller.app === sent.app;
    return { link: linkTo(sent, isOwner, isOwner ? version : sent.version), nonce: undefined };
  });
}

function joinedPlace(exchange: Exchange, nonce: string | undefined): Eventually<Place> {
  const { session } = exchange.caller;
  if (session === undefined) return { link: undefined, nonce };
  return after(openSession(exchange, session), (joined) => {
    if (joined) return { link: joined.kind === "direct" ? linkTo(joined, false, joined.version) : undefined, nonce };
    throw failure("session_ended", "The session that this view was opened with is not this user's, at this upstream.");
  });
}

function linkTo(
  { session, account }: ClientSession & { kind: "direct" },
  direct: boolean,
  version: string | null,
): Link {
  return { era: "legacy", version, session, account, direct, chosen: false };
}
