import { connectUser, startAuthorizationServer } from "../../test/support/oauth.ts";
import type { Arm } from "../harness.ts";
import { printAgainstFirst } from "./calls.ts";
import type { Rig } from "./rig.ts";

export async function auth(rig: Rig): Promise<void> {
  const server = await startAuthorizationServer({ clients: new Map([["bench", "a-secret"]]) });
  const client = { clientId: "bench", secret: "secret" };
  const types = {
    none: undefined,
    bearer: { secret: "secret" },
    header: { name: "x-api-key", secret: "secret" },
    client_credentials: { ...client, tokenUrl: server.tokenUrl },
    oauth: { ...client, issuer: server.issuer },
    identity: {},
  };
  const arms: Record<string, Arm> = {};
  for (const [type, fields] of Object.entries(types)) {
    const tenant = await rig.tenantOn("legacy json", { auth: fields && { type, ...fields } });
    await tenant.api("PUT", "/secrets/secret", { body: { value: "a-secret" } });
    if (type === "oauth") await connectUser(tenant, "up", await tenant.token({ actor: "host" }));
    arms[type] = rig.ours(await tenant.client());
  }
  await printAgainstFirst("A warm call with each type of upstream auth", arms);
  await server.stop();
}
