import type { OpenAPIHono } from "@hono/zod-openapi";
import type { Api } from "./router.ts";

const SCHEMES = {
  operatorToken: "The deployment's operator token.",
  apiKey: "A tenant's API key. The list beside it is the scope that a route needs.",
  userToken: "A user or view token. The list beside it is the actor that a route needs.",
};

/** Serves the document that the routes' own schemas and guards give. */
export function serveOpenApi(app: OpenAPIHono<Api>): void {
  for (const [name, description] of Object.entries(SCHEMES)) {
    app.openAPIRegistry.registerComponent("securitySchemes", name, { type: "http", scheme: "bearer", description });
  }
  // `guard` reads `{tenant}`, so no route has a schema for it.
  for (const entry of app.openAPIRegistry.definitions) {
    if (entry.type !== "route" || !entry.route.path.includes("{tenant}")) continue;
    entry.route.parameters = [{ name: "tenant", in: "path", required: true, schema: { type: "string" } }];
  }
  let document: string | undefined;
  app.get("/v1/openapi.json", (c) => {
    document ??= JSON.stringify(
      app.getOpenAPI31Document({
        openapi: "3.1.0",
        info: { title: "Sallyport", version: "1" },
        servers: [{ url: c.env.config.gatewayUrl.origin }],
      }),
    );
    return c.body(document, 200, { "content-type": "application/json" });
  });
}
