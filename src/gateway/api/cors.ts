import type { Context } from "hono";
import { allowsOrigin } from "../cors.ts";
import { problem } from "../problem.ts";
import { loadTenant } from "../tenants/state.ts";
import type { Api } from "./router.ts";

/** Lets a host's page read the answer. Only for routes that take a user token: an API key has no place in one. */
export function shareWithHost(c: Context<Api>, response: Response): Response {
  const origin = c.req.header("origin");
  if (origin === undefined) return response;
  response.headers.append("vary", "origin");
  if (allowsOrigin(c.env, c.get("tenant"), origin)) response.headers.set("access-control-allow-origin", origin);
  return response;
}

export async function answerPreflight(c: Context<Api>, methods: string[]): Promise<Response> {
  const origin = c.req.header("origin") ?? "";
  if (!allowsOrigin(c.env, await loadTenant(c.env, c.req.param("tenant") ?? ""), origin)) {
    return problem("forbidden", "This origin is not among the policy's hostOrigins.");
  }
  return c.body(null, 204, {
    "access-control-allow-origin": origin,
    "access-control-allow-methods": methods.join(", "),
    "access-control-allow-headers": "authorization, content-type",
    // Each answer is checked again, so a long life only saves round trips.
    "access-control-max-age": "7200",
    vary: "origin",
  });
}
