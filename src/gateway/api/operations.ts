import { createRoute, z } from "@hono/zod-openapi";
import { flushAudit } from "../audit/queue.ts";
import { drain } from "../drain.ts";
import { guard } from "./guard.ts";
import { createRouter, jsonAnswer, problems } from "./router.ts";

export const operations = createRouter();

operations.openapi(
  createRoute({
    method: "get",
    path: "/v1/deployment",
    operationId: "getDeployment",
    summary: "Read the settings that a policy is checked against",
    security: [],
    responses: {
      200: jsonAnswer(
        "The deployment.",
        z.object({ gatewayUrl: z.url(), sandboxUrl: z.url(), allowPrivateUpstreams: z.boolean() }),
      ),
    },
  }),
  (c) => {
    const { gatewayUrl, sandboxUrl, allowPrivateUpstreams } = c.env.config;
    return c.json({ gatewayUrl: gatewayUrl.origin, sandboxUrl: sandboxUrl.origin, allowPrivateUpstreams }, 200);
  },
);

operations.openapi(
  createRoute({
    method: "post",
    path: "/v1/flush",
    operationId: "flushAudit",
    summary: "Wait until this isolate's audit events have reached the trail",
    ...guard(["operator"]),
    request: {
      query: z.object({
        drainSeconds: z.coerce
          .number()
          .int()
          .min(1)
          .max(3600)
          .optional()
          .describe("For a clean stop: refuse new calls, and give running ones this long to end."),
      }),
    },
    responses: { 204: { description: "They have." }, ...problems() },
  }),
  async (c) => {
    const { drainSeconds } = c.req.valid("query");
    await (drainSeconds ? drain(c.env, drainSeconds) : flushAudit(c.env));
    return c.body(null, 204);
  },
);
