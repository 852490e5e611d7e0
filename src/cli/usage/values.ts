// Parsers for the values of options and arguments.
import { InvalidArgumentError, Option } from "commander";
import { parseJson } from "../../policy/text/parse-json.ts";
import { isRecord } from "../../policy/text/syntax.ts";

const UNIT_SECONDS: Record<string, number> = { "": 1, s: 1, m: 60, h: 3600, d: 86_400 };

export function integer(least: number, most: number = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    const range = most === Number.MAX_SAFE_INTEGER ? `${least} or more` : `${least} to ${most}`;
    throw new InvalidArgumentError(`Give a whole number, ${range}.`);
  };
}

/** In seconds. */
export function duration(text: string): number {
  const [, amount, unit = ""] = /^([1-9]\d{0,6})([smhd]?)$/.exec(text) ?? [];
  if (!amount) throw new InvalidArgumentError("Give a duration such as 90s, 15m, 12h or 30d.");
  return Number(amount) * Number(UNIT_SECONDS[unit]);
}

/** A date, or a duration before now, as an ISO time. */
export function time(text: string): string {
  const date = new Date(/^\d{4}-\d\d-\d\d/.test(text) ? text : Date.now() - duration(text) * 1000);
  if (Number.isNaN(date.getTime())) throw new InvalidArgumentError("Give an ISO 8601 time, or an age such as 15m.");
  return date.toISOString();
}

/** Returns the text itself, since parsing would round large integers. */
export function jsonObjectText(text: string): string {
  if (isRecord(parseJson(text))) return text;
  throw new InvalidArgumentError(`Give a JSON object, such as '{"role":"support"}'.`);
}

export const jsonObject = (text: string): object => JSON.parse(jsonObjectText(text));

export const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text];

export const commaList = (text: string, earlier: string[] = []): string[] => [...earlier, ...text.split(/\s*,\s*/)];

export const dataOption = (): Option =>
  new Option("--data <dir>", "the data folder of a local serve, to read the operator token from");

export const yesOption = (): Option => new Option("-y, --yes", "do not ask");
