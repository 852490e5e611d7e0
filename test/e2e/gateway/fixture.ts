import { expect } from "vitest";

export const HOST_ORIGIN = "https://chat.acme.example";

/** Nothing listens at these upstreams: the tests that use them stop at the gateway. */
export const POLICY = {
  hostOrigins: [HOST_ORIGIN],
  upstreams: {
    crm: { url: "http://127.0.0.1:9/mcp", tools: { "*": {} }, resources: ["ui://crm/*"] },
    wiki: { url: "http://127.0.0.1:9/wiki" },
  },
  apps: {
    dashboard: { upstream: "crm", ui: ["ui://crm/*"], tools: ["search"] },
    reports: { upstream: "crm", ui: ["ui://crm/reports/*"] },
    pong: { functions: ["showWinner"] },
  },
};

export const VIEW = { upstream: "crm", resourceUri: "ui://crm/main.html" };

export function expectProblem(answer, status: number, code: string): void {
  expect({ status: answer.status, body: answer.body }).toMatchObject({ status, body: { status, code } });
  expect(answer.headers.get("content-type")).toBe("application/problem+json");
}

export async function tenantWithPolicy(gateway, id?: string) {
  const tenant = await gateway.createTenant(id);
  await tenant.publish(POLICY);
  return tenant;
}

/** Whether the gateway still accepts a user or view token. A view token is known, but not let into this route. */
export async function accepts(gateway, tenantId: string, token: string): Promise<boolean> {
  const { status, body } = await gateway.api("GET", `/v1/tenants/${tenantId}/upstreams`, { token });
  return status === 200 || body.code === "forbidden";
}
