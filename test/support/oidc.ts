// A real OpenID provider on loopback. Its development login takes any name and password.
import { randomUUID } from "node:crypto";
import { exportJWK, generateKeyPair, jwtVerify, SignJWT } from "jose";
import Provider from "oidc-provider";
import { listen } from "./upstreams.ts";

export async function startOidcProvider() {
  const { origin: issuer, server, stop } = await listen();
  const { privateKey, publicKey } = await generateKeyPair("RS256", { extractable: true });
  const provider = new Provider(issuer, {
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: [randomUUID()] },
    scopes: ["openid", "offline_access", "read"],
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    ttl: { AccessToken: 600, Grant: 600, Interaction: 600, RefreshToken: 600, Session: 600 },
    features: {
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_context, audience) => ({ scope: "read", audience, accessTokenFormat: "jwt" }),
      },
    },
  });
  server.on("request", provider.callback());

  return {
    issuer,
    stop,
    /** Its entry under a policy's `issuers`. */
    entry: { issuer, jwksUrl: `${issuer}/jwks`, scopes: ["read"] },
    /** An access token as it would issue one. */
    sign: (sub, aud) =>
      new SignJWT({ iss: issuer, sub, aud, scope: "read" })
        .setProtectedHeader({ alg: "RS256" })
        .setExpirationTime("10m")
        .sign(privateKey),
    /** The subject of a bearer token that it issued for `audience`. */
    accountOf: (authorization, audience) =>
      jwtVerify(authorization?.replace("Bearer ", "") ?? "", publicKey, { issuer, audience }).then(
        ({ payload }) => payload.sub,
        () => undefined,
      ),
    /** Logs in and consents with a `newVisitor`, and gives the URL that the provider then sends it to. */
    async signIn(visit, authorizationUrl, login) {
      let url = String(authorizationUrl);
      while (url.startsWith(`${issuer}/`)) {
        let page = await visit(url);
        const prompt = /name="prompt" value="(\w+)"/.exec(page.body)?.[1];
        if (prompt) page = await visit(url, { form: { prompt, login, password: "any" } });
        if (!page.location) throw new Error(`The provider answered ${page.status}: ${page.body}`);
        url = page.location;
      }
      return url;
    },
  };
}

/** Signs in and consents on the provider's pages, in a browser. */
export async function logIn(page, provider, login) {
  await page.waitForURL(`${provider.issuer}/**`);
  await page.locator("[name=login]").fill(login);
  await page.locator("[name=password]").fill("any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
}
