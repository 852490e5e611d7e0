import { build } from "esbuild";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { afterAll, beforeAll, expect, test } from "vitest";

const worker = `
import { DurableObject } from "cloudflare:workers";
import { migrate } from "./src/gateway/tenants/migrate.ts";
export class Database extends DurableObject {
  run({ part, migrations }) {
    let error;
    try { migrate(this.ctx.storage, part, migrations); } catch ({ message }) { error = message; }
    const tables = this.ctx.storage.sql.exec("SELECT name FROM sqlite_master WHERE length(name) = 1").toArray();
    return { error, tables: tables.map((row) => row.name).join("") };
  }
}
export default { fetch: async (request, env) => Response.json(await env.DATABASE.getByName("").run(await request.json())) };`;

let miniflare: Miniflare;
beforeAll(async () => {
  const stdin = { contents: worker, resolveDir: process.cwd() };
  const { outputFiles } = await build({ stdin, bundle: true, format: "esm", external: ["cloudflare:*"], write: false });
  miniflare = new Miniflare(
    convertV4MiniflareOptions({
      host: "127.0.0.1",
      cf: false,
      modules: true,
      script: outputFiles[0].text,
      compatibilityDate: "2026-12-01",
      durableObjects: { DATABASE: { className: "Database", useSQLite: true } },
    }),
  );
});
afterAll(() => miniflare.dispose());

async function run(part: string, ...tables: string[]) {
  const body = JSON.stringify({ part, migrations: tables.map((name) => `CREATE TABLE ${name} (x)`) });
  return (await miniflare.dispatchFetch("http://localhost/", { method: "POST", body })).json();
}

test("each migration runs once, all or nothing, and an older release refuses newer tables", async () => {
  expect(await run("one", "a")).toEqual({ tables: "a" });
  expect(await run("one", "a")).toEqual({ tables: "a" });
  expect(await run("one", "a", "b", "not valid")).toEqual({ error: expect.any(String), tables: "a" });
  expect(await run("one", "a", "b")).toEqual({ tables: "ab" });
  expect(await run("two", "c")).toEqual({ tables: "abc" });
  expect(await run("one", "a")).toEqual({ error: expect.stringContaining("schema version 2"), tables: "abc" });
});
