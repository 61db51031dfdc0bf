// Finding exceptions, and all that belongs to one.

import type { Column, Row } from '../base/rows.ts';
import type { Reason } from '../rules/judge.ts';
import { isNumeric } from '../templates/formats.ts';
import { type ActionRecord, type ActionStatus, ALL } from './actions.ts';
import type { Sql } from './database.ts';
import { EXCEPTION_FIELDS, type Scope, type StoredException } from './exceptions.ts';
import type { Listing } from './listing.ts';

/** The key is in hex. */
export interface ExceptionRef {
  scope: number;
  key: string;
}

export interface Delivered {
  /** Of the actions that reported it. */
  statuses: ActionStatus[];
}

const STATUSES = 'array(select distinct status from rowbell.actions where id = any(action_ids)) as statuses';

/** Up to here, sorting all of a scope's exceptions takes no time to speak of. */
const FEW = 20_000;

const byColumn = (columns: Column[]): Record<string, string> =>
  Object.fromEntries(
    columns.map(({ name, type }, at) => [
      `.${name}`,
      isNumeric(type)
        ? `substring(replace("row" ->> ${at}, ',', '') from '-?[0-9]+[.]?[0-9]*(?:e[-+]?[0-9]+)?')::numeric`
        : `"row" ->> ${at}`,
    ]),
  );

/** The oldest first. Of many, those that one check found stay in the order of the index. */
export function openListing({ id, columns, open }: Scope): Listing<StoredException & Delivered> {
  const orders = byColumn(columns);
  return {
    query: `select ${EXCEPTION_FIELDS}, "row", ${STATUSES} from rowbell.exceptions where scope_id = $1 and resolved_at is null`,
    values: [id],
    usual: open > FEW ? 'first_seen' : ['first_seen', ...Object.values(orders).slice(0, 1), 'key_hash'].join(),
    ties: 'key_hash',
    orders: { ...orders, first_seen: 'first_seen', reason: 'reason' },
  };
}

export interface ReportedRow extends Delivered {
  key: string;
  row: Row;
  reason: Reason;
}

export function checkRowsListing(checkId: string, position: number, columns: Column[]): Listing<ReportedRow> {
  return {
    query: `select encode(key_hash, 'hex') as key, "row", reason, ${STATUSES} from rowbell.check_rows where check_id = $1 and position = $2`,
    values: [checkId, position],
    usual: 'n',
    orders: { ...byColumn(columns), reason: 'reason' },
  };
}

const ITS_ROWS = `rowbell.check_rows r join rowbell.evaluations e using (check_id, position) where r.key_hash = decode($2, 'hex') and e.scope_id = $1`;
const ITS_REQUESTS = "rowbell.requests where scope_id = $1 and key_hash = decode($2, 'hex')";

/** The checks that acted on it or held it back, newest first. */
export function findingsListing({
  scope,
  key,
}: ExceptionRef): Listing<ReportedRow & { check: string; at: Date; columns: Column[] }> {
  return {
    query: `select check_id as check, (select started_at from rowbell.checks where id = check_id) as at, e.columns, "row", reason, ${STATUSES} from ${ITS_ROWS}`,
    values: [scope, key],
    usual: 'check_id desc, n',
    orders: { check: 'check_id', reason: 'reason' },
  };
}

const ACTION_ORDERS = { name: 'name', status: 'status', to: "result ->> 'to'", at: 'seq' };

/** With those of its requests, newest first. */
export function actionsListingOf({ scope, key }: ExceptionRef): Listing<ActionRecord> {
  return {
    query: `select ${ALL} from rowbell.actions a
      where id = any(array(select unnest(action_ids) from ${ITS_ROWS} union select action_id from ${ITS_REQUESTS}))
        or request_id = any(array(select id from ${ITS_REQUESTS}))`,
    values: [scope, key],
    usual: 'seq desc',
    orders: ACTION_ORDERS,
  };
}

/** Those that are not done come first. */
export function checkActionsListing(checkId: string): Listing<ActionRecord> {
  return {
    query: `select ${ALL} from rowbell.actions a where check_id = $1 and request_id is null`,
    values: [checkId],
    usual: "status in ('done', 'previewed'), step, seq",
    orders: ACTION_ORDERS,
  };
}

const LATEST_ACTIONS = 20_000;

/** Among the latest, since an index would slow every mail. */
export function messagesListing(address: string): Listing<ActionRecord> {
  return {
    query: `select ${ALL} from (select * from rowbell.actions where check_id is not null order by check_id desc, seq desc limit ${LATEST_ACTIONS}) a where result -> 'to' ? $1`,
    values: [address],
    usual: 'seq desc',
    orders: ACTION_ORDERS,
  };
}

export type NamedScope = Scope & { alert: string; revision_id: number };

const SCOPES =
  'select s.*, a.name as alert, a.revision_id from rowbell.scopes s join rowbell.alerts a on a.id = s.alert_id';

export function liveScopes(sql: Sql): Promise<NamedScope[]> {
  return sql.rows(`${SCOPES} where dropped_at is null order by s.id`);
}

export function findNamedScope(sql: Sql, id: string): Promise<NamedScope | undefined> {
  return sql.one(`${SCOPES} where s.id = $1::bigint`, [id]);
}

/** Nothing checks other inputs than the file's again, so what they found counts only where the alert has no inputs of its own. */
export const OWN_SCOPE =
  "(s.inputs = '{}' or not exists (select from rowbell.scopes where alert_id = s.alert_id and inputs = '{}'))";

/** By alert. */
export async function openCounts(sql: Sql): Promise<Map<number, number>> {
  const rows = await sql.rows<{ id: number; open: number }>(
    `select alert_id as id, sum(open)::int as open from rowbell.scopes s where open > 0 and ${OWN_SCOPE} group by 1`,
  );
  return new Map(rows.map(({ id, open }) => [id, open]));
}

export interface Hit extends ExceptionRef {
  /** Null where only checks or requests remember it. */
  row: Row | null;
  first_seen: Date | null;
  resolved_at: Date | null;
}

export function hitsAmong(sql: Sql, refs: ExceptionRef[]): Promise<Hit[]> {
  return sql.rows(
    `select scope, key, x."row", first_seen, resolved_at from jsonb_to_recordset($1) as w(scope int, key text)
     left join lateral (select * from rowbell.exceptions where scope_id = scope and key_hash = decode(key, 'hex') limit 1) x on true
     where x.scope_id is not null
       or (select true from rowbell.requests where scope_id = scope and key_hash = decode(key, 'hex') limit 1)
       or (select true from rowbell.check_rows r join rowbell.evaluations e using (check_id, position) where r.key_hash = decode(key, 'hex') and e.scope_id = scope limit 1)`,
    [JSON.stringify(refs)],
  );
}

/** Reads all that is open in these scopes, and the latest of each that have resolved. */
export function hitsHolding(
  sql: Sql,
  scopes: number[],
  text: string,
  resolvedEach: number,
  limit: number,
): Promise<Hit[]> {
  return sql.rows(
    `select scope, encode(key_hash, 'hex') as key, "row", first_seen, resolved_at from unnest($1::int[]) scope, lateral (
       (select * from rowbell.exceptions where scope_id = scope and resolved_at is null offset 0)
       union all (select * from rowbell.exceptions where scope_id = scope and resolved_at is not null order by resolved_at desc limit $3)) x
     where strpos(lower("row"::text), lower($2)) > 0 limit $4`,
    [scopes, JSON.stringify(text).slice(1, -1), resolvedEach, limit],
  );
}
