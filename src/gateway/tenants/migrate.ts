/**
 * Brings one part's tables up to date, in one transaction. `migrations` only ever grows at its end, and a part's
 * schema version is the number of them that have run. Parts share a database, each with a version of its own.
 */
export function migrate(storage: DurableObjectStorage, part: string, migrations: readonly string[]): SqlStorage {
  const { sql } = storage;
  storage.transactionSync(() => {
    sql.exec("CREATE TABLE IF NOT EXISTS schema_versions (part TEXT PRIMARY KEY, version INTEGER NOT NULL)");
    const [row] = sql.exec<{ version: number }>("SELECT version FROM schema_versions WHERE part = ?", part).toArray();
    const version = row?.version ?? 0;
    if (version === migrations.length) return;
    if (version > migrations.length) {
      throw new Error(`The ${part} tables are at schema version ${version}; this release knows ${migrations.length}.`);
    }
    for (const migration of migrations.slice(version)) sql.exec(migration);
    sql.exec("INSERT OR REPLACE INTO schema_versions VALUES (?, ?)", part, migrations.length);
  });
  return sql;
}
