import { Failure } from "../failure.ts";
import { asTenant, segment } from "../gateway-client.ts";
import type { GlobalOptions } from "../project/environment.ts";
import { readSecretInput, report, table } from "../terminal.ts";

export async function list(options: GlobalOptions): Promise<void> {
  const secrets = await (await asTenant(options)).list<{ name: string; updatedAt: string }>("/secrets", "secrets");
  const rows = secrets.map(({ name, updatedAt }) => [name, updatedAt]);
  report(options, { secrets }, table(["NAME", "UPDATED"], rows));
}

/** The value is never an argument, where the shell's history and other users could read it. */
export async function set(options: GlobalOptions, name: string): Promise<void> {
  const client = await asTenant(options);
  const value = await readSecretInput(`Value of ${name}`);
  if (!value) throw new Failure("usage", "Standard input was empty, so nothing was stored.");
  await client.send("PUT", `/secrets${segment(name)}`, { body: { value } });
  report(options, { name, stored: true }, [`Stored the secret ${name}.`]);
}

export async function remove(options: GlobalOptions, name: string): Promise<void> {
  await (await asTenant(options)).send("DELETE", `/secrets${segment(name)}`);
  report(options, { name, deleted: true }, [`Deleted the secret ${name}.`]);
}
