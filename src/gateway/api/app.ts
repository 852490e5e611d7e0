import { answerFailure } from "../failure.ts";
import { methodNotAllowed, problem } from "../problem.ts";
import { approvals } from "./approvals.ts";
import { audit } from "./audit.ts";
import { connections } from "./connections.ts";
import { answerPreflight } from "./cors.ts";
import { dataKeys } from "./data-keys.ts";
import { explanations } from "./explain.ts";
import { takesUserToken } from "./guard.ts";
import { identity } from "./identity.ts";
import { keys } from "./keys.ts";
import { serveOpenApi } from "./openapi.ts";
import { operations } from "./operations.ts";
import { policy } from "./policy.ts";
import { policyKeys } from "./policy-keys.ts";
import { createRouter } from "./router.ts";
import { secrets } from "./secrets.ts";
import { tenants } from "./tenants.ts";
import { tokens } from "./tokens.ts";
import { upstreams } from "./upstreams.ts";
import { views } from "./views.ts";

/** Everything on the gateway's hostname but the relay. */
export const app = createRouter();

app.route("/", tenants);
app.route("/", policy);
app.route("/", policyKeys);
app.route("/", keys);
app.route("/", secrets);
app.route("/", tokens);
app.route("/", upstreams);
app.route("/", views);
app.route("/", connections);
app.route("/", identity);
app.route("/", dataKeys);
app.route("/", approvals);
app.route("/", audit);
app.route("/", explanations);
app.route("/", operations);

serveOpenApi(app);

const documented = app.openAPIRegistry.definitions.flatMap((entry) => (entry.type === "route" ? [entry.route] : []));
const routesByPath = Map.groupBy(documented, (route) => route.path.replaceAll(/{(\w+)}/g, ":$1"));
const methodsOf = (routes: typeof documented): string[] => routes.map((route) => route.method.toUpperCase());

// Reached by the methods that a path has no route for.
for (const [path, routes] of routesByPath) {
  const forHosts = methodsOf(routes.filter((route) => takesUserToken(route.security)));
  app.all(path, (c) => {
    if (c.req.method === "OPTIONS" && forHosts.length > 0) return answerPreflight(c, forHosts);
    return methodNotAllowed(methodsOf(routes));
  });
}

app.notFound(() => problem("not_found", "There is no such route. /v1/openapi.json lists them."));

app.onError(answerFailure);
