const PERIOD_MS = { second: 1_000, minute: 60_000, hour: 3_600_000, day: 86_400_000 };

export const RATE_SYNTAX = /^[1-9]\d{0,5}\/(?:second|minute|hour|day)$/;

export interface Rate {
  count: number;
  periodMs: number;
}

/** Reads a `limit` that has passed the schema, such as "10/minute". */
export function parseRate(text: string): Rate {
  const period = text.slice(text.indexOf("/") + 1) as keyof typeof PERIOD_MS;
  return { count: Number.parseInt(text, 10), periodMs: PERIOD_MS[period] };
}
