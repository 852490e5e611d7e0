const COUNT = new Intl.NumberFormat();
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY_AND_CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });
const SHORT_DAY = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});
const RELATIVE = new Intl.RelativeTimeFormat("en");

export const formatCount = (count: number): string => COUNT.format(count);
export const formatMoment = (time: string | number): string => DAY_AND_CLOCK.format(new Date(time));

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Leaves out the date of today's times. */
export function formatTime(time: string): string {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? CLOCK.format(date) : SHORT_DAY.format(date);
}

export function formatMinutesFromNow(time: string): string {
  const seconds = Math.round((Date.parse(time) - Date.now()) / 1000);
  return Math.abs(seconds) < 60
    ? RELATIVE.format(seconds, "second")
    : RELATIVE.format(Math.round(seconds / 60), "minute");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
