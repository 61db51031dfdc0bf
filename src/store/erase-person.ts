// An address goes from every text in the store. Records that name it stay, under a pseudonym.

import { escapeHtml } from '../templates/render.ts';
import type { Sql } from './database.ts';
import {
  ERASED,
  type Eraser,
  literally,
  logErasure,
  MARK,
  mentions,
  pseudonym,
  REQUEST_IN_USE,
  textColumns,
} from './erasures.ts';

/**
 * The whole address, in any case and escaping, and no longer one that it is a part of. Its group is what stands before it:
 * PostgreSQL tries a look-behind at every character, and reads the text from its start for each match.
 */
function patternFor(address: string): string {
  const spellings = new Set([address, encodeURIComponent(address), escapeHtml(address)]);
  const before = String.raw`^|[^[:alnum:]._+'\\-]|(?:^|[^[:alnum:]])'|(?:^|\\)\\|\\[nrt]|%[0-9a-f][0-9a-f]`;
  return `(${before})(?:${[...spellings].map(literally).join('|')})(?![[:alnum:]]|[.-][[:alnum:]])`;
}

/** These rows are of no use without their person. */
const OWN: Record<string, string> = {
  credentials: 'holder ~* $1',
  delegations: 'person ~* $1 or deputy ~* $1',
  notices: 'key ~* $1',
  people: 'address ~* $1',
  request_links: 'address ~* $1',
  snooze_links: 'address ~* $1',
  signatures: 'person ~* $1',
  stream: 'person ~* $1',
  subscriptions: 'person ~* $1 or key ~* $1',
};

const REVISION_IN_USE = `exists (select from rowbell.alerts where revision_id = t.id and dropped_at is null)
  or exists (select from rowbell.requests where status = 'open' and (payload ->> 'revision')::int = t.id)
  or exists (select from rowbell.actions where status = 'pending' and (payload ->> 'revision')::int = t.id)
  or exists (select from rowbell.checks where revision_id = t.id and (status in ('pending', 'running') or retry_at is not null))`;

/** What is in force stays, and the person who erases is told where it comes from. */
const KEPT: Record<string, { when: string; words: string }> = {
  revisions: {
    when: REVISION_IN_USE,
    words: `format('The files name it for the alert %s. Take it out, apply, and erase again once its open requests have ended.', (select name from rowbell.alerts where id = t.alert_id))`,
  },
  watches: { when: 'true', words: "format('rowbell.yaml names it for the watch %s. Take it out, and apply.', name)" },
  silences: {
    when: 'until > now() and key ~* $1',
    words:
      "format('A silence of %s has it as its key, until that ends.', (select name from rowbell.alerts where id = t.alert_id))",
  },
};

const ofRequest = (column: string): string =>
  `(select 'request ' || r.id from rowbell.requests r where r.id = t.${column} and ${REQUEST_IN_USE})`;

/** By table, what still needs a row of it. */
const NEEDED_BY: Record<string, string> = {
  requests: ofRequest('id'),
  seats: `case when not lost then ${ofRequest('request_id')} end`,
  actions:
    "case when status = 'pending' then coalesce('request ' || request_id, 'check ' || check_id, 'a message that is yet to be sent') end",
  check_rows:
    "(select 'check ' || t.check_id from rowbell.actions where id = any(t.action_ids) and status = 'pending' limit 1)",
  checks:
    "case when inputs::text ~* $1 and (status in ('pending', 'running') or retry_at is not null) then 'check ' || id end",
  changes:
    "(select case when t.check_id is null then 'a change that waits for its check' else 'check ' || t.check_id end where not exists (select from rowbell.checks where id = t.check_id and finished_at is not null and retry_at is null and not passes_on))",
};

/** The open requests and unfinished checks that mention it. */
export async function needersOfPerson(sql: Sql, address: string): Promise<string[]> {
  const tables = await textColumns(sql);
  const each = Object.entries(NEEDED_BY).map(
    ([table, needer]) =>
      `select ${needer} as needer from rowbell.${table} t where ${mentions(tables.get(table) ?? [])}`,
  );
  const rows = await sql.rows<{ needer: string }>(
    `select distinct needer from (${each.join(' union all ')}) n where needer is not null order by 1`,
    [patternFor(address)],
  );
  return rows.map(({ needer }) => needer);
}

