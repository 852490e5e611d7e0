import { formatMoment } from "../format.ts";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

export const PERIODS = {
  "1h": { label: "1 hour", interval: "minute", width: MINUTE, bars: 60 },
  "24h": { label: "24 hours", interval: "hour", width: HOUR, bars: 24 },
  "7d": { label: "7 days", interval: "hour", width: HOUR, bars: 168 },
  "30d": { label: "30 days", interval: "day", width: DAY, bars: 30 },
};

export type PeriodName = keyof typeof PERIODS;
export type Period = (typeof PERIODS)[PeriodName];

export function periodName(given = ""): PeriodName {
  return Object.hasOwn(PERIODS, given) ? (given as PeriodName) : "1h";
}

/** When the first bar starts. The last one holds the present. */
export function startOf({ width, bars }: Period): number {
  return (Math.floor(Date.now() / width) - bars + 1) * width;
}

export function describeInterval(start: number, { interval }: Period): string {
  // The gateway counts days in UTC.
  if (interval === "day")
    return `${new Date(start).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: "UTC" })} UTC`;
  return formatMoment(start);
}
