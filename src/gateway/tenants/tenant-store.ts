import type { JWK } from "jose";
import type { ApiKey, NewApiKey } from "../auth/api-keys.ts";
import { migrate } from "./migrate.ts";

const KEPT_POLICY_VERSIONS = 1_000;

const MIGRATIONS = [
  `CREATE TABLE tenant (record TEXT NOT NULL);
   CREATE TABLE policies (version INTEGER PRIMARY KEY, publishedAt INTEGER NOT NULL, publishedBy TEXT NOT NULL,
     kid TEXT NOT NULL);
   CREATE TABLE policy_texts (version INTEGER PRIMARY KEY, signer TEXT NOT NULL, jws TEXT NOT NULL);
   CREATE TABLE api_keys (id TEXT PRIMARY KEY, name TEXT NOT NULL, scopes TEXT NOT NULL, createdAt INTEGER NOT NULL,
     hash TEXT NOT NULL, serial INTEGER NOT NULL);
   CREATE TABLE secrets (name TEXT PRIMARY KEY, sealed TEXT NOT NULL, updatedAt INTEGER NOT NULL);
   CREATE TABLE revocations (user TEXT PRIMARY KEY, revokedAt INTEGER NOT NULL, keepUntil INTEGER NOT NULL);
   CREATE INDEX revocations_by_end ON revocations (keepUntil);
   CREATE TABLE user_objects (id TEXT PRIMARY KEY) WITHOUT ROWID;`,
];

export interface TenantRecord {
  id: string;
  revision: number;
  suspended: boolean;
  requestCap?: number | undefined;
  sealedDataKey: string;
  policyKeys: JWK[];
  /** Random, and new with each set of keys. A statement names the set that it replaces, so it works only once. */
  keySetId: string;
  /** Set once deletion has begun. */
  deleted?: true;
}

export type PolicyVersion = { version: number; publishedAt: number; publishedBy: string; kid: string };

/** `signer` is kept with the policy, so that rotating keys never takes the policy in force away. */
export interface StoredPolicy {
  version: number;
  jws: string;
  signer: JWK;
}

/** All that an isolate needs to judge a tenant's requests. */
export interface Snapshot extends Omit<TenantRecord, "policyKeys" | "keySetId"> {
  /** Missing if there is none, or if the isolate holds this version. */
  policy: StoredPolicy | undefined;
  apiKeys: ApiKey[];
  /** Missing if they have not changed since the revision that the isolate holds. */
  revocations: Map<string, number> | undefined;
  sealedSecrets: Map<string, string>;
}

/** The tables of a tenant object. Every method is synchronous, so the writes of one change commit together. */
export class TenantStore {
  readonly #sql: SqlStorage;
  #record: TenantRecord;
  /** No user has been revoked after this revision. */
  #lastRevocation: number;

  private constructor(sql: SqlStorage) {
    this.#sql = sql;
    this.#record = JSON.parse(sql.exec<{ record: string }>("SELECT record FROM tenant").one().record);
    this.#lastRevocation = this.#record.revision;
  }

  static create(storage: DurableObjectStorage, record: TenantRecord): TenantStore {
    migrate(storage, "tenant", MIGRATIONS).exec("INSERT INTO tenant VALUES (?)", JSON.stringify(record));
    return new TenantStore(storage.sql);
  }

  /** Writes nothing to an object that holds no tenant. */
  static open(storage: DurableObjectStorage): TenantStore | undefined {
    const exists = storage.sql.exec("SELECT 1 FROM sqlite_master WHERE name = 'tenant'").toArray().length > 0;
    return exists ? new TenantStore(migrate(storage, "tenant", MIGRATIONS)) : undefined;
  }

  get record(): Readonly<TenantRecord> {
    return this.#record;
  }

