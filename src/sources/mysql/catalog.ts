import type { Value } from '../../base/rows.ts';
import { type Statement, tokensIn } from '../../definitions/alert/statement.ts';
import type { Page } from '../driver.ts';
import { type Catalog, type FoundRow, type Table, typesOf, type Watching } from '../tables.ts';
import { literal, quoted, textLiteral } from './literals.ts';
import { spelling, typeOf, withAllDigits, type Zone } from './values.ts';

/** What Rowbell's own statements need of a session. */
export interface OwnSession {
  readonly zone: Zone;
  readonly isMariaDb: boolean;
  rows<T = Record<string, string>>(sql: string): Promise<T[]>;
  pages(sql: string): AsyncIterable<Page>;
}

const HERE = 'table_schema = database()';

/** The catalog compares names without their case, where the server may not. */
const isNamed = (column: string, name: string): string =>
  `${column} = ${textLiteral(name)} and (@@lower_case_table_names > 0 or cast(${column} as binary) = ${textLiteral(name)})`;

/** In the URL's database, where the outbox is. */
async function findTable(session: OwnSession, written: string): Promise<Table | undefined> {
  const bare = /^(?:(`[^`]+`|[^`.]+)\.)?(?:`((?:[^`]|``)+)`|([^`.]+))$/.exec(written);
  const wanted = bare?.[2]?.replaceAll('``', '`') ?? bare?.[3] ?? written;
  const schema = bare?.[1] ? `and database() = ${textLiteral(bare[1].replaceAll('`', ''))}` : '';
  const [table] = await session.rows(
    `select table_name as name, table_type as kind from information_schema.tables where ${HERE} and ${isNamed('table_name', wanted)} ${schema}`,
  );
  if (!table) return undefined;
  const name = table.name as string;
  const own = `${HERE} and ${isNamed('table_name', name)}`;
  const columns = await session.rows(
    `select column_name as name, column_type as type from information_schema.columns where ${own} order by ordinal_position`,
  );
  const key = await session.rows(
    `select column_name as name from information_schema.statistics where ${own} and index_name = 'PRIMARY' order by seq_in_index`,
  );
  return {
    oid: name,
    name,
    kind: /VIEW|SEQUENCE/.test(table.kind ?? '') ? 'v' : 'r',
    inherited: false,
    columns: Object.fromEntries(
      columns.map(({ name: column, type = '' }, at) => [
        column,
        { type: typeOf(type), declared: type, number: at + 1 },
      ]),
    ),
    primaryKey: key.map((each) => each.name as string),
  };
}

function tablesWithoutTransactions(session: OwnSession): Promise<{ name: string; engine: string }[]> {
  return session.rows(
    `select table_name as name, t.engine as engine from information_schema.tables t join information_schema.engines e on e.engine = t.engine
     where e.transactions <> 'YES' and table_type = 'BASE TABLE' and table_schema not in ('information_schema', 'performance_schema', 'mysql', 'sys')`,
  );
}

/** The names that a text may write to. What an INSERT selects from is only read. */
function namesWritten(text: string): string[] {
  const words = [...tokensIn(text, 'mysql')].map(({ token }) => token.replaceAll('`', '').toLowerCase());
  if (words[0] === 'select') return words.filter((_, at) => words[at + 1] === '(');
  const reading = /^(insert|replace)$/.test(words[0] ?? '') ? words.indexOf('select') : -1;
  return words.filter((_, at) => reading < 0 || at < reading || words[at + 1] === '(');
}

/** Where the statement names a table that ignores a rollback, or may reach one by a view, a routine or a trigger. */
export async function whyNotOnce(session: OwnSession, { text }: Statement): Promise<string | undefined> {
  const unsafe = await tablesWithoutTransactions(session);
  if (unsafe.length === 0) return undefined;
  const bodies = await session.rows(
    `select table_name as name, view_definition as body from information_schema.views where ${HERE}
     union all select routine_name, routine_definition from information_schema.routines where routine_schema = database()
     union all select event_object_table, action_statement from information_schema.triggers where trigger_schema = database()`,
  );
  const names = new Set(namesWritten(text));
  for (const name of names)
    for (const { body } of bodies.filter((each) => each.name?.toLowerCase() === name))
      for (const next of namesWritten(`begin ${body ?? ''}`)) names.add(next);
  const reached = unsafe.find(({ name }) => names.has(name.toLowerCase()));
  const hidden = bodies.find(({ name = '', body }) => !body && names.has(name.toLowerCase()));
  const table = reached ?? (hidden && unsafe[0]);
  if (!table) return undefined;
  const grant = `SHOW VIEW and ${session.isMariaDb ? 'SELECT ON mysql.proc' : 'SHOW_ROUTINE'}`;
  const unseen = reached ? '' : `. Or let the role see what ${hidden?.name} does, with ${grant}`;
  return `this may write to ${table.name}, whose engine ${table.engine} has no transactions, so after a crash it could take effect twice. Change that with: ALTER TABLE ${quoted(table.name)} ENGINE = InnoDB${unseen}`;
}

