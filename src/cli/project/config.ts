import { existsSync } from "node:fs";
import * as z from "zod";
import { parseShape } from "../../policy/faults.ts";
import { parseDocument, readDocument } from "../documents/document.ts";
import { CONFIG_FILE } from "./environment.ts";

const entrySchema = z.strictObject({
  gateway: z.string(),
  tenant: z.string(),
  policy: z.string().optional(),
  vars: z.record(z.string(), z.string()).optional(),
});
export const configSchema = z.strictObject({ environments: z.record(z.string(), entrySchema) });

type Config = z.output<typeof configSchema>;

export async function readConfig(): Promise<Config> {
  const document = await readDocument(CONFIG_FILE);
  const { value, faults } = parseShape(configSchema, document.value);
  if (!value) throw document.failure(faults);
  return value;
}

export async function saveEnvironment(name: string, entry: z.output<typeof entrySchema>): Promise<void> {
  const document = await (existsSync(CONFIG_FILE)
    ? readDocument(CONFIG_FILE)
    : parseDocument(CONFIG_FILE, '{ "environments": {} }\n'));
  const { environments } = document.value as Config;
  document.save({ environments: { ...environments, [name]: { ...environments[name], ...entry } } });
}
