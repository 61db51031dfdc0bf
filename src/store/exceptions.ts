import { hash } from 'node:crypto';
import { type Column, type Row, sizeOfRow } from '../base/rows.ts';
import type { Inputs } from '../definitions/alert/inputs.ts';
import type { ExceptionState } from '../rules/judge.ts';
import { insert, type Sql, update } from './database.ts';

export interface Scope {
  id: number;
  alert_id: number;
  action_set: string;
  inputs: Inputs;
  columns: Column[];
  version: string;
  /** The revision whose `apply` last cleared it or took its baseline. */
  since_revision: number;
  /** How many exceptions are open; where none is remembered, how many its last check found. */
  open: number;
  queried_at: Date | null;
  latest_due: Date | null;
  last_checked: Date | null;
}

/** Hashes are in hex, and times in milliseconds, as the planner has them. */
export interface StoredException extends ExceptionState {
  key: string;
  rowHash: string;
  row: Row;
  /** Then its row has no values. */
  erased?: boolean;
  checkId: string;
}

/** Without its row, which may be large. */
export type ExceptionLine = Omit<StoredException, 'row'> & { size: number };

const PACKED = 2_000_000;

const millis = (column: string): string => `(extract(epoch from ${column}) * 1000)::float8`;
export const EXCEPTION_FIELDS = `encode(key_hash, 'hex') as key, encode(row_hash, 'hex') as "rowHash", size, erased, told, ${millis('first_seen')} as "firstSeen",
  streak, reports, ${millis('reported_at')} as "reportedAt", action_ids as "actionIds", reason, check_id as "checkId",
  ${millis('missing_since')} as "missingSince", ${millis('resolved_at')} as "resolvedAt"`;

function inputsHash(inputs: Inputs): Buffer {
  return hash('sha256', JSON.stringify(Object.entries(inputs).sort()), 'buffer');
}

function findScope(sql: Sql, alertId: number, actionSet: string, inputs: Inputs): Promise<Scope | undefined> {
  return sql.one('select * from rowbell.scopes where alert_id = $1 and action_set = $2 and inputs_hash = $3', [
    alertId,
    actionSet,
    inputsHash(inputs),
  ]);
}

export async function ensureScope(sql: Sql, alertId: number, actionSet: string, inputs: Inputs): Promise<Scope> {
  return ((await findScope(sql, alertId, actionSet, inputs)) ??
    (await insert(sql, 'scopes', {
      alert_id: alertId,
      action_set: actionSet,
      inputs,
      inputs_hash: inputsHash(inputs),
    })) ??
    (await findScope(sql, alertId, actionSet, inputs))) as Scope;
}

export function scopesOf(sql: Sql, alertId: number): Promise<Scope[]> {
  return sql.rows('select * from rowbell.scopes where alert_id = $1 order by id', [alertId]);
}

export function updateScope(sql: Sql, id: number, fields: Partial<Scope>): Promise<void> {
  return update(sql, 'scopes', id, { ...fields, columns: fields.columns && JSON.stringify(fields.columns) });
}

/** Forgets every exception of these scopes. */
export async function clearScopes(sql: Sql, ids: number[]): Promise<void> {
  await sql.run('delete from rowbell.exceptions where scope_id = any($1)', [ids]);
  await sql.run('update rowbell.scopes set version = version + 1, open = 0 where id = any($1)', [ids]);
}

/**
 * Every open exception as its key's hash, 1 where finding it again would change nothing, and its row's hash if that is wanted.
 * That test only saves work: the planner judges whatever it leaves out.
 */
export async function fingerprintsOf(
  sql: Sql,
  { id, open }: Scope,
  dueBefore: number[],
  undelivered: string[],
  watched: string[],
  withRows: boolean,
): Promise<Buffer> {
  const gap = dueBefore.length > 1 ? `least(greatest(reports, 1), ${dueBefore.length})` : 1;
  const due = `to_timestamp(($2::float8[])[${gap}] / 1000)`;
  // In parts, since one value cannot hold any number of them. Any order will do, so the table is read once, as it lies.
  const parts = await sql.rows<{ packed: string }>(
    `select encode(string_agg(key_hash || case when
          reported_at > ${due} and missing_since is null and reason in ('new', 'repeat', 'changed', 'retry', 'again', 'baseline', 'known')
          and (cardinality($4::text[]) = 0 or told -> 'now' ?& $4) and not coalesce(action_ids[1] = any($3::uuid[]), false) then '\\x01'::bytea else '\\x00' end
        ${withRows ? '|| row_hash' : ''}, ''), 'base64') as packed
     from rowbell.exceptions where scope_id = $1 and resolved_at is null ${open > PACKED ? `group by get_byte(key_hash, 0) % ${Math.ceil(open / PACKED)}` : 'having count(*) > 0'}`,
    [id, dueBefore, undelivered, watched],
  );
  return Buffer.concat(parts.map(({ packed }) => Buffer.from(packed, 'base64')));
}