async function whyUncapturable(
  session: OwnSession,
  { name }: Table,
  { operations, only }: Watching,
): Promise<string | undefined> {
  if (/^rowbell_(outbox|performed)$/.test(name)) return "Rowbell's own tables cannot be watched.";
  const unsafe = (await tablesWithoutTransactions(session)).find((each) => each.name === name);
  if (unsafe)
    return `${name} has the engine ${unsafe.engine}, which keeps a change that was rolled back, so that change would go unseen. Change that with: ALTER TABLE ${quoted(name)} ENGINE = InnoDB`;

  // MariaDB hides a key's rules in the catalog from a role that may only read.
  const [created] = await session.rows(`show create table ${quoted(name)}`);
  const keys = (created?.['Create Table'] ?? '').matchAll(/CONSTRAINT (\S+) FOREIGN KEY \((.*?)\) REFERENCES (.*)/g);
  for (const [, key, columns = '', rest = ''] of keys) {
    const counts = operations.includes('update') && (!only || only.some((column) => columns.includes(quoted(column))));
    const rule =
      (operations.includes('delete') && /ON DELETE CASCADE/.exec(rest)) ||
      (counts && /ON (UPDATE CASCADE|\w+ SET (NULL|DEFAULT))/.exec(rest));
    if (rule)
      return `the foreign key ${key} of ${name} has ${rule[0]}, and MySQL fires no trigger for what a cascade does. Leave that operation or column out, or watch the table that it refers to.`;
  }
  return undefined;
}

/** Roles and wildcards make the catalog hard to read, and the server's own list is not. */
async function missingGrant(
  session: OwnSession,
  { name }: Table,
  permission: 'SELECT' | 'TRIGGER',
): Promise<string | undefined> {
  const grants = (await session.rows('show grants')).map((row) => String(Object.values(row)[0]));
  const [{ role = '', base = '' } = {}] = await session.rows('select current_user() as role, database() as base');
  const held = grants.some((grant) => {
    const [, list = '', schema = '', table] = /^GRANT (.*?) ON (\*|`.*?`)\.(\*|`.*?`) TO /.exec(grant) ?? [];
    const fits = schema === '*' || schema.includes('%') || schema.replaceAll('\\', '') === quoted(base);
    return fits && (table === '*' || table === quoted(name)) && new RegExp(`\\b(ALL|${permission})\\b`).test(list);
  });
  return held ? undefined : `GRANT ${permission} ON ${quoted(base)}.${quoted(name)} TO ${account(role)};`;
}

/** `user@host`, as GRANT takes it. */
export const account = (role: string): string =>
  role
    .split(/@(?=[^@]*$)/)
    .map(quoted)
    .join('@');

async function findRow(
  session: OwnSession,
  table: string,
  key: string[],
  values: string[],
  columns: string[],
): Promise<FoundRow | undefined> {
  const types = typesOf((await findTable(session, table)) ?? ({ columns: {} } as Table));
  const where = key.map(
    (column, at) =>
      `${quoted(column)} = ${literal({ type: types[column] ?? 'text', value: values[at] ?? null }, session.zone)}`,
  );
  let found: Value[] | undefined;
  const isFloat = (column: string): boolean => types[column] === 'real';
  const selected = columns.map((column) => (isFloat(column) ? withAllDigits(quoted(column)) : quoted(column)));
  const query = `select ${selected.join(', ')}, unix_timestamp(now(6)) * 1000 from ${quoted(table)} where ${where.join(' and ')}`;
  for await (const { rows } of session.pages(query)) found ??= rows[0];
  return (
    found && {
      row: Object.fromEntries(
        columns.map((column, at) => [
          column,
          (found[at] && isFloat(column) ? spelling('real', session.zone)(found[at]) : found[at]) ?? null,
        ]),
      ),
      at: Number(found.at(-1)),
    }
  );
}

export const mysqlCatalog = (session: OwnSession): Catalog => ({
  async version() {
    const [row] = await session.rows("select substring_index(version(), '-', 1) as version, current_user() as role");
    return `${session.isMariaDb ? 'MariaDB' : 'MySQL'} ${row?.version}, as ${row?.role}`;
  },
  findTable: (written) => findTable(session, written),
  async tableNames() {
    const rows = await session.rows(
      `select table_name as name from information_schema.tables where ${HERE} and table_type <> 'VIEW' limit 5000`,
    );
    return rows.flatMap(({ name = '' }) => (name.startsWith('rowbell_') ? [] : name));
  },
  missingGrant: (table, permission) => missingGrant(session, table, permission),
  whyUncapturable: (table, watching) => whyUncapturable(session, table, watching),
  findRow: (...wanted) => findRow(session, ...wanted),
});
