import { afterAll, beforeAll } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import { ERAS, rawClient } from "../../support/raw-client.ts";
import { KINDS, startMock } from "../../support/upstreams.ts";

/** Every client era with every kind of upstream. */
export const PAIRS = ERAS.flatMap((era) => KINDS.map((kind) => [era, kind]));

/** For `expect.poll`, with room for a busy machine. */
export const SOON = { timeout: 15_000 };

/** One gateway for the file. Each `relayed` call adds a mock upstream, and a tenant that lists it as "up". */
export function sharedRelay() {
  const mocks = [];
  const relay = {
    gateway: undefined,
    async mock(options) {
      mocks.push(await startMock(options));
      return mocks.at(-1);
    },
    async relayed(mockOptions = {}, rules = {}, policy = {}) {
      const [mock, tenant] = await Promise.all([relay.mock(mockOptions), relay.gateway.createTenant()]);
      const app = { upstream: "up", ui: ["ui://*"], tools: ["*"] };
      const publish = (changed = rules) =>
        tenant.publish({ upstreams: { up: mock.entry(changed) }, apps: { app }, ...policy });
      await publish();
      const url = tenant.mcpUrl("up");
      const unconnected = async (era, token = {}, capabilities = {}) =>
        rawClient(url, await tenant.token(token), era, capabilities);
      return {
        mock,
        tenant,
        url,
        publish,
        unconnected,
        client: async (...args) => (await unconnected(...args)).connect(),
        async view(era, session, subject = "user-1") {
          const host = await tenant.token({ actor: "host", subject });
          const { token } = await tenant.view(host, { upstream: "up", resourceUri: "ui://app/main.html", session });
          return rawClient(url, token, era);
        },
      };
    },
  };
  beforeAll(async () => {
    relay.gateway = await startGateway();
  });
  afterAll(() => Promise.all([relay.gateway.stop(), ...mocks.map((mock) => mock.stop())]));
  return relay;
}

export const textOf = (answer) => answer.result?.content[0].text ?? answer.text;
