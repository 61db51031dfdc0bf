// A row's values go, and all that was written from them. Its hashes stay, so that it is still known.

import type { Sql } from './database.ts';
import type { TextColumn } from './erasures.ts';
import { ERASED, type Eraser, literally, logErasure, REQUEST_IN_USE } from './erasures.ts';
import type { ExceptionRef } from './exception-lists.ts';

const REFS = "(select scope, decode(key, 'hex') from jsonb_to_recordset($1) as w(scope int, key text))";
const OWN = `(t.scope_id, t.key_hash) in ${REFS}`;
const FOUND = `((select scope_id from rowbell.evaluations e where (e.check_id, e.position) = (t.check_id, t.position)), t.key_hash) in ${REFS}
  and t.check_id in (select check_id from rowbell.evaluations where scope_id in (select scope from jsonb_to_recordset($1) as w(scope int)))`;
const REQUESTS = `(select id from rowbell.requests t where ${OWN})`;
const WITHOUT_ROW = `jsonb_set(payload #- '{facts,extras}', '{facts,row}', '[]') || '{"erased": true}'`;

/** The rows that have these values, whatever their key was then. A row may lack any column but those of `needed`. */
export function rowsWith(
  sql: Sql,
  alertId: number,
  values: Record<string, string>,
  needed: string[],
): Promise<ExceptionRef[]> {
  const has = (columns: string, row: string): string =>
    Object.keys(values)
      .map((name, at) => {
        const place = `(select min(n)::int - 1 from jsonb_array_elements(${columns}) with ordinality c(c, n) where c ->> 'name' = $${2 * at + 2})`;
        return `(${row} ->> ${place} = $${2 * at + 3} ${needed.includes(name) ? '' : `or ${place} is null`})`;
      })
      .join(' and ');
  return sql.rows(
    `select scope, encode(key_hash, 'hex') as key from (
       select s.id as scope, key_hash from rowbell.scopes s join rowbell.exceptions e on e.scope_id = s.id where alert_id = $1 and ${has('s.columns', 'e."row"')}
       union select e.scope_id, key_hash from rowbell.scopes s join rowbell.evaluations e on e.scope_id = s.id join rowbell.check_rows r using (check_id, position)
         where alert_id = $1 and ${has('e.columns', 'r."row"')}
       union select scope_id, key_hash from rowbell.requests where alert_id = $1 and ${has("payload #> '{facts,columns}'", "payload #> '{facts,row}'")}) found`,
    [alertId, ...Object.entries(values).flat()],
  );
}

export async function needersOfRow(sql: Sql, refs: ExceptionRef[]): Promise<string[]> {
  const rows = await sql.rows<{ needer: string }>(
    `select 'request ' || r.id as needer from rowbell.requests r where r.id in ${REQUESTS} and ${REQUEST_IN_USE}
     union select coalesce('request ' || request_id, 'check ' || check_id) from rowbell.actions t
       where status = 'pending' and (${OWN} or request_id in ${REQUESTS} or id in (select unnest(action_ids) from rowbell.check_rows t where ${FOUND}))
     order by 1`,
    [JSON.stringify(refs)],
  );
  return rows.map(({ needer }) => needer);
}

/** Its values that say something by themselves, as they may stand in an error, a log or a notice. A short one could be anything. */
async function patternOfValues(sql: Sql, refs: string): Promise<string | undefined> {
  const rows = await sql.rows<{ value: string }>(
    `select distinct value from (
       select "row" from rowbell.exceptions t where ${OWN} union select "row" from rowbell.check_rows t where ${FOUND}
       union select payload #> '{facts,row}' from rowbell.requests t where ${OWN}) r, jsonb_array_elements_text("row") value
     where length(value) between 5 and 500 and value ~ '[[:alpha:]]'`,
    [refs],
  );
  const spellings = rows.flatMap(({ value }) => [value, JSON.stringify(value).slice(1, -1)]);
  return rows.length > 0 ? `(?:${[...new Set(spellings)].map(literally).join('|')})` : undefined;
}

