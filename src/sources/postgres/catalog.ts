import pg from 'pg';
import type { Catalog, FoundRow, Table } from '../tables.ts';

/** Runs one of Rowbell's own statements. */
export interface OwnSql {
  rows<T>(text: string, values?: unknown[]): Promise<T[]>;
}

/** A name is read as SQL reads it, and failing that, exactly as it is written. */
async function findTable(session: OwnSql, written: string): Promise<Table | undefined> {
  const plain = /^(("([^"]|"")+"|[\p{L}_][\p{L}\p{N}_$]*)(\.(?!$)|$)){1,2}$/u.test(written);
  const [found] = await session.rows<{ table: string }>(
    `select json_build_object('oid', c.oid::text, 'name', format('%I.%I', n.nspname, c.relname), 'kind', c.relkind,
       'inherited', c.relkind = 'r' and exists (select from pg_inherits where inhparent = c.oid),
       'columns', (select json_object_agg(attname, json_build_object('number', attnum, 'type', format_type(case when typtype = 'd' then typbasetype else atttypid end, -1),
           'expression', (select format('(%s)::%s', pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod))
             from pg_attrdef where adrelid = attrelid and adnum = attnum and attgenerated = 'v')))
         from pg_attribute join pg_type t on t.oid = atttypid where attrelid = c.oid and attnum > 0 and not attisdropped),
       'primaryKey', array(select attname from pg_constraint k, unnest(conkey) with ordinality as key(number, place), pg_attribute
         where conrelid = c.oid and contype = 'p' and attrelid = c.oid and attnum = number order by place)) as "table"
     from pg_class c join pg_namespace n on n.oid = c.relnamespace
     where c.oid = coalesce(to_regclass($1), to_regclass(quote_ident($2)), (
       select oid from pg_class where relnamespace::regnamespace::text || '.' || relname = $2 limit 1))`,
    [plain ? written : null, written],
  );
  const table: Table | undefined = found && JSON.parse(found.table);
  return table && { ...table, columns: table.columns ?? {} };
}

async function tableNames(session: OwnSql): Promise<string[]> {
  const rows = await session.rows<{ name: string }>(
    "select oid::regclass::text as name from pg_class where relkind in ('r', 'p') and relnamespace::regnamespace::text !~ '^(pg_|information_schema$|rowbell$)' limit 5000",
  );
  return rows.map(({ name }) => name);
}

async function missingGrant(
  session: OwnSql,
  { oid, name }: Table,
  permission: 'SELECT' | 'TRIGGER',
): Promise<string | undefined> {
  const [row] = await session.rows<{ role: string }>(
    `select quote_ident(current_user) as role where not ${permission === 'SELECT' ? 'has_any_column_privilege' : 'has_table_privilege'}($1::oid, $2)`,
    [oid, permission],
  );
  return row && `GRANT ${permission} ON ${name} TO ${row.role};`;
}

async function findRow(
  session: OwnSql,
  table: string,
  key: string[],
  values: string[],
  columns: string[],
): Promise<FoundRow | undefined> {
  const where = key.map((column, index) => `${pg.escapeIdentifier(column)} = $${index + 1}`).join(' and ');
  const [found] = await session.rows<Record<string, string | null>>(
    `select ${columns.map(pg.escapeIdentifier).join(', ')}, extract(epoch from statement_timestamp()) * 1000 as "rowbell at" from ${table} where ${where}`,
    values,
  );
  const { 'rowbell at': at, ...row } = found ?? {};
  return found && { row, at: Number(at) };
}

function whyUncapturable({ name, inherited }: Table): string | undefined {
  if (inherited)
    return `other tables inherit from ${name}, and a trigger on it would not see their rows. Name each of those tables instead.`;
  return name.startsWith('rowbell.') ? "Rowbell's own tables cannot be watched." : undefined;
}

export const postgresCatalog = (session: OwnSql): Catalog => ({
  async version() {
    const [row] = await session.rows<{ words: string }>(
      "select format('PostgreSQL %s, as %s', split_part(current_setting('server_version'), ' ', 1), current_user) as words",
    );
    return row?.words ?? '';
  },
  findTable: (written) => findTable(session, written),
  tableNames: () => tableNames(session),
  missingGrant: (table, permission) => missingGrant(session, table, permission),
  whyUncapturable: async (table) => whyUncapturable(table),
  findRow: (...wanted) => findRow(session, ...wanted),
});
