import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type JsonObject, RequestError } from "../../host/index.ts";
import { appOf } from "../../host/tool-app.ts";
import type { Explanation } from "../../policy/explain.ts";
import type { PageProps } from "../page.ts";
import { Text } from "../parts/text.tsx";
import { useWhen } from "../use-when.ts";
import { AppView } from "./app-view.tsx";
import { ArgumentsForm } from "./arguments-form.tsx";
import type { Backends } from "./backends.ts";
import type { Identity } from "./identity.tsx";
import { Refusal } from "./refusal.tsx";
import { Result } from "./result.tsx";

const MAX_DESCRIPTION = 5000;

interface PanelProps extends PageProps {
  backends: Backends;
  identity: Identity;
  upstream: string;
  tool: Tool;
}

interface Call {
  serial: number;
  args: JsonObject;
  result?: CallToolResult;
  error?: unknown;
  explanation?: Explanation;
  milliseconds?: number;
}

export function ToolPanel({ session, theme, edit, backends, identity, upstream, tool }: PanelProps): JSX.Element {
  const [call, setCall] = useState<Call>();
  const running = useRef<AbortController>(undefined);
  useEffect(() => () => running.current?.abort(), []);
  const resourceUri = appOf(tool);
  // Under a long form, the outcome would otherwise arrive out of sight.
  const outcome = useRef<HTMLDivElement>(null);
  useWhen(call, () => {
    const top = outcome.current?.getBoundingClientRect().top ?? 0;
    if (call && top > innerHeight * 0.7) scrollBy({ top: top - innerHeight * 0.4 });
  });

  async function start(args: JsonObject): Promise<void> {
    running.current = new AbortController();
    const { signal } = running.current;
    const started = { serial: (call?.serial ?? 0) + 1, args };
    const startedAt = performance.now();
    setCall(started);
    try {
      const result = await backends.caller.upstream(upstream).callTool(tool.name, args, { signal });
      setCall({ ...started, result, milliseconds: Math.round(performance.now() - startedAt) });
    } catch (error) {
      // A caller is told little on purpose. The precise cause takes a scope that this key may lack.
      const body = { ...identity, upstream, tool: tool.name, arguments: args };
      const isRefusal = error instanceof RequestError && error.reason !== undefined;
      const explanation = isRefusal
        ? await session.call<Explanation>("/explain", { body, signal }).catch(() => undefined)
        : undefined;
      setCall(signal.aborted ? undefined : { ...started, error, explanation });
    }
  }

  return (
    <div class="stack">
      <section class="card stack" aria-label="Call">
        <header>
          <h2 class="row">
            <Text>{tool.name}</Text>
            {tool.annotations?.readOnlyHint === true && <span class="badge">Says it only reads</span>}
            {tool.annotations?.destructiveHint === true && <span class="badge warn">Destructive</span>}
          </h2>
          <p class="muted description">
            <Text>{String(tool.description ?? "").slice(0, MAX_DESCRIPTION)}</Text>
          </p>
        </header>
        <ArgumentsForm
          inputSchema={tool.inputSchema}
          isRunning={!!call && !call.result && !call.error}
          onCall={start}
          onCancel={() => running.current?.abort()}
        />
      </section>
      <div ref={outcome} class="stack">
        {call?.error !== undefined && (
          <Refusal
            error={call.error}
            explanation={call.explanation}
            about={{ upstream, tool: tool.name, actor: identity.actor }}
            edit={edit}
          />
        )}
        {call && resourceUri && call.error === undefined && (
          <AppView
            key={call.serial}
            backend={backends.host}
            {...{ session, upstream, resourceUri, tool, theme, edit }}
            args={call.args}
            result={call.result}
          />
        )}
        {call?.result && <Result result={call.result} milliseconds={call.milliseconds} />}
      </div>
    </div>
  );
}
