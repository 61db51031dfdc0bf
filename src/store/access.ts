import { insert, type Sql } from './database.ts';

export const TOKEN_SCOPES = ['full', 'read', 'inbound'] as const;
export type TokenScope = (typeof TOKEN_SCOPES)[number];

/** Only the hash of its secret is stored. */
export interface Credential {
  kind: 'link' | 'session' | 'token';
  /** An address, or a token's name. */
  holder: string;
  scope: TokenScope | null;
  created_at: Date;
  expires_at: Date | null;
  /** For a session that single sign-on began. `group` is that of the operators, if they were in it. */
  sign_on: { group?: string } | null;
}

const VALID = 'hash = $1 and kind = $2 and coalesce(expires_at > now(), true)';

/** False where a token has that name already. */
export async function insertCredential(sql: Sql, hash: Buffer, credential: Partial<Credential>): Promise<boolean> {
  return (await insert(sql, 'credentials', { hash, ...credential })) !== undefined;
}

export function findCredential(sql: Sql, hash: Buffer, kind: Credential['kind']): Promise<Credential | undefined> {
  return sql.one(`select * from rowbell.credentials where ${VALID}`, [hash, kind]);
}

export function spendCredential(sql: Sql, hash: Buffer, kind: Credential['kind']): Promise<Credential | undefined> {
  return sql.one(`delete from rowbell.credentials where ${VALID} returning *`, [hash, kind]);
}

export function listTokens(sql: Sql): Promise<{ name: string; scope: TokenScope; created_at: Date }[]> {
  return sql.rows(
    "select holder as name, scope, created_at from rowbell.credentials where kind = 'token' order by holder",
  );
}

export async function deleteToken(sql: Sql, name: string): Promise<boolean> {
  return (await sql.run("delete from rowbell.credentials where kind = 'token' and holder = $1", [name])) > 0;
}

/** Counts an attempt, and says how many there have been in this quarter of an hour. */
export async function countAttempt(sql: Sql, key: string): Promise<number> {
  const row = await sql.one<{ count: number }>(
    `insert into rowbell.attempts as a values ($1, now(), 1) on conflict (key) do update set
       count = case when a.since > now() - interval '15 minutes' then a.count + 1 else 1 end,
       since = case when a.since > now() - interval '15 minutes' then a.since else now() end returning count`,
    [key],
  );
  return row?.count ?? 0;
}

/** Whether anything here is or was addressed to this person. */
export async function isAddressee(sql: Sql, address: string): Promise<boolean> {
  const found = await sql.one(
    `select where exists (select from rowbell.requests where status = 'open' and responders @> array[$1])
       or exists (select from rowbell.seats where person = $1)
       or exists (select from rowbell.stream where person = $1) or exists (select from rowbell.subscriptions where person = $1)
       or exists (select from rowbell.checks where status = 'pending' and $1 in (lower(actor), lower(submitted_by)))`,
    [address],
  );
  return found !== undefined;
}
