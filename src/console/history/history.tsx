import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { PolicyChange } from "../../policy/diff.ts";
import { formatJson } from "../../policy/text/format-json.ts";
import { formatMoment } from "../format.ts";
import type { PageProps } from "../page.ts";
import { ChangeCount, Changes } from "../parts/changes.tsx";
import { Choice } from "../parts/choice.tsx";
import { Heading } from "../parts/heading.tsx";
import { Empty, Failure, Loading } from "../parts/notice.tsx";
import { Text, TextBlock } from "../parts/text.tsx";
import { go, href } from "../route.ts";
import { hasCode } from "../session.ts";
import type { SignedPolicy } from "../signed-policy.ts";
import { useLoad } from "../use-load.ts";

interface Version {
  version: number;
  publishedAt: string;
  publishedBy: string;
  kid: string;
}

interface Versions {
  versions: Version[];
  cursor?: string;
}

const numberOf = (text = ""): number | undefined => (/^[1-9]\d{0,14}$/.test(text) ? Number(text) : undefined);

export function History(props: PageProps): JSX.Element {
  const { session, params } = props;
  const list = useLoad<Versions>(async (signal, previous) => {
    if (previous && !previous.cursor) return previous;
    const page = await session.call<Versions>("/policy/versions", { query: { cursor: previous?.cursor }, signal });
    return { versions: [...(previous?.versions ?? []), ...page.versions], cursor: page.cursor };
  }, []);
  const versions = list.value?.versions ?? [];
  const newest = versions[0]?.version;
  const chosen = numberOf(params.version) ?? newest;

  if (hasCode(list.error, "forbidden")) return <Failure of={list} scope="policy" />;
  return (
    <div class="stack">
      <Heading title="History" about="Every policy that this tenant has signed, and what each one changed." />
      <Failure of={list} scope="policy" />
      {!list.value && !list.error && <Loading />}
      {list.value && chosen === undefined && (
        <Empty icon="history" title="No policy yet">
          Until there is one, everything is denied. <a href={href("editor")}>Write the first</a>
        </Empty>
      )}
      {list.value && chosen !== undefined && (
        <div class="split">
          <nav class="card versions" aria-label="Versions">
            {versions.map(({ version, publishedAt }) => (
              <a key={version} href={href("history", { version: String(version) })} aria-current={version === chosen}>
                <b>Version {version}</b>
                {version === newest && <span class="badge good">Current</span>}
                <small class="muted">{formatMoment(publishedAt)}</small>
              </a>
            ))}
            {list.value.cursor && (
              <button type="button" class="more" onClick={list.refresh}>
                Show older
              </button>
            )}
          </nav>
          <Comparison {...props} version={chosen} versions={versions} />
        </div>
      )}
    </div>
  );
}

function Comparison({
  session,
  params,
  edit,
  version,
  versions,
}: PageProps & { version: number; versions: Version[] }): JSX.Element {
  const [shown, setShown] = useState<"changes" | "policy">("changes");
  const path = `/policy/versions/${version}`;
  const diff = useLoad(
    async (signal) => {
      // The version may be older than those in the list, so it and the one before it are asked for by number.
      const page = await session.call<Versions>("/policy/versions", {
        query: { cursor: version + 1, limit: 2 },
        signal,
      });
      const [entry, before] = page.versions;
      if (entry?.version !== version) throw new Error(`There is no policy version ${version}.`);
      const from = numberOf(params.from) ?? before?.version;
      const answer = from
        ? await session.call<{ changes: PolicyChange[] }>("/policy/diff", { query: { from, to: version }, signal })
        : undefined;
      return { entry, from, changes: answer?.changes };
    },
    [version, params.from],
  );
  const { entry, from, changes } = diff.value ?? {};
  const showsPolicy = entry !== undefined && (shown === "policy" || !changes);
  const text = useLoad(
    async (signal) => showsPolicy && formatJson((await session.call<SignedPolicy>(path, { signal })).policy),
    [version, showsPolicy],
  );
  // The control outlasts each load, so that it keeps the keyboard's focus.
  const lastFrom = useRef(from);
  if (entry) lastFrom.current = from;
  const others = new Set([...versions.map((other) => other.version), lastFrom.current ?? version]);
  others.delete(version);

  return (
    <section class="card stack" aria-label={`Version ${version}`}>
      <header class="row">
        <div class="grow">
          <h2>Version {version}</h2>
          <small class="muted">
            {entry && (
              <>
                {formatMoment(entry.publishedAt)} · signed by key <Text>{entry.kid.slice(0, 8)}</Text>… · uploaded with{" "}
                <Text>{entry.publishedBy.slice(0, 12)}</Text>
              </>
            )}
            &nbsp;
          </small>
        </div>
        {version !== versions[0]?.version && (
          <button type="button" onClick={() => edit({ restore: version })}>
            Restore as a draft
          </button>
        )}
      </header>
      {lastFrom.current !== undefined && (
        <div class="row">
          <Choice
            label="Show"
            options={[
              ["changes", "Changes"],
              ["policy", "Whole policy"],
            ]}
            value={shown}
            onChange={setShown}
          />
          {shown === "changes" && (
            <select
              aria-label="Compare with"
              value={numberOf(params.from) ?? lastFrom.current}
              onChange={(event) => go("history", { version: String(version), from: event.currentTarget.value })}
            >
              {[...others].map((other) => (
                <option key={other} value={other}>
                  from version {other}
                </option>
              ))}
            </select>
          )}
          <span class="grow" />
          {changes && !showsPolicy && <ChangeCount changes={changes} />}
        </div>
      )}
      <Failure of={diff.error ? diff : text} scope="policy" />
      {!diff.error && !text.error && (!entry || (showsPolicy && !text.value)) && <Loading />}
      {text.value && <TextBlock label="Policy">{text.value}</TextBlock>}
      {changes &&
        !showsPolicy &&
        (changes.length > 0 ? <Changes changes={changes} /> : <p class="muted">These two versions say the same.</p>)}
    </section>
  );
}