  /** Starts the next revision, which is what tells isolates to take a new snapshot. */
  revise(changes?: Partial<TenantRecord>): void {
    const record = { ...this.#record, ...changes, revision: this.#record.revision + 1 };
    this.#sql.exec("UPDATE tenant SET record = ?", JSON.stringify(record));
    this.#record = record;
  }

  snapshot(knownRevision: number | undefined, knownPolicyVersion: number | undefined): Snapshot {
    const { id, revision, suspended, requestCap, sealedDataKey } = this.#record;
    const version = this.latestVersion();
    const knowsRevocations =
      knownRevision !== undefined && knownRevision >= this.#lastRevocation && knownRevision <= revision;
    return {
      ...{ id, revision, suspended, requestCap, sealedDataKey },
      policy: version === undefined || version === knownPolicyVersion ? undefined : this.policy(version),
      apiKeys: this.apiKeys(),
      revocations: knowsRevocations
        ? undefined
        : new Map(this.#sql.exec("SELECT user, revokedAt FROM revocations").raw<[string, number]>()),
      sealedSecrets: new Map(this.#sql.exec("SELECT name, sealed FROM secrets").raw<[string, string]>()),
    };
  }

  count(table: "api_keys" | "secrets"): number {
    return this.#sql.exec<{ count: number }>(`SELECT count(*) AS count FROM ${table}`).one().count;
  }

  latestVersion(): number | undefined {
    return (
      this.#sql.exec<{ version: number | null }>("SELECT max(version) AS version FROM policies").one().version ??
      undefined
    );
  }

  policy(version: number): StoredPolicy | undefined {
    const [row] = this.#sql
      .exec<{ jws: string; signer: string }>("SELECT jws, signer FROM policy_texts WHERE version = ?", version)
      .toArray();
    return row && { version, jws: row.jws, signer: JSON.parse(row.signer) };
  }

  /** Newest first. */
  policyVersions(before: number | undefined, limit: number): PolicyVersion[] {
    const query = "SELECT * FROM policies WHERE version < ? ORDER BY version DESC LIMIT ?";
    return this.#sql.exec<PolicyVersion>(query, before ?? Number.MAX_VALUE, limit).toArray();
  }

  addPolicy({ version, jws, signer }: StoredPolicy, by: string): void {
    this.#sql.exec("INSERT INTO policies VALUES (?, ?, ?, ?)", version, Date.now(), by, signer.kid);
    this.#sql.exec("INSERT INTO policy_texts VALUES (?, ?, ?)", version, JSON.stringify(signer), jws);
    const newestDropped = `SELECT version FROM policies ORDER BY version DESC LIMIT 1 OFFSET ${KEPT_POLICY_VERSIONS}`;
    this.#sql.exec(`DELETE FROM policy_texts WHERE version <= (${newestDropped})`);
    this.#sql.exec(`DELETE FROM policies WHERE version <= (${newestDropped})`);
  }

  apiKeys(): ApiKey[] {
    const rows = this.#sql.exec<Omit<ApiKey, "scopes"> & { scopes: string }>("SELECT * FROM api_keys ORDER BY serial");
    return Array.from(rows, (row) => ({ ...row, scopes: JSON.parse(row.scopes) }));
  }

  hasApiKey(id: string): boolean {
    return this.#sql.exec("SELECT 1 FROM api_keys WHERE id = ?", id).toArray().length > 0;
  }

  /** Its serial is the revision that the caller starts next. */
  addApiKey({ id, name, scopes, createdAt, hash }: NewApiKey): void {
    const values = [id, name, JSON.stringify(scopes), createdAt, hash, this.#record.revision + 1];
    this.#sql.exec("INSERT INTO api_keys VALUES (?, ?, ?, ?, ?, ?)", ...values);
  }

  removeApiKey(id: string): void {
    this.#sql.exec("DELETE FROM api_keys WHERE id = ?", id);
  }

  secrets(): { name: string; updatedAt: number }[] {
    const query = "SELECT name, updatedAt FROM secrets ORDER BY name";
    return this.#sql.exec<{ name: string; updatedAt: number }>(query).toArray();
  }

  hasSecret(name: string): boolean {
    return this.#sql.exec("SELECT 1 FROM secrets WHERE name = ?", name).toArray().length > 0;
  }

  putSecret(name: string, sealed: string): void {
    this.#sql.exec("INSERT OR REPLACE INTO secrets VALUES (?, ?, ?)", name, sealed, Date.now());
  }

  removeSecret(name: string): void {
    this.#sql.exec("DELETE FROM secrets WHERE name = ?", name);
  }

  removeAllSecrets(): void {
    this.#sql.exec("DELETE FROM secrets");
  }

  /** Time only moves forward for one user, past any token that was minted just after the revocation before. */
  revoke(user: string, revokedAt: number, keepUntil: number): void {
    const query = `INSERT INTO revocations VALUES (?, ?, ?) ON CONFLICT (user) DO UPDATE
      SET revokedAt = max(revokedAt + 1, excluded.revokedAt), keepUntil = excluded.keepUntil`;
    this.#sql.exec(query, user, revokedAt, keepUntil);
    this.#lastRevocation = this.#record.revision + 1;
  }

  /** How many users would be revoked, and the size of their names, if `user` were among them. */
  revocationsWith(user: string): { count: number; bytes: number } {
    const query = `SELECT count(*) + 1 AS count, total(octet_length(user)) + octet_length(?1) AS bytes
      FROM revocations WHERE user != ?1`;
    return this.#sql.exec<{ count: number; bytes: number }>(query, user).one();
  }

  dropSpentRevocations(): void {
    this.#sql.exec("DELETE FROM revocations WHERE keepUntil < ?", Date.now());
  }

  addUserObject(id: string): void {
    this.#sql.exec("INSERT OR IGNORE INTO user_objects VALUES (?)", id);
  }

  userObjects(limit: number): string[] {
    return Array.from(this.#sql.exec<{ id: string }>("SELECT id FROM user_objects LIMIT ?", limit), (row) => row.id);
  }

  removeUserObject(id: string): void {
    this.#sql.exec("DELETE FROM user_objects WHERE id = ?", id);
  }
}
