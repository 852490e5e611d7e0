import type { RequestListener } from "node:http";
import { getRequestListener } from "@hono/node-server";
import type { Example } from "./example.ts";
import { startGateway } from "./gateway.ts";
import type { LanguageModel } from "./language-model.ts";
import { Loopback } from "./loopback.ts";
import { createSite, type Started } from "./site.ts";
import { DemoTenant } from "./tenant.ts";

export interface Demo {
  url: string;
  gatewayExited: Promise<unknown>;
  stop(): Promise<void>;
}

/** Starts the gateway, a tenant, the examples' upstreams and the host that shows them. */
export async function startDemo(examples: Example[], model?: LanguageModel): Promise<Demo> {
  const gateway = await startGateway();
  const loopback = new Loopback();
  const started: Started[] = [];
  const stop = async (): Promise<void> => {
    loopback.close();
    await Promise.all([gateway.stop(), ...started.map((example) => example.stop?.())]);
  };

  try {
    const tenant = await DemoTenant.create(gateway);
    for (const example of examples) started.push({ ...example, ...(await example.start({ tenant, loopback, model })) });
    // The policy names the host's origin, so the host listens before it has anything to serve.
    let serve: RequestListener = (_request, response) => response.writeHead(503).end();
    const url = await loopback.listen((request, response) => serve(request, response));
    serve = getRequestListener((await createSite(url, tenant, started)).fetch, { overrideGlobalObjects: false });
    return { url, gatewayExited: gateway.exited, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
