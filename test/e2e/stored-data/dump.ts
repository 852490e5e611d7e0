// A data folder's databases as one text of SQL, and back.
import { globSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";

const HEADING = "-- database ";

export function dump(dataDir: string): string {
  const files = globSync("objects/**/*.sqlite", { cwd: dataDir }).sort();
  return files.map((file) => `${HEADING}${file}\n${statements(join(dataDir, file)).join(";\n")};\n`).join("\n");
}

export function restore(text: string, dataDir: string): void {
  for (const section of text.split(HEADING).slice(1)) {
    const [file] = section.split("\n", 1);
    mkdirSync(dirname(join(dataDir, file)), { recursive: true });
    const database = new DatabaseSync(join(dataDir, file));
    database.exec(`BEGIN; ${section.slice(file.length)} COMMIT`);
    database.close();
  }
}

function statements(path: string): string[] {
  const database = new DatabaseSync(path);
  const all = (query) => database.prepare(query).all();
  const schema = all(
    "SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY name = 'sqlite_sequence'",
  );
  const lines = schema.flatMap(({ type, name, sql }) => {
    if (type !== "table") return [sql];
    const quoted = all(`PRAGMA table_info(${name})`).map((column) => `quote("${column.name}")`);
    const rows = all(`SELECT concat_ws(', ', ${quoted}) AS row FROM ${name}`);
    const inserts = rows.map(({ row }) => `INSERT INTO ${name} VALUES (${shortened(row)})`);
    return [name === "sqlite_sequence" ? `DELETE FROM ${name}` : sql, ...inserts];
  });
  database.close();
  return lines;
}

/** The trail's blobs are mostly zeros. */
function shortened(row: string): string {
  const zeros = (run) => `' || hex(zeroblob(${run.length / 2})) || '`;
  return row.replace(/\bX'([\dA-F]{100,})'/g, (_, hex) => `unhex('${hex.replace(/(00){20,}/g, zeros)}')`);
}
