import { startAuthorization, validateAuthorizationResponseIssuer } from "@modelcontextprotocol/client";
import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import type { CookieOptions } from "hono/utils/cookie";
import type { Caller } from "../../auth/caller.ts";
import { randomText, sha256, timingSafeEqual } from "../../bytes.ts";
import { isObjectFailure } from "../../failure.ts";
import { readSecret } from "../../tenants/secrets.ts";
import { clientFor, retireClient } from "../oauth/client.ts";
import { describeCode, describeFailure, isUnknownClient } from "../oauth/failure.ts";
import { exchangeCode, type Grant } from "../oauth/token-endpoint.ts";
import type { Leg, Link } from "./legs.ts";
import { ConnectFailure } from "./pages.ts";

const PURPOSE = "connect-trip";
const TRIP_SECONDS = 600;

/** Kept in a sealed cookie and nowhere else, so only the browser that set out can come back. */
interface Trip {
  state: string;
  codeVerifier: string;
  issuer: string;
  expiresAt: number;
  /** Whose account the grant is for. */
  caller?: Caller;
}

export class ForeignTrip extends ConnectFailure {
  constructor() {
    super(400, "This sign-in was not started in this browser, or it has expired. Start again from the app.");
  }
}

/** Sends the browser to the leg's authorization server. */
export async function setOut(c: Context, link: Link, leg: Leg, caller?: Caller): Promise<Response> {
  const { gateway, tenant } = link;
  await secretOf(link, leg);
  const state = randomText();
  const { issuer, authorizationUrl, codeVerifier } = await explained(async () => {
    const discovery = await leg.discover();
    const { server, scopes, resource } = discovery;
    const client = await clientFor(gateway, tenant, discovery, leg.redirectUri, leg.clientId);
    const request = { metadata: server, clientInformation: client.information, redirectUrl: leg.redirectUri };
    return {
      issuer: server.issuer,
      ...(await startAuthorization(server.issuer, { ...request, scope: scopes.join(" "), state, resource })),
    };
  });

  const expiresAt = Date.now() + TRIP_SECONDS * 1000;
  const trip: Trip = { state, codeVerifier, issuer, expiresAt, caller: caller && forCookie(caller, expiresAt) };
  const sealed = await gateway.config.keyring.seal(PURPOSE, bindingOf(link, leg), JSON.stringify(trip));
  setCookie(c, await cookieName(leg), sealed, { ...cookieOptions(leg), maxAge: TRIP_SECONDS });
  return c.redirect(authorizationUrl.href, 303);
}

/** The trip that this request comes back from. Nothing else in the request counts unless this browser began it. */
export async function arrive(c: Context, link: Link, leg: Leg): Promise<Trip> {
  const name = await cookieName(leg);
  const sealed = getCookie(c, name, cookieOptions(leg).prefix);
  const text = sealed && (await link.gateway.config.keyring.open(PURPOSE, bindingOf(link, leg), sealed));
  const trip = text ? (JSON.parse(text) as Trip) : undefined;
  if (!trip || Date.now() >= trip.expiresAt || !timingSafeEqual(c.req.query("state") ?? "", trip.state)) {
    throw new ForeignTrip();
  }
  deleteCookie(c, name, cookieOptions(leg));
  return trip;
}

/** Exchanges the code that the browser brought back. */
export async function redeem(c: Context, link: Link, leg: Leg, { issuer, codeVerifier }: Trip): Promise<Grant> {
  const { gateway, tenant } = link;
  const { code, error = "", iss } = c.req.query();
  const secret = await secretOf(link, leg);
  return explained(async () => {
    const discovery = await leg.discover();
    const { server, resource } = discovery;
    if (server.issuer !== issuer)
      throw new ConnectFailure(409, "The service's sign-in has changed. Start again from the app.");
    // RFC 9207, which covers error responses too.
    const issParameterSupported = server.authorization_response_iss_parameter_supported === true;
    validateAuthorizationResponseIssuer({ iss, expectedIssuer: issuer, issParameterSupported });
    if (!code)
      throw new ConnectFailure(
        403,
        "Access was not granted.",
        `The authorization server answered ${describeCode(error)}.`,
      );

    const client = await clientFor(gateway, tenant, discovery, leg.redirectUri, leg.clientId);
    try {
      const response = { authorizationCode: code, iss, codeVerifier, redirectUri: leg.redirectUri };
      return await exchangeCode(gateway.config, { server, client, resource }, secret, response);
    } catch (failure) {
      if (isUnknownClient(failure)) await retireClient(gateway, tenant, client);
      throw failure;
    }
  });
}

async function explained<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof ConnectFailure || isObjectFailure(error)) throw error;
    throw new ConnectFailure(
      502,
      "Signing in to the service failed. Try again later.",
      `Cause: ${describeFailure(error)}.`,
    );
  }
}

async function secretOf({ tenant }: Link, { secretName }: Leg): Promise<string | undefined> {
  const secret = secretName && (await readSecret(tenant, secretName));
  if (secretName && !secret) {
    throw new ConnectFailure(
      503,
      "This service is not set up yet.",
      "Store the secret that the upstream's auth names.",
    );
  }
  return secret;
}

/** Enough to notice a revocation, and small enough for a cookie. The token may run out while the user signs in. */
function forCookie({ subject, issuer, user, actor, issuedAt, mintedBy }: Caller, expiresAt: number): Caller {
  return { subject, issuer, user, actor, issuedAt, mintedBy, expiresAt, claims: {} };
}

function bindingOf({ tenant }: Link, { redirectUri, terms }: Leg): string {
  return JSON.stringify([tenant.objectId, redirectUri, terms]);
}

async function cookieName({ redirectUri }: Leg): Promise<string> {
  return `sallyport-connect-${(await sha256(redirectUri)).slice(0, 16)}`;
}

/** `__Host-` keeps a sibling domain from planting its own trip in the user's browser. Plain http is loopback only. */
function cookieOptions({ redirectUri }: Leg): CookieOptions {
  return {
    httpOnly: true,
    sameSite: "Lax",
    path: "/",
    ...(redirectUri.startsWith("https:") && { prefix: "host", secure: true }),
  };
}
