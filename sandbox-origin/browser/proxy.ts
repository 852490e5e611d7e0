// The sandbox proxy of MCP Apps. It takes an app's HTML from the host, and runs it on another origin under the policy.
import { type Csp, effectiveCsp, isCspFixed } from "../../src/policy/csp.ts";
import { parseJson } from "../../src/policy/text/parse-json.ts";
import { allowAttribute, REQUIRED_FLAGS, sandboxFlags } from "../frame-attributes.ts";
import { type Diagnostic, type ProxyConfig, SANDBOX_METHOD_PREFIX } from "../protocol.ts";
import { LOADER_PATH, loaderUrl } from "../view-origin.ts";
import { isSandboxMethod } from "./app-gate.ts";
import { admittedHtml } from "./app-html.ts";
import { declarationDiagnostics, fatal, permissionDiagnostic } from "./diagnostics.ts";
import { hostLink } from "./host-link.ts";
import { pageConfig } from "./page-config.ts";
import { type FrameAttributes, openView, type View } from "./view.ts";

/** The parameters of `sandbox-resource-ready`. */
type Resource = Record<string, unknown>;

const config = pageConfig<ProxyConfig>();
const { entry } = config;
const host = hostLink(entry.hostOrigins);
const query = new URLSearchParams(location.search);

/** A page can narrow its CSP but never widen it, so it has one loader URL for life. */
let loader: { csp: string; url: Promise<URL> } | undefined;
let view: View | undefined;
/** Loading awaits hashes, and each step must find what the one before it left. */
let steps: Promise<unknown> = Promise.resolve();

function enqueue(step: () => Promise<void>): void {
  steps = steps.then(step).catch((error) => refuse(fatal("proxy_failed", `The sandbox failed: ${error}`)));
}

function refuse(diagnostic: Diagnostic): void {
  view?.close();
  host.report(diagnostic);
}

/** The URL's word counts over the message's. */
function declared(name: "csp" | "permissions", resource: Resource): unknown {
  const text = query.get(name);
  return text === null ? resource[name] : parseJson(text);
}

/** MCP Apps declares permissions as keys; A2UI also as an array. */
function declaredPermissions(resource: Resource): string[] {
  const value = declared("permissions", resource);
  const names = Array.isArray(value)
    ? value
    : Object.entries(Object(value)).flatMap(([name, on]) => (on ? [name] : []));
  return names.map(String);
}

function attributesFor(resource: Resource): FrameAttributes {
  const override = typeof resource.sandbox === "string" ? resource.sandbox.toLowerCase().split(/\s+/) : undefined;
  const isKept = (flag: string): boolean => !override || override.includes(flag) || REQUIRED_FLAGS.includes(flag);
  const permissions = declaredPermissions(resource);
  return {
    sandbox: sandboxFlags(entry.grants).filter(isKept).join(" "),
    allow: allowAttribute(entry.permissions.filter((name) => permissions.includes(name))),
  };
}

/** The app can navigate its loader, and only this page's `frame-src` says where to. */
async function bindToLoader(csp: Csp): Promise<URL> {
  const url = await loaderUrl(entry, config.scope ?? crypto.randomUUID(), csp);
  const content = `frame-src ${url.origin}${LOADER_PATH}`;
  document.head.append(
    Object.assign(document.createElement("meta"), { httpEquiv: "Content-Security-Policy", content }),
  );
  return url;
}

async function prepareView(csp: Csp, attributes: FrameAttributes): Promise<View> {
  loader ??= { csp: JSON.stringify(csp), url: bindToLoader(csp) };
  const url = await loader.url;
  if (view?.suits(attributes)) return view;
  view?.close();
  view = openView(config, host, url, attributes);
  return view;
}

async function load(resource: Resource): Promise<void> {
  const sent = resource.html ?? resource.htmlContent;
  const html = await admittedHtml(entry, sent);
  if (!(html instanceof Blob)) return refuse(html);

  const grant = effectiveCsp(entry, declared("csp", resource));
  if (loader && loader.csp !== JSON.stringify(grant.granted)) return restartWith(resource);
  const attributes = attributesFor(resource);
  // Some hosts send the same resource on the frame's `load` and again on `sandbox-proxy-ready`.
  if (view?.isStarting(sent, attributes)) return;
  (await prepareView(grant.granted, attributes)).run(html, sent);

  for (const diagnostic of declarationDiagnostics(entry, grant)) host.report(diagnostic);
  for (const name of declaredPermissions(resource)) {
    if (!entry.permissions.some((granted) => granted === name)) host.report(permissionDiagnostic(entry, name));
  }
}

/** Another CSP means another loader, which takes a new page. The resource crosses over in the history entry. */
function restartWith(resource: Resource): void {
  view?.close();
  history.replaceState({ resource, hostOrigin: host.origin() }, "");
  location.reload();
}

function canReach(other: Window | null): boolean {
  try {
    return Boolean(other?.document);
  } catch {
    return false;
  }
}

function unfitSetting(): Diagnostic | undefined {
  if (parent === window) return fatal("not_embedded", "The sandbox runs only in a host's frame.");
  if (canReach(parent) || canReach(top)) {
    return fatal("not_isolated", "The sandbox can reach its host's window.", "Leave the same-origin policy on.");
  }
  if (origin === "null") {
    return fatal(
      "not_isolated",
      "The sandbox has no origin.",
      "Add allow-same-origin to its frame's sandbox attribute.",
    );
  }
  if (!isSecureContext) return fatal("insecure_context", "The host is not a secure context.", "Serve it over https.");
  const malformed = ["csp", "permissions"].find((name) => parseJson(query.get(name) ?? "{}") === undefined);
  return malformed ? fatal("invalid_parameter", `The sandbox URL's ${malformed} parameter is not JSON.`) : undefined;
}

function start(): void {
  const carried: { resource: Resource; hostOrigin: string } | null = history.state;
  host.listen(carried?.hostOrigin, (message) => {
    if (message.method === `${SANDBOX_METHOD_PREFIX}resource-ready`) enqueue(() => load(Object(message.params)));
    else if (!isSandboxMethod(message.method)) view?.fromHost(message);
  });
  if (carried) {
    history.replaceState(null, "");
    enqueue(() => load(carried.resource));
    return;
  }
  if (query.has("csp") || isCspFixed(entry)) {
    enqueue(async () => void (await prepareView(effectiveCsp(entry, declared("csp", {})).granted, attributesFor({}))));
  }
  host.send({ jsonrpc: "2.0", method: `${SANDBOX_METHOD_PREFIX}proxy-ready`, params: { acceptsBlob: true } });
}

const unfit = unfitSetting();
if (unfit) host.report(unfit);
else start();