/** What they wrote in their own words goes whole, with all that quotes it: it holds their name and signature. */
async function eraseWords(eraser: Eraser, address: string): Promise<void> {
  const theirs =
    'request_id in (select request_id from rowbell.seats where person = $1 union select request_id from rowbell.replies where sender = $1)';
  const quoting = "('confirmation', 'how to answer')";
  await eraser.update(
    'replies',
    `content = jsonb_build_object('words', '${ERASED}'), subject = null, message_id = null, detail = null, outcome = coalesce(outcome, 'stranger')`,
    'sender = $1',
    [address],
  );
  await eraser.delete(
    'tokens',
    "seat_id in (select id from rowbell.seats where person = $1) or confirms ->> 'sender' = $1",
    [address],
  );
  await eraser.update(
    'messages',
    `text = '${ERASED}', html = '${ERASED}'`,
    `${theirs} and $1 = any(recipients) and kind in ${quoting}`,
    [address],
  );
  await eraser.update(
    'actions',
    `payload = (${MARK}) - 'thread' || '{"letter": {"subject": "", "blocks": []}}'`,
    `${theirs} and payload -> 'to' ? $1 and payload ? 'letter'`,
    [address],
  );
  await eraser.update(
    'logs',
    "message = split_part(message, e'\\n', 1)",
    `${theirs} and starts_with(message, 'Taken as the signature of ' || $1 || ' ')`,
    [address],
  );
  const commented =
    "select request_id from rowbell.seats where coalesce(vote ->> 'by', person) = $1 and vote ->> 'comment' is not null";
  const hidden = `jsonb_set(payload, '{facts,extras,comment,value}', '"${ERASED}"', false)`;
  await eraser.update(
    'actions',
    `payload = ${hidden} || '{"erased": true}'`,
    `request_id in (${commented}) and payload #> '{facts,extras,comment}' is not null`,
    [address],
  );
  await eraser.update('requests', `payload = ${hidden}`, `parent_id in (${commented})`, [address]);
  await eraser.update('requests', `comment = '${ERASED}'`, `id in (${commented}) and comment is not null`, [address]);
  await eraser.update(
    'seats',
    `vote = vote || '{"comment": "${ERASED}"}'`,
    `coalesce(vote ->> 'by', person) = $1 and vote ->> 'comment' is not null`,
    [address],
  );
}

/** Returns what it had to leave. */
export async function erasePerson(eraser: Eraser, address: string, erasure: string): Promise<string[]> {
  const { sql } = eraser;
  const pattern = patternFor(address);
  const seated = await sql.rows<{ request_id: string }>(
    'select distinct request_id from rowbell.seats where person = $1',
    [address],
  );
  await logErasure(
    sql,
    seated.map(({ request_id }) => request_id),
    `A person's data was erased, by erasure ${erasure}.`,
  );
  await eraseWords(eraser, address);
  for (const [table, condition] of Object.entries(OWN)) await eraser.delete(table, condition, [pattern]);
  await eraser.update('exceptions', `"row" = '[]', size = 0, told = null, erased = true`, 'concat("row", told) ~* $1', [
    pattern,
  ]);
  await eraser.update(
    'actions',
    `payload = ${MARK}`,
    `payload::text ~* $1 or id in (select unnest(action_ids) from rowbell.check_rows where "row"::text ~* $1)`,
    [pattern],
  );
  const kept: string[] = [];
  for (const [table, columns] of await textColumns(sql)) {
    const { when = 'false', words } = KEPT[table] ?? {};
    await eraser.replace(table, columns, `not coalesce(${when}, false)`, [pattern, `\\1${pseudonym(erasure)}`]);
    const left = words
      ? await sql.rows<{ words: string }>(
          `select distinct ${words} as words from rowbell.${table} t where ${mentions(columns)}`,
          [pattern],
        )
      : [];
    kept.push(...left.map((row) => row.words));
  }
  return kept;
}
