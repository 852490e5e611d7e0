import "../no-eval.ts";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { PageProps } from "../page.ts";
import { Heading } from "../parts/heading.tsx";
import { Empty, Failure, Loading } from "../parts/notice.tsx";
import { href } from "../route.ts";
import { hasCode } from "../session.ts";
import { useLoad } from "../use-load.ts";
import { useOnReturn } from "../use-when.ts";
import { backendsFor } from "./backends.ts";
import { type Identity, IdentityForm } from "./identity.tsx";
import { ToolList } from "./tool-list.tsx";
import { ToolPanel } from "./tool-panel.tsx";

export function Playground(props: PageProps): JSX.Element {
  const { session, active } = props;
  const [identity, setIdentity] = useState<Identity>({ subject: "console", actor: "host" });
  const [picked, setPicked] = useState<{ upstream?: string; tool?: string }>({});
  const who = JSON.stringify(identity);
  const backends = useMemo(() => backendsFor(session, identity), [session, identity]);

  const upstreams = useLoad(() => backends.caller.listUpstreams(), [who]);
  const names = upstreams.value?.map(({ name }) => name) ?? [];
  const upstream = names.find((name) => name === picked.upstream) ?? names[0];
  const tools = useLoad(
    async (signal) => (upstream ? backends.caller.upstream(upstream).listTools({ signal }) : undefined),
    [who, upstream],
  );
  const tool = tools.value?.find(({ name }) => name === picked.tool);

  // The policy may have changed while another page was open.
  useOnReturn(active, () => {
    upstreams.refresh();
    tools.refresh();
  });

  if (hasCode(upstreams.error, "forbidden")) return <Failure of={upstreams} scope="tokens" />;
  return (
    <div class="stack">
      <Heading
        title="Playground"
        about="Calls go through the relay to the real upstream, and apps run in the real sandbox."
      />
      <IdentityForm identity={identity} onChange={setIdentity} />
      <Failure of={upstreams} scope="tokens" />
      {!upstreams.value && !upstreams.error && <Loading />}
      {upstreams.value && !upstream && (
        <Empty icon="playground" title="No upstream to call">
          The policy in force lists none. <a href={href("editor")}>Add one in the editor</a>
        </Empty>
      )}
      {upstream && (
        <div class="split">
          <div class="card stack picker">
            <label>
              Upstream
              <select value={upstream} onChange={(event) => setPicked({ upstream: event.currentTarget.value })}>
                {names.map((name) => (
                  <option key={name}>{name}</option>
                ))}
              </select>
            </label>
            <Failure of={tools} scope="tokens" />
            {!tools.value && !tools.error && <Loading />}
            {!!tools.value?.length && (
              <ToolList
                tools={tools.value}
                chosen={picked.tool}
                onChoose={(name) => setPicked({ upstream, tool: name })}
              />
            )}
          </div>
          {tool && (
            <ToolPanel
              key={JSON.stringify([who, upstream, tool.name])}
              {...props}
              {...{ backends, identity, upstream, tool }}
            />
          )}
          {!tool && tools.value && (
            <Empty icon="playground" title={tools.value.length > 0 ? "Pick a tool" : "No tool is allowed here"}>
              The list holds what the policy lets this user see.
            </Empty>
          )}
        </div>
      )}
    </div>
  );
}