async function eraseRequests(eraser: Eraser, refs: string): Promise<void> {
  const theirs = `request_id in ${REQUESTS}`;
  // A notice to the owner belongs to no request, and names it.
  const names = `~ (select 'show request/(' || string_agg(id::text, '|') || ')\\M' from rowbell.requests t where ${OWN})`;
  await eraser.delete('actions', `check_id is null and payload::text ${names}`, [refs]);
  await eraser.delete('stream', `message::text ${names}`, [refs]);
  for (const table of ['tokens', 'request_links', 'logs']) await eraser.delete(table, theirs, [refs]);
  await eraser.delete('actions', `${theirs} and payload ? 'to'`, [refs]);
  await eraser.update(
    'messages',
    `subject = '${ERASED}', text = '${ERASED}', html = '${ERASED}', attachment = null, place = null`,
    theirs,
    [refs],
  );
  await eraser.update(
    'replies',
    `content = jsonb_build_object('words', '${ERASED}'), subject = null, detail = null, outcome = coalesce(outcome, 'late')`,
    theirs,
    [refs],
  );
  await eraser.update(
    'seats',
    `vote = vote || '{"variables": {}, "comment": null}'`,
    `${theirs} and vote is not null`,
    [refs],
  );
  await eraser.update(
    'requests',
    `payload = ${WITHOUT_ROW}, subject = '${ERASED}', question = '{"blocks": []}', variables = '{}', comment = null, note = case when note is not null then '${ERASED}' end`,
    OWN,
    [refs],
  );
}

export async function eraseRow(eraser: Eraser, alert: string, rows: ExceptionRef[], erasure: string): Promise<void> {
  const { sql } = eraser;
  const refs = JSON.stringify(rows);
  const pattern = await patternOfValues(sql, refs);
  const checks = (
    await sql.rows<{ id: string }>(
      `select check_id as id from rowbell.check_rows t where ${FOUND} union select check_id from rowbell.actions t where ${OWN}`,
      [refs],
    )
  ).map(({ id }) => id);
  await eraseRequests(eraser, refs);
  // Where a form led may name the row.
  await sql.run('delete from rowbell.submissions where location is not null');
  const withoutText = `result = result - 'summary' - 'outdated' - 'to' - 'delivered' - 'refused' - 'deferred' - 'mailed', error = case when error is not null then '${ERASED}' end`;
  await eraser.update(
    'actions',
    `payload = ${WITHOUT_ROW}, ${withoutText}`,
    `payload ? 'facts' and (${OWN} or request_id in ${REQUESTS} or id in (select unnest(action_ids) from rowbell.check_rows t where ${FOUND}))`,
    [refs],
  );
  await eraser.update('check_rows', `"row" = '[]', size = 0`, FOUND, [refs]);
  await eraser.update('exceptions', `"row" = '[]', size = 0, told = null, erased = true`, OWN, [refs]);
  await eraser.update(
    'silences',
    `key = '${ERASED}'`,
    `key_hash in (select key_hash from rowbell.exceptions t where ${OWN})`,
    [refs],
  );
  const requests = await sql.rows<{ id: string }>(`select id from rowbell.requests t where ${OWN}`, [refs]);
  await logErasure(
    sql,
    requests.map(({ id }) => id),
    `Its row, messages and trail were erased, by erasure ${erasure}.`,
  );
  if (!pattern) return;

  const text = (name: string): TextColumn[] => [{ name, type: 'text' }];
  await eraser.replace('logs', text('message'), 'check_id = any($3) and request_id is null', [pattern, ERASED, checks]);
  await eraser.replace('checks', text('error'), 'id = any($3)', [pattern, ERASED, checks]);
  await eraser.delete(
    'actions',
    "batch_kind = 'errors' and status <> 'pending' and check_id = any($2) and payload::text ~* $1",
    [pattern, checks],
  );
  await eraser.delete('changes', 'check_id = any($2) and concat(old, new) ~* $1', [pattern, checks]);
  const about = `[Rowbell] ${alert}`;
  await eraser.delete(
    'actions',
    "check_id is null and status <> 'pending' and starts_with(payload #>> '{letter,subject}', $2) and payload::text ~* $1",
    [pattern, about],
  );
  await eraser.delete('stream', "starts_with(message #>> '{notice,subject}', $2) and message::text ~* $1", [
    pattern,
    alert,
  ]);
}
