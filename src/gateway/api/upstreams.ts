import { createRoute, z } from "@hono/zod-openapi";
import { decideUpstream } from "../../policy/decide.ts";
import { relayUrl } from "../relay-url.ts";
import { guard } from "./guard.ts";
import { createRouter, jsonAnswer, problems } from "./router.ts";

export const upstreams = createRouter();

upstreams.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{tenant}/upstreams",
    operationId: "listUpstreams",
    summary: "List the upstreams that this user may reach",
    ...guard(["model", "host"]),
    responses: {
      200: jsonAnswer(
        "In the policy's order; none while no policy is in force.",
        z.object({ upstreams: z.array(z.object({ name: z.string(), mcpUrl: z.url() })) }),
      ),
      ...problems(),
    },
  }),
  (c) => {
    const { id, policy } = c.get("tenant");
    const caller = c.get("caller");
    const names =
      policy && caller ? [...policy.upstreams.keys()].filter((name) => decideUpstream(policy, caller, name).allow) : [];
    return c.json({ upstreams: names.map((name) => ({ name, mcpUrl: relayUrl(c.env.config, id, name) })) }, 200);
  },
);
