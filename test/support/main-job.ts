import { expect } from "vitest";

/** A host page's script: it shows the official basic app. Its query holds the gateway's URL, the tenant and a token. */
export const hostScript = (library: string): string => `
import { gatewayBackend, mount } from ${JSON.stringify(library)};
const { url = "", tenant = "", token = "" } = Object.fromEntries(new URLSearchParams(location.search));
const backend = gatewayBackend({ url, tenant, token });
mount(document.body, { backend, upstream: "clock", resourceUri: "ui://get-time/mcp-app.html", toolInput: {} });
`;

/** Drafts and pushes a policy for the official basic server, after the review that lets its tool run unasked. */
export async function allowClock(project, official): Promise<string> {
  await project.json(`policy draft ${official.url} --name clock`);
  project.write("policy.jsonc", project.read("policy.jsonc").replace('"approval": true, ', ""));
  await project.json("policy push");
  return (await project.json("token ada --actor host")).token;
}

/** A click in the app gets the time from its server; once the policy denies the tool, the server sees no more. */
export async function expectMainJob(page, project, official): Promise<void> {
  const app = page.frameLocator("iframe").frameLocator("iframe").frameLocator("iframe");
  const calls = () => official.requests.filter(({ method }) => method === "tools/call").length;
  const before = calls();
  const click = () => app.getByRole("button", { name: "Get Server Time" }).click();
  await click();
  await app.getByText(/\d{4}-\d\d-\d\dT/).waitFor();
  expect(calls()).toBe(before + 1);

  project.write("policy.jsonc", project.read("policy.jsonc").replace(/"get-time": \{/, '$& "deny": true,'));
  await project.json("policy push");
  await click();
  await app.getByText("[ERROR]").waitFor();
  expect(calls()).toBe(before + 1);
}
