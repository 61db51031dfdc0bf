import { type Capture, functionName } from '../capture.ts';
import type { Installation } from '../driver.ts';
import { isMismatch, isPermissionDenied } from '../errors.ts';
import type { Ddl, Installed, Presence } from '../set-up.ts';
import { PERMISSIONS } from '../set-up.ts';
import { account, type OwnSession } from './catalog.ts';
import { quoted } from './literals.ts';
import { CREATE_OUTBOX, labelOf, nameLiteral, shapeOf, triggerBody } from './trigger-sql.ts';

const PREFIX = 'rowbell_';

/** MariaDB's InnoDB knows a table by its file's name, in which `a-b` is `a@002db`. */
const asFiled = ({ isMariaDb }: OwnSession, name: string): string =>
  isMariaDb ? `convert(cast(convert(${name} using filename) as binary) using ascii)` : name;

const TRY_OUTBOX = "insert into rowbell_outbox (at, relation, operation) select now(), '', '' from dual where false";

/** InnoDB's id of each table, which TRUNCATE changes. It takes the PROCESS permission. */
async function tableIds(session: OwnSession): Promise<Record<string, string>[] | undefined> {
  const catalog = session.isMariaDb ? 'innodb_sys_tables' : 'innodb_tables';
  return session
    .rows(
      `select substring_index(name, '/', -1) as name, concat(table_id) as id from information_schema.${catalog} where substring_index(name, '/', 1) = ${asFiled(session, 'database()')}`,
    )
    .catch((error) => (isPermissionDenied(error) ? undefined : Promise.reject(error)));
}

async function presenceIn(session: OwnSession): Promise<Presence> {
  const [about] = await session.rows(
    'select current_user() as role, version() as server, concat(@@hostname, @@port, database()) as base',
  );
  const tables = await session.rows(
    "select table_name as name, table_comment as comment from information_schema.tables where table_schema = database() and table_name in ('rowbell_performed', 'rowbell_outbox')",
  );
  const triggers = await session.rows(
    `select trigger_name as name, action_statement as body, event_object_table as owner, concat(created) as version,
       ${asFiled(session, 'event_object_table')} as filed, if(definer = current_user(), 'yes', '') as ours,
       (select group_concat(column_name order by ordinal_position separator '\\0') from information_schema.columns where table_schema = database() and table_name = event_object_table) as names
     from information_schema.triggers where trigger_schema = database() and trigger_name like '${PREFIX}capture%' order by 1`,
  );
  const ids = triggers.length > 0 ? await tableIds(session) : undefined;
  // A trigger runs as its definer, and keeps its errors from the writer.
  const refusal =
    triggers.some(({ ours }) => ours) &&
    (await session.rows(TRY_OUTBOX).then(
      () => undefined,
      (error) => (isMismatch(error) ? (error.message as string) : Promise.reject(error)),
    ));
  const functions = triggers.map(
    ({ name = '', body = '', owner = '', version = '', names = '', filed, ours }): Installed => {
      const { shape } = labelOf(body);
      const own = ids?.filter((each) => each.name?.split('#')[0] === filed);
      return {
        name: name.slice(PREFIX.length),
        body,
        mine: true,
        table: owner,
        enabled: true,
        outgrown: shape !== 'only' && shape !== shapeOf(names.split('\0')),
        failing: (ours && refusal) || undefined,
        version,
        files: own?.length ? Object.fromEntries(own.map((each) => [each.name, [each.id, false]])) : null,
      };
    },
  );
  return {
    role: account(about?.role ?? ''),
    database: about?.base ?? '',
    server: about?.server,
    schema: tables.length > 0,
    tables: tables.map(({ name = '' }) => name.slice(PREFIX.length)),
    owner: tables.find(({ name }) => name === 'rowbell_outbox')?.comment,
    functions,
  };
}

const DUPLICATE = 1062;

/** False where the mark is there already. */
export function markPerformed(session: OwnSession, id: string): Promise<boolean> {
  return session.rows(`insert into rowbell_performed (id, at) values (${nameLiteral(id)}, utc_timestamp())`).then(
    () => true,
    (error) => (error.errno === DUPLICATE ? false : Promise.reject(error)),
  );
}

export const mysqlInstallation = (session: OwnSession): Installation => ({
  presence: () => presenceIn(session),
  async forgetPerformed(ids) {
    await session.rows(`delete from rowbell_performed where id in (${ids.map(nameLiteral).join(', ')})`);
  },
  async lag() {
    const query = `select coalesce((select timestampdiff(microsecond, at, utc_timestamp(6)) / 1000000 from rowbell_outbox order by seq limit 1), 0) as seconds,
      (select count(*) from (select 1 from rowbell_outbox limit 1000000) waiting) as changes`;
    const there = await session.rows(
      "select 1 from information_schema.tables where table_schema = database() and table_name = 'rowbell_outbox'",
    );
    const [lag] = there.length > 0 ? await session.rows(query) : [];
    return lag && { seconds: Number(lag.seconds), changes: Number(lag.changes) };
  },
  async tryTable(table) {
    await session.rows(`delete from ${PREFIX}${table} where at is null and false`);
    if (table === 'performed')
      await session.rows("insert into rowbell_performed (id, at) select '', now() from dual where false");
  },
});

const CREATE_PERFORMED =
  'create table rowbell_performed (id char(36) character set ascii not null primary key, at datetime not null) engine = InnoDB';

const trigger = (verb: string, capture: Capture): string =>
  `${verb} trigger ${PREFIX}${functionName(capture.table.name, capture.operation)} after ${capture.operation} on ${quoted(capture.table.name)} for each row\n${triggerBody(capture)}`;

export const mysqlDdl: Ddl = {
  nameOf: (table) => PREFIX + table,
  shortLockWait: 'set lock_wait_timeout = 1',
  permissions:
    'give the role CREATE, INSERT, TRIGGER and LOCK TABLES on the database. With the binary log on, a trigger also takes SUPER or log_bin_trust_function_creators',
  createTables(tables, owner, { role }, forDba) {
    // A comment cannot be given as hex.
    const create = {
      performed: CREATE_PERFORMED,
      outbox: `${CREATE_OUTBOX} comment = '${owner.replace(/['\\]/g, '$&$&')}'`,
    };
    return tables.flatMap((table) => [
      create[table],
      ...(forDba ? [`grant ${PERMISSIONS[table]} on ${PREFIX}${table} to ${role}`] : []),
    ]);
  },
  // Without the permission, the role could not see that the trigger is there.
  createTrigger: (capture, { role }, forDba) => [
    ...(forDba ? [] : [TRY_OUTBOX]),
    trigger('create', capture),
    ...(forDba ? [`grant trigger on ${quoted(capture.table.name)} to ${role}`] : []),
  ],
  updateTrigger(capture, { name, body }, { server = '' }) {
    if (labelOf(body).whole === labelOf(triggerBody(capture)).whole) return [];
    if (/mariadb/i.test(server)) return [trigger('create or replace', capture)];
    return [
      `lock tables ${quoted(capture.table.name)} write`,
      mysqlDdl.dropTrigger(name),
      trigger('create', capture),
      'unlock tables',
    ];
  },
  dropTrigger: (name) => `drop trigger ${PREFIX}${name}`,
  dropTables: ({ tables }) => tables.map((table) => `drop table ${PREFIX}${table}`),
  script: (statements) =>
    `delimiter //\n\n${['set lock_wait_timeout = 2', ...statements].map((each) => `${each}\n//`).join('\n\n')}\n\ndelimiter ;`,
};
