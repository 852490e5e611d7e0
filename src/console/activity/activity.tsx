import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { PageProps } from "../page.ts";
import { Choice } from "../parts/choice.tsx";
import { Heading } from "../parts/heading.tsx";
import { Empty, Failure, Loading } from "../parts/notice.tsx";
import { go, href, type Params } from "../route.ts";
import { hasCode } from "../session.ts";
import { useLoad } from "../use-load.ts";
import { useWhen } from "../use-when.ts";
import { Chart, type Counts } from "./chart.tsx";
import { Events } from "./events.tsx";
import { FILTERS, Filters } from "./filters.tsx";
import { describeInterval, PERIODS, periodName, startOf } from "./period.ts";
import { LIVE_MS, useTrail } from "./use-trail.ts";

const iso = (time: number): string => new Date(time).toISOString();

export function Activity({ session, params, edit }: PageProps): JSX.Element {
  const [paused, setPaused] = useState(false);
  const [openId, setOpenId] = useState<string>();
  const name = periodName(params.period);
  const period = PERIODS[name];
  const at = /^\d{1,13}$/.test(params.at ?? "") ? Number(params.at) : undefined;
  const filters = Object.fromEntries(FILTERS.map((field) => [field, params[field]]));
  const change = (changes: Params): void => go("activity", { ...params, ...changes });

  const key = JSON.stringify([filters, name, at]);
  useWhen(key, () => setOpenId(undefined));
  // An event that is being read must not move.
  const live = !paused && openId === undefined;
  const trail = useTrail(session, {
    key,
    live,
    query: () => ({ ...filters, since: iso(at ?? startOf(period)), until: at ? iso(at + period.width) : undefined }),
  });

  const { upstream, tool } = filters;
  const counts = useLoad<Counts>(
    async (signal) => {
      const start = startOf(period);
      const query = { interval: period.interval, by: "time", since: iso(start), upstream, tool };
      return { start, ...(await session.call<Omit<Counts, "start">>("/audit/counts", { query, signal })) };
    },
    [name, upstream, tool],
    live ? LIVE_MS * (name === "1h" ? 1 : 15) : undefined,
  );
  const isFiltered = at !== undefined || Object.values(filters).some(Boolean);
  const uncounted = FILTERS.some((field) => filters[field] && !["upstream", "tool"].includes(field));

  if (hasCode(trail.error, "forbidden")) return <Failure of={trail} scope="audit" />;
  return (
    <div class="stack">
      <Heading title="Activity" about="Each request that the relay judged, and each change to this tenant.">
        <Choice
          label="Period"
          options={Object.keys(PERIODS).map((short) => [periodName(short), short])}
          value={name}
          onChange={(next) => change({ period: next, at: undefined })}
        />
        <button
          type="button"
          class="live"
          aria-pressed={live}
          title={live ? "Pause" : "Resume"}
          onClick={() => {
            setPaused(live);
            setOpenId(undefined);
          }}
        >
          {live ? "Live" : "Paused"}
        </button>
      </Heading>
      <Failure of={trail.error ? trail : counts} scope="audit" />
      <Chart
        counts={counts.value}
        period={period}
        selected={at}
        note={uncounted ? "The chart follows only the upstream and tool filters." : undefined}
        onSelect={(start) => change({ at: start === at ? undefined : String(start) })}
      />
      <Filters
        params={params}
        interval={at === undefined ? undefined : describeInterval(at, period)}
        onChange={change}
      />
      {!trail.value && !trail.error && <Loading />}
      {trail.value?.events.length === 0 && (
        <Empty
          icon="activity"
          title={isFiltered ? "Nothing matches" : `No activity in the last ${period.label.replace(/^1 /, "")}`}
        >
          {isFiltered ? (
            <>
              {trail.value.cursor ? "Only the newest events have been searched so far." : "Names must match exactly."}{" "}
              <a href={href("activity", { period: params.period })}>Clear the filters</a>
            </>
          ) : (
            <>
              Requests appear here as they happen. Try one in the <a href={href("playground")}>playground</a>.
            </>
          )}
        </Empty>
      )}
      {!!trail.value?.events.length && (
        <Events events={trail.value.events} openId={openId} onOpen={setOpenId} params={params} edit={edit} />
      )}
      {trail.value?.cursor && (
        <button
          type="button"
          class="more"
          onClick={() => {
            setPaused(true);
            trail.showOlder();
          }}
        >
          Show older
        </button>
      )}
    </div>
  );
}
