import pg from 'pg';
import type { Installation } from '../driver.ts';
import type { Ddl, Presence } from '../set-up.ts';
import { PERMISSIONS } from '../set-up.ts';
import type { OwnSql } from './catalog.ts';
import { OUTBOX_LAG } from './outbox.ts';
import { CREATE_OUTBOX, createFunction, createTrigger, functionBody } from './trigger-sql.ts';

async function presenceIn(session: OwnSql): Promise<Presence> {
  const [row] = await session.rows<{ presence: string }>(
    `select json_build_object('role', quote_ident(current_user), 'database', current_database() || extract(epoch from pg_postmaster_start_time()), 'schema', n.oid is not null,
       'tables', array(select relname from pg_class where relnamespace = n.oid and relname in ('performed', 'outbox')),
       'owner', (select obj_description(oid, 'pg_class') from pg_class where relnamespace = n.oid and relname = 'outbox'),
       'functions', array(
         select json_build_object('name', proname, 'body', prosrc, 'mine', pg_has_role(proowner, 'usage'), 'table', t.tgrelid::text, 'version', t.xmin::text,
           'enabled', t.oid is not null and not exists (select from pg_trigger where tgfoid = p.oid and tgenabled not in ('O', 'A')),
           'files', (select json_object_agg(c.oid, json_build_array(relfilenode::text, reltuples < 0))
             from pg_trigger x join pg_class c on c.oid = x.tgrelid where x.tgfoid = p.oid and relkind = 'r'))
         from pg_proc p left join pg_trigger t on t.tgfoid = p.oid and t.tgparentid = 0
         where pronamespace = n.oid and proname ~ '^capture_' order by proname)) as presence
     from (select) one left join pg_namespace n on n.nspname = 'rowbell'`,
  );
  return JSON.parse((row as { presence: string }).presence);
}

/** It touches no row where the mark is there already. */
export const marking = (id: string): string =>
  `insert into rowbell.performed (id) values (${pg.escapeLiteral(id)}) on conflict do nothing`;

export const postgresInstallation = (session: OwnSql): Installation => ({
  presence: () => presenceIn(session),
  async forgetPerformed(ids) {
    await session.rows('delete from rowbell.performed where id = any($1)', [ids]);
  },
  async lag() {
    const [outbox] = await session.rows<{ oid: string | null }>("select to_regclass('rowbell.outbox') as oid");
    const [lag] = outbox?.oid ? await session.rows<{ seconds: string; changes: string }>(OUTBOX_LAG) : [];
    return lag && { seconds: Number(lag.seconds), changes: Number(lag.changes) };
  },
  async tryTable(table) {
    const held = PERMISSIONS[table].split(', ').map((each) => `has_table_privilege('rowbell.${table}', '${each}')`);
    if ((await session.rows(`select where ${held.join(' and ')}`)).length === 0)
      throw new Error('the role lacks a permission on it');
  },
});

const CREATE_PERFORMED = 'create table rowbell.performed (id uuid primary key, at timestamptz not null default now())';

export const postgresDdl: Ddl = {
  nameOf: (table) => `rowbell.${table}`,
  shortLockWait: "set local lock_timeout = '100ms'",
  permissions: 'give the role a schema: CREATE SCHEMA rowbell AUTHORIZATION the_role;',
  createTables(tables, owner, { schema, role }, forDba) {
    const grant = (permissions: string): string[] => (forDba ? [`grant ${permissions} to ${role}`] : []);
    const create = {
      performed: [CREATE_PERFORMED],
      outbox: [CREATE_OUTBOX, `comment on table rowbell.outbox is ${pg.escapeLiteral(owner)}`],
    };
    return [
      ...(schema ? [] : ['create schema rowbell']),
      ...grant('usage on schema rowbell'),
      ...tables.flatMap((table) => [...create[table], ...grant(`${PERMISSIONS[table]} on rowbell.${table}`)]),
    ];
  },
  createTrigger: (capture) => [createFunction(capture), ...createTrigger(capture)],
  updateTrigger: (capture, { body }) => (body === functionBody(capture) ? [] : [createFunction(capture)]),
  // Dropping the function takes its trigger with it, and unlike DROP TRIGGER does not need the table's owner.
  dropTrigger: (name) => `drop function rowbell.${name} cascade`,
  dropTables({ schema, tables }) {
    // A role that could not make the schema again was given it by a DBA, and leaves it empty.
    const dropSchema =
      "do $$ begin if has_database_privilege(current_database(), 'create') then drop schema rowbell; end if; exception when dependent_objects_still_exist then null; end $$";
    return schema ? [...tables.map((table) => `drop table rowbell.${table}`), dropSchema] : [];
  },
  script: (statements) => ["set lock_timeout = '2s'", ...statements].map((statement) => `${statement};`).join('\n\n'),
};
