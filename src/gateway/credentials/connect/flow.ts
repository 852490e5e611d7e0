// A connect link names no user and carries no authority. The browser that opens it has to show who its user is, and
// a cookie then ties the authorization server's answer to that browser. So there is nothing to forward to a victim:
// not the link, not the authorization URL, not the callback.
import type { Context } from "hono";
import type { IssuerPolicy } from "../../../policy/credentials-schema.ts";
import { decideUpstream } from "../../../policy/decide.ts";
import { recordChange } from "../../audit/record.ts";
import { authenticate, type Caller, isCurrent } from "../../auth/caller.ts";
import type { Gateway } from "../../context.ts";
import { allowsOrigin } from "../../cors.ts";
import { loadTenant } from "../../tenants/state.ts";
import { forgetAccessToken } from "../access-tokens.ts";
import { isHeaderValue } from "../credential.ts";
import { clientDocument } from "../oauth/client.ts";
import { findOAuthUpstream, grantSlot, grantsOf, incarnation } from "../slots.ts";
import { grantLeg, issuerSlug, type Link, signInIssuers, signInLeg } from "./legs.ts";
import { ConnectFailure, connectedPage, failurePage, startPage } from "./pages.ts";
import { arrive, ForeignTrip, redeem, setOut } from "./trip.ts";

const STEPS = { show, start, signedIn, finish, describeClient };

export type Step = keyof typeof STEPS;

export async function runStep(step: Step, c: Context, gateway: Gateway): Promise<Response> {
  c.header("Cache-Control", "no-store");
  // Keeps the callback's code from other sites. With "no-referrer", our own form would lose its Origin.
  c.header("Referrer-Policy", "same-origin");
  try {
    const tenant = await loadTenant(gateway, c.req.param("tenant") ?? "");
    const upstream = tenant && !tenant.suspended && findOAuthUpstream(tenant, c.req.param("upstream") ?? "");
    if (!tenant || !upstream) throw noSuchLink();
    return await STEPS[step](c, { gateway, tenant, upstream });
  } catch (error) {
    // Whoever began that trip could use its code, so leave none in the address bar for the user to be asked for.
    const { pathname, search } = new URL(c.req.url);
    if (error instanceof ForeignTrip && search) return c.redirect(`${pathname}#`, 303);
    if (error instanceof ConnectFailure) return failurePage(c, error);
    throw error;
  }
}

function show(c: Context, { tenant, upstream }: Link): Promise<Response> {
  return startPage(
    c,
    tenant.id,
    upstream.name,
    signInIssuers(tenant).map(({ issuer }) => issuer),
  );
}

async function start(c: Context, link: Link): Promise<Response> {
  const form = new URLSearchParams(await c.req.text());
  // Anyone can send any Origin, but not from a victim's browser, and that is where the cookie has to land.
  const sender = c.req.header("Origin") ?? "null";
  const vouching = sender === link.gateway.config.gatewayUrl.origin ? (form.get("opener") ?? sender) : sender;
  if (!allowsOrigin(link.gateway, link.tenant, vouching)) {
    const advice = `Add ${vouching} to hostOrigins if it is yours.`;
    throw new ConnectFailure(
      403,
      "The page that sent you here may not connect accounts.",
      vouching === "null" ? "The browser sent no Origin." : advice,
    );
  }
  if (form.has("issuer"))
    return setOut(
      c,
      link,
      signInLeg(
        link,
        findIssuer(link, ({ issuer }) => issuer === form.get("issuer")),
      ),
    );
  return setOut(c, link, grantLeg(link), await identify(link, form.get("token") ?? ""));
}

async function signedIn(c: Context, link: Link): Promise<Response> {
  const leg = signInLeg(link, issuerOfPath(c, link));
  const { accessToken } = await redeem(c, link, leg, await arrive(c, link, leg));
  return setOut(c, link, grantLeg(link), await identify(link, accessToken));
}

async function finish(c: Context, link: Link): Promise<Response> {
  const { gateway, tenant, upstream } = link;
  const leg = grantLeg(link);
  const trip = await arrive(c, link, leg);
  const { caller } = trip;
  if (!caller || !isCurrent(tenant, caller)) throw notSignedIn();
  const slot = grantSlot(caller.user, upstream);
  // A view may not disconnect, and the grant serves all of its user's calls, not the view's alone.
  if (caller.actor === "app" && (await grantsOf(gateway, tenant, caller.user).has(slot))) {
    throw new ConnectFailure(409, "An account is already connected. Disconnect it first.");
  }
  const grant = await redeem(c, link, leg, trip);
  const { subject, issuer } = caller;
  await recordChange(gateway.env, tenant, {
    kind: "upstream_connected",
    by: `user:${subject}`,
    subject,
    issuer,
    upstream: upstream.name,
  });
  await grantsOf(gateway, tenant, caller.user).save(slot, grant);
  forgetAccessToken({ tenant, owner: caller.user, upstream: upstream.name });
  return connectedPage(c, upstream.name);
}

async function describeClient(c: Context, link: Link): Promise<Response> {
  if (c.req.param("incarnation") !== incarnation(link.tenant)) throw noSuchLink();
  const leg = c.req.param("issuer") ? signInLeg(link, issuerOfPath(c, link)) : grantLeg(link);
  return c.json(clientDocument(link.tenant, leg.redirectUri));
}

async function identify({ gateway, tenant, upstream }: Link, token: string): Promise<Caller> {
  if (!isHeaderValue(token)) throw notSignedIn();
  const request = new Request(gateway.config.gatewayUrl, { headers: { Authorization: `Bearer ${token}` } });
  const caller = await authenticate(gateway, tenant, request, upstream.name);
  if (!caller) throw notSignedIn();
  if (!tenant.policy || !decideUpstream(tenant.policy, caller, upstream.name).allow) {
    throw new ConnectFailure(403, "Your account may not use this service.");
  }
  return caller;
}

function issuerOfPath(c: Context, link: Link): IssuerPolicy {
  return findIssuer(link, (issuer) => issuerSlug(issuer) === c.req.param("issuer"));
}

function findIssuer({ tenant }: Link, matches: (issuer: IssuerPolicy) => boolean): IssuerPolicy {
  const issuer = signInIssuers(tenant).find(matches);
  if (!issuer) throw noSuchLink();
  return issuer;
}

function noSuchLink(): ConnectFailure {
  return new ConnectFailure(404, "This link leads to no service that can be connected.");
}

function notSignedIn(): ConnectFailure {
  return new ConnectFailure(403, "Your session is not valid. Sign in to the app again, then connect.");
}
