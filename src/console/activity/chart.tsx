import type { JSX, TargetedKeyboardEvent } from "preact";
import { useState } from "preact/hooks";
import { formatCount } from "../format.ts";
import { describeInterval, type Period } from "./period.ts";

export interface Counts {
  start: number;
  /** Empty intervals are left out. */
  counts: { time: string; allowed: number; denied: number }[];
}

interface ChartProps {
  counts: Counts | undefined;
  period: Period;
  selected: number | undefined;
  note: string | undefined;
  onSelect(start: number): void;
}

/** Stacked bars. They are one tab stop: the arrow keys move along them, and Enter narrows the list to one. */
export function Chart({ counts, period, selected, note, onSelect }: ChartProps): JSX.Element {
  const [pointed, setPointed] = useState<number>();
  const bars = counts ? barsOf(counts, period) : [];
  const top = roundedUp(Math.max(0, ...bars.map((bar) => bar.allowed + bar.denied)));
  const reading = pointed === undefined ? undefined : bars[pointed];
  const sum = (field: "allowed" | "denied"): string =>
    counts ? formatCount(reading?.[field] ?? bars.reduce((total, bar) => total + bar[field], 0)) : "–";
  const height = (count: number): { height: string } => ({ height: count ? `max(2px, ${(100 * count) / top}%)` : "0" });

  function move(event: TargetedKeyboardEvent<HTMLButtonElement>, index: number): void {
    const target = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: bars.length - 1 }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    (event.currentTarget.parentElement?.children[target] as HTMLElement | undefined)?.focus();
  }

  return (
    <section class="card chart" aria-label="Allowed and denied requests">
      <header>
        <p class="total allowed">
          <b>{sum("allowed")}</b> allowed
        </p>
        <p class="total denied">
          <b>{sum("denied")}</b> denied
        </p>
        <small class="muted">{reading ? describeInterval(reading.start, period) : note}</small>
      </header>
      <div class="plot">
        <div class="scale" aria-hidden="true">
          {[top, top / 2, 0].map((mark) => (
            <span key={mark}>{mark.toLocaleString(undefined, { notation: "compact" })}</span>
          ))}
        </div>
        <div
          class="bars"
          role="toolbar"
          aria-label={`Requests per ${period.interval}`}
          onPointerLeave={() => setPointed(undefined)}
        >
          {bars.map(({ start, allowed, denied }, index) => (
            <button
              key={start}
              type="button"
              tabindex={index === (pointed ?? bars.length - 1) ? 0 : -1}
              aria-label={`${describeInterval(start, period)}: ${allowed} allowed, ${denied} denied`}
              aria-pressed={start === selected}
              onPointerEnter={() => setPointed(index)}
              onFocus={() => setPointed(index)}
              onBlur={() => setPointed(undefined)}
              onKeyDown={(event) => move(event, index)}
              onClick={() => onSelect(start)}
            >
              <i class="denied" style={height(denied)} />
              <i class="allowed" style={height(allowed)} />
            </button>
          ))}
        </div>
        <div class="axis" aria-hidden="true">
          <span>{period.label} ago</span>
          <span>now</span>
        </div>
      </div>
    </section>
  );
}

function barsOf(
  { start, counts }: Counts,
  { bars, width }: Period,
): { start: number; allowed: number; denied: number }[] {
  const byStart = new Map(counts.map((count) => [Date.parse(count.time), count]));
  return Array.from({ length: bars }, (_, index) => {
    const time = start + index * width;
    return { allowed: 0, denied: 0, ...byStart.get(time), start: time };
  });
}

/** A round number whose half is a whole one, for the top of the scale. */
function roundedUp(highest: number): number {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(highest, 1)));
  return ([2, 4, 6, 8].find((step) => step * magnitude >= highest) ?? 10) * magnitude;
}