const byKeys = (fields: string): string => `select e.* from unnest($2::text[]) as wanted(key), lateral (
  select ${fields} from rowbell.exceptions where scope_id = $1 and key_hash = decode(wanted.key, 'hex') limit 1) e`;

export function findExceptions(sql: Sql, scopeId: number, keys: string[]): Promise<StoredException[]> {
  return sql.rows(byKeys(`${EXCEPTION_FIELDS}, "row"`), [scopeId, keys]);
}

/** Inside a transaction, no check resolves it until the commit. */
export async function hasResolved(sql: Sql, scopeId: number, key: string): Promise<boolean> {
  const row = await sql.one<{ resolved_at: Date | null }>(
    "select resolved_at from rowbell.exceptions where scope_id = $1 and key_hash = decode($2, 'hex') for share",
    [scopeId, key],
  );
  return Boolean(row?.resolved_at);
}

export function findExceptionLines(sql: Sql, scopeId: number, keys: string[]): Promise<ExceptionLine[]> {
  return sql.rows(byKeys(EXCEPTION_FIELDS), [scopeId, keys]);
}

export async function saveExceptions(sql: Sql, scopeId: number, exceptions: StoredException[]): Promise<void> {
  if (exceptions.length === 0) return;
  await sql.run(
    `insert into rowbell.exceptions
     select $1, decode(key, 'hex'), decode("rowHash", 'hex'), "row", to_timestamp("firstSeen" / 1000), streak, reports,
       to_timestamp("reportedAt" / 1000), "actionIds", reason, "checkId", to_timestamp("missingSince" / 1000), to_timestamp("resolvedAt" / 1000), size, coalesce(erased, false), told
     from jsonb_to_recordset($2) as e(key text, "rowHash" text, "row" jsonb, "firstSeen" float8, streak integer, reports integer,
       "reportedAt" float8, "actionIds" uuid[], reason text, "checkId" bigint, "missingSince" float8, "resolvedAt" float8, size integer, erased boolean, told jsonb)
     on conflict (scope_id, key_hash) do update set
       (row_hash, "row", first_seen, streak, reports, reported_at, action_ids, reason, check_id, missing_since, resolved_at, size, erased, told) =
       (excluded.row_hash, excluded."row", excluded.first_seen, excluded.streak, excluded.reports, excluded.reported_at,
        excluded.action_ids, excluded.reason, excluded.check_id, excluded.missing_since, excluded.resolved_at, excluded.size, excluded.erased, excluded.told)`,
    [scopeId, JSON.stringify(exceptions.map((each) => ({ ...each, size: sizeOfRow(each.row) })))],
  );
}

/** Rows as the store takes them: each one's hashes of key and row, their JSON, and the array of their sizes. */
export interface AlikeRows {
  hashes: Buffer;
  rows: string;
  sizes: string;
}

/** Gives them all the same state. False where one of their keys is taken, and then none is added. */
export async function insertAlike(
  sql: Sql,
  scopeId: number,
  checkId: string,
  { firstSeen, streak, reports, reportedAt, reason }: ExceptionState,
  { hashes, rows, sizes }: AlikeRows,
): Promise<boolean> {
  const at = (time: number | null): Date | null => (time === null ? null : new Date(time));
  const state = { first_seen: at(firstSeen), streak, reports, reported_at: at(reportedAt), reason };
  const result = await sql.one<{ added: boolean }>(
    'select rowbell.add_alike($1, $2, $3, $4, $5, jsonb_populate_record(null::rowbell.exceptions, $6)) as added',
    [scopeId, checkId, hashes, rows, sizes, state],
  );
  return result?.added === true;
}

/** After a query's columns have changed, moves each stored value to where its column now is. -1 is a new column. */
export async function rearrangeRows(sql: Sql, scopeId: number, from: number[]): Promise<void> {
  await sql.run(
    `update rowbell.exceptions set "row" = (
       select coalesce(jsonb_agg(case when old >= 0 then "row" -> old end order by n), '[]') from unnest($2::int[]) with ordinality as c(old, n))
     where scope_id = $1`,
    [scopeId, from],
  );
}

export async function countOpen(sql: Sql, scopeIds: number[]): Promise<number> {
  const row = await sql.one<{ count: number }>(
    'select count(*)::int from rowbell.exceptions where scope_id = any($1) and resolved_at is null',
    [scopeIds],
  );
  return row?.count ?? 0;
}

/** A check that is running meanwhile sees the new version, and judges again. */
export async function setTold(sql: Sql, scopeId: number, key: string, told: ExceptionState['told']): Promise<void> {
  await sql.run("update rowbell.exceptions set told = $3 where scope_id = $1 and key_hash = decode($2, 'hex')", [
    scopeId,
    key,
    told,
  ]);
  await sql.run('update rowbell.scopes set version = version + 1 where id = $1', [scopeId]);
}
