// A small OAuth authorization server that tests can steer, and a way through the connect flow without a browser.
import { createHash, randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import { fetchHost } from "./gateway.ts";
import { listen, startMock, textResult, tool } from "./upstreams.ts";

/**
 * Grants at once, to the account in the authorization URL's `account`. Refresh tokens rotate, and a spent one is
 * refused. Its fields may be changed while it runs.
 */
export async function startAuthorizationServer(options = {}) {
  const server = {
    lifetimeSeconds: 3600,
    /** Starts every token, code verifier aside, and every client secret that it issues. */
    prefix: "issued",
    /** Overrides for its metadata. */
    metadata: {},
    /** Client id → secret, if it has one. */
    clients: new Map(),
    /** Gets each request first, as { path, params, headers }, and returns true if it has answered. */
    intercept: undefined,
    ...options,
    requests: [],
    /** Token → { account, clientId, resource }. */
    accessTokens: new Map(),
    refreshTokens: new Map(),
    tokenRequests: (type) => server.requests.filter(({ params }) => params.grant_type === type),
    accountOf: (authorization) => server.accessTokens.get(authorization?.replace("Bearer ", ""))?.account,
  };
  const codes = new Map();
  const fresh = () => `${server.prefix}-${randomUUID()}`;

  function issue(grant, refreshable) {
    const tokens = { token_type: "Bearer", access_token: fresh(), expires_in: server.lifetimeSeconds };
    server.accessTokens.set(tokens.access_token, grant);
    if (!refreshable) return tokens;
    const refreshToken = fresh();
    server.refreshTokens.set(refreshToken, grant);
    return { ...tokens, refresh_token: refreshToken };
  }

  function spend(map, key) {
    const value = map.get(key);
    map.delete(key);
    return value;
  }

  const routes = {
    "/.well-known/oauth-authorization-server": () => ({
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
      revocation_endpoint: `${origin}/revoke`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
      authorization_response_iss_parameter_supported: true,
      ...server.metadata,
    }),
    "/register": ({ params }) => {
      const client = { client_id: randomUUID(), client_secret: fresh() };
      server.clients.set(client.client_id, client.client_secret);
      return { ...params, ...client, token_endpoint_auth_method: "client_secret_basic" };
    },
    "/authorize": ({ params }) => {
      const code = randomUUID();
      codes.set(code, params);
      return new URL(`${params.redirect_uri}?${new URLSearchParams({ code, state: params.state, iss: origin })}`);
    },
    "/revoke": ({ params }) => ({ revoked: server.refreshTokens.delete(params.token) }),
    "/token": ({ params, headers }) => {
      const basic = headers.authorization && atob(headers.authorization.replace("Basic ", "")).split(":");
      const [clientId, secret] = basic ?? [params.client_id, params.client_secret];
      if (!server.clients.has(clientId) || server.clients.get(clientId) !== secret) return { error: "invalid_client" };
      const { resource } = params;
      if (params.grant_type === "client_credentials") return issue({ account: clientId, clientId, resource }, false);
      if (params.grant_type === "refresh_token") {
        const grant = spend(server.refreshTokens, params.refresh_token);
        return grant?.clientId === clientId ? issue(grant, true) : { error: "invalid_grant" };
      }
      const asked = spend(codes, params.code);
      const challenge = createHash("sha256").update(params.code_verifier).digest("base64url");
      if (asked?.code_challenge !== challenge || asked.client_id !== clientId) return { error: "invalid_grant" };
      return issue({ account: asked.account, clientId, resource }, true);
    },
  };

  const { origin, stop } = await listen(async (incoming, response) => {
    const { pathname: path, search } = new URL(incoming.url, origin);
    const body = await text(incoming);
    const params = body.startsWith("{") ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body || search));
    const request = { path, params, headers: incoming.headers };
    server.requests.push(request);
    if (await server.intercept?.(request, response)) return;
    const answer = routes[path]?.(request);
    if (!answer) response.writeHead(404).end();
    else if (answer instanceof URL) response.writeHead(302, { location: answer.href }).end();
    else sendJson(response, answer, answer.error ? 400 : 200);
  });
  return Object.assign(server, { issuer: origin, tokenUrl: `${origin}/token`, stop });
}

/** An upstream whose tool `whoami` names the account behind the request. Anyone else gets a 401 that leads to `issuer`. */
export async function startProtectedUpstream({ issuer, accountOf }, metadata = {}, kind = "modern") {
  const upstream = await startMock({
    kind,
    tools: [tool("whoami")],
    on: { "tools/call": async ({ headers }) => textResult(await accountOf(headers.authorization, upstream.url)) },
    async intercept(request, response) {
      // Not at a well-known path, so only the challenge leads here.
      if (request.url === "/about") {
        return sendJson(response, {
          resource: upstream.url,
          authorization_servers: [issuer],
          scopes_supported: ["read"],
          ...metadata,
        });
      }
      if (await accountOf(request.headers.authorization, upstream.url)) return false;
      return response
        .writeHead(401, { "www-authenticate": `Bearer resource_metadata="${upstream.origin}/about"` })
        .end();
    },
  });
  return upstream;
}

export function sendJson(response, body, status = 200) {
  return response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

/** One person's browser, reduced to its cookies. It follows no redirect by itself. */
export function newVisitor() {
  const cookies = new Map();
  return async function visit(url, { form, origin } = {}) {
    const headers = { cookie: [...cookies.values()].join("; "), ...(origin && { origin }) };
    const post = form && { method: "POST", body: new URLSearchParams(form) };
    const response = await fetchHost(url, { ...post, headers, redirect: "manual" });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    const location = response.headers.get("location");
    return {
      status: response.status,
      headers: response.headers,
      body: await response.text(),
      location: location && new URL(location, url).href,
    };
  };
}

export function connectLink(tenant, upstream) {
  return tenant.mcpUrl(upstream).replace("/mcp/", "/connect/");
}

/** Begins the flow for the user of `token`, as the gateway's own page does. The answer leads to the authorization URL. */
export function beginConnecting(visit, tenant, upstream, token) {
  const link = connectLink(tenant, upstream);
  return visit(link, { form: { token }, origin: new URL(link).origin });
}

/** Has `startAuthorizationServer` grant `account`, and gives the callback URL. */
export async function grantAs(account, authorizationUrl) {
  return (await newVisitor()(`${authorizationUrl}&${new URLSearchParams({ account })}`)).location;
}

/** Connects the user of `token` to an upstream whose authorization server is a `startAuthorizationServer`. */
export async function connectUser(tenant, upstream, token, account = "account-1") {
  const visit = newVisitor();
  const begun = await beginConnecting(visit, tenant, upstream, token);
  const page = begun.location ? await visit(await grantAs(account, begun.location)) : begun;
  if (page.status !== 200) throw new Error(`Connecting ended with ${page.status}: ${page.body.split("<main>").at(-1)}`);
  return page;
}
