// What every example's page starts from. Importing it brings the policy switch and the list of decisions to life.
import { type Activity, type GatewayBackend, gatewayBackend, type ViewHandlers } from "../../../src/host/index.ts";
import type { PolicyState } from "../wire.ts";
import { followTrail, showDecision, showFault } from "./decisions.ts";
import { find } from "./elements.ts";
import { askServer, config } from "./server.ts";
import "./shell.css";

/** Where the example draws. */
export const stage: HTMLElement = find("#stage");

/** The page holds a short-lived token for one user. The API key that mints it stays on the server. */
export const backend: GatewayBackend = gatewayBackend({
  url: config.gatewayUrl,
  tenant: config.tenant,
  token: () => askServer<{ token: string }>("/token", {}),
});

/** Give these to a view to list what its proxy decides. Requests that go on to the relay are in the relay's trail. */
export const reportDecisions = {
  onDiagnostic({ kind, reason, message }) {
    if (kind === "error") showFault(message);
    else showDecision({ place: "proxy", allowed: false, what: reason, detail: message });
  },
  onActivity(activity) {
    if (activity.method.startsWith("ui/")) reportActivity(activity);
  },
} satisfies ViewHandlers;

/** Lists a request that the proxy let through. As `onActivity`, it suits a view that does not use the relay. */
export function reportActivity({ method, name, error }: Activity): void {
  if (!error) showDecision({ place: "proxy", allowed: true, what: name ?? method, detail: "from the app" });
}

/** The relay follows a new policy at once, but a view's proxy only when the view is opened again. */
export function onPolicyChange(listener: () => void): void {
  policyListeners.push(listener);
}

const policyListeners: (() => void)[] = [];
const strict = find<HTMLInputElement>("#strict");

strict.addEventListener("change", async () => {
  strict.disabled = true;
  try {
    const { version } = await askServer<PolicyState>("/policy", { strict: strict.checked });
    find("#policy-version").textContent = `version ${version}`;
    for (const listener of policyListeners) listener();
  } catch (error) {
    strict.checked = !strict.checked;
    showFault(error);
  }
  strict.disabled = false;
});

void followTrail();
