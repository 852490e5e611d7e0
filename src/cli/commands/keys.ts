import { type GatewayClient, segment, tenantClient } from "../gateway-client.ts";
import { operatorToken } from "../project/credentials.ts";
import { type GlobalOptions, loadEnvironment } from "../project/environment.ts";
import { remark, report, table } from "../terminal.ts";

type KeyOptions = GlobalOptions & { operator?: boolean; data?: string };

interface Key {
  id: string;
  name: string;
  scopes: string[];
  createdAt: string;
}

async function connect(options: KeyOptions): Promise<GatewayClient> {
  const environment = await loadEnvironment(options);
  return tenantClient(environment, options.operator ? operatorToken(environment, options.data) : undefined);
}

export async function list(options: KeyOptions): Promise<void> {
  const keys = await (await connect(options)).list<Key>("/keys", "keys");
  const rows = keys.map(({ id, name, scopes, createdAt }) => [id, name, scopes.join(","), createdAt]);
  report(options, { keys }, table(["ID", "NAME", "SCOPES", "CREATED"], rows));
}

export async function create(options: KeyOptions & { scopes: string[] }, name: string): Promise<void> {
  const body = { name, scopes: options.scopes };
  const key = await (await connect(options)).send<Key & { apiKey: string }>("POST", "/keys", { body });
  if (!options.json) remark(`Created the key ${key.id}. It is shown only this once.`);
  report(options, key, [key.apiKey]);
}

export async function revoke(options: KeyOptions, id: string): Promise<void> {
  await (await connect(options)).send("DELETE", `/keys${segment(id)}`);
  report(options, { id, revoked: true }, [`Revoked the key ${id}.`]);
}
