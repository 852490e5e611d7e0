import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type Backend, type JsonObject, mount, type View } from "../../host/index.ts";
import { matchesHostOrigin } from "../../policy/origins.ts";
import type { PageProps } from "../page.ts";
import { Notice } from "../parts/notice.tsx";
import { Text } from "../parts/text.tsx";
import { newestPolicy } from "../signed-policy.ts";
import { useLoad } from "../use-load.ts";
import { useWhen } from "../use-when.ts";

/** An app chooses how much it sends. */
const MAX_ENTRIES = 100;
const MAX_ENTRY_LENGTH = 1000;

interface AppViewProps extends Pick<PageProps, "session" | "theme" | "edit"> {
  backend: Backend;
  upstream: string;
  resourceUri: string;
  tool: Tool;
  args: JsonObject;
  result: CallToolResult | undefined;
}

interface Entry {
  serial: number;
  tone: "good" | "bad" | "info";
  label: string;
  text: string;
}

/** One call's app in the sandbox, with a log of what it asked for and what it was refused. */
export function AppView({
  session,
  backend,
  upstream,
  resourceUri,
  tool,
  args,
  result,
  theme,
  edit,
}: AppViewProps): JSX.Element {
  const stage = useRef<HTMLDivElement>(null);
  const view = useRef<View>(undefined);
  const [entries, setEntries] = useState<Entry[]>([]);
  // The sandbox tells an unlisted page nothing. A key that cannot read the policy learns of it when the view times out.
  const { value: isUnlisted } = useLoad(async (signal) => {
    const hostOrigins = ((await newestPolicy(session, signal))?.policy.hostOrigins ?? []) as string[];
    return !matchesHostOrigin(hostOrigins, location.origin);
  }, []);

  useWhen(resourceUri, () => {
    let serial = 0;
    function log(tone: Entry["tone"], label: string, ...parts: unknown[]): void {
      const texts = parts.flatMap((part) =>
        part === undefined ? [] : typeof part === "string" ? part : JSON.stringify(part),
      );
      const entry = { serial: serial++, tone, label, text: texts.join(" ").slice(0, MAX_ENTRY_LENGTH) };
      setEntries((held) => [entry, ...held].slice(0, MAX_ENTRIES));
    }
    const mounted = mount(stage.current as HTMLElement, {
      ...{ backend, upstream, resourceUri },
      title: `App of ${tool.name}`,
      toolInput: args,
      hostContext: { theme, toolInfo: { tool } },
      // Fullscreen would let an app draw a page that passes for the console's, on an origin where keys are entered.
      displayModes: ["inline"],
      onActivity: ({ method, name, error }) =>
        error ? log("bad", "Failed", method, name, "–", error.message) : log("good", "Answered", method, name),
      onDiagnostic: ({ kind, message, fix }) => log("bad", kind === "error" ? "Error" : "Blocked", message, fix),
      onOpenLink: (url) => log("info", "Link", url.href),
      onMessage: ({ content }) => log("info", "Message", content),
      onModelContext: (context) => log("info", "Context", context),
      onLog: ({ level, data }) => log("info", "Log", `${level}:`, data),
    });
    view.current = mounted;
    return () => void mounted.dispose();
  });
  useEffect(() => view.current?.update({ toolResult: result, hostContext: { theme } }), [result, theme]);

  return (
    <section class="card stack" aria-label="App">
      <header class="row">
        <h2>App</h2>
        <small class="muted grow">
          <Text>{resourceUri}</Text>
        </small>
        <span class="badge info">Sandboxed</span>
      </header>
      {isUnlisted && (
        <Notice tone="warn" title="The policy does not let the console embed apps">
          <p>
            The console is a host like any other, so <code>{location.origin}</code> must be in <code>hostOrigins</code>.
          </p>
          <button type="button" onClick={() => edit({ amend: { path: ["hostOrigins"], name: location.origin } })}>
            Draft this change
          </button>
        </Notice>
      )}
      <div ref={stage} class="stage" hidden={isUnlisted} />
      {entries.length > 0 && (
        <ol class="app-log" aria-label="What the app did">
          {entries.map(({ serial, tone, label, text }) => (
            <li key={serial}>
              <span class={`badge ${tone}`}>{label}</span> <Text>{text}</Text>
            </li>
          ))}
        </ol>
      )}
    </section>
  );
}
