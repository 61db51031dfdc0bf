import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parseStatement } from '../../src/definitions/alert/statement.ts';
import { dryRunFile } from '../../src/operations/dry-run.ts';
import { newAlert } from '../../src/operations/scaffold.ts';
import { bind } from '../../src/sources/binds.ts';
import { SourceBusy } from '../../src/sources/errors.ts';
import { optionsOf } from '../../src/sources/mysql/connection.ts';
import { mysqlDatabase } from '../harness/mysql.ts';
import { freePort, replyTo, sendRaw } from '../harness/replies.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const to = 'ann@example.com';
let project;
let erp;
let port;
beforeAll(async () => {
  port = await freePort();
  project = await VirtualProject.create({
    // InnoDB's own views go by the real clock.
    now: new Date().toISOString(),
    seed: `create type mood as enum ('a'); create table invoices (id int primary key, total numeric, note text, mood mood default 'a', fee money default 1.5);
      insert into invoices values (1, 10.00, e'a\\tb\\\\N'), (2, 20.00, null), (3, 12345678901234567890.01, '')`,
    settings: { inbound: { address: 'replies@example.com', smtp: `127.0.0.1:${port}` } },
  });
  erp = await mysqlDatabase(project.name);
  await erp.query(`create table invoices (id int primary key, total decimal(30, 2), note text, urgent tinyint(1) default 2);
    insert into invoices (id, total, note) values (1, 10, 'a\\tb\\\\N'), (3, 12345678901234567890.02, ''), (4, 40, null);
    create table old_log (id int) engine = MyISAM; create table logged (id int);
    create trigger keep_log after insert on logged for each row insert into old_log values (new.id);
    create table \`lines\` (id int primary key, invoice int, qty int, foreign key (invoice) references invoices (id) on delete cascade)`);
  await project.configure({ sources: { ...project.settings.sources, erp: { url: erp.url } } });
  await project.apply();
  await project.serve();
});
afterAll(() => Promise.all([project.close(), erp.end()]));

const applying = async (alert) => {
  onTestFinished(() => project.write({ tried: null }));
  return project.apply({ tried: { source: 'erp', query: 'select 1 as id', actions: [], ...alert } }, { dryRun: true });
};

test.each([
  ["select ':a', 'it\\'s :a', \"x\\\":a\", `:a` # :a", []],
  ['select 1 -- :a\n, 2--:b /* :a /* */, @x := :`c d`, :new.id', ['b', 'c d', 'new.id']],
])('the binds of %s', (text, names) => {
  expect(parseStatement(text, 'mysql').binds.map(({ name }) => name)).toEqual(names);
});

test.each([
  [{ query: "select 1 into outfile '/tmp/x'" }, 'INTO OUTFILE writes a file'],
  [{ query: 'select 1 /*! into outfile "x" */' }, '/*! comment'],
  [{ query: 'select ? as id' }, 'not ?'],
  [{ query: 'select 1 into @x' }, 'may only read'],
  [{ query: 'select 1 as id,\nfrom invoices' }, 'tried.yaml:4: You have an error'],
  [{ actions: { sql: 'insert into old_log values (:id)' } }, 'old_log, whose engine MyISAM has no transactions'],
  [{ actions: { sql: 'insert into logged values (:id)' } }, 'old_log, whose engine MyISAM'],
  [{ actions: { sql: 'truncate logged' } }, 'cannot take TRUNCATE back'],
  [{ actions: { sql: 'update invoices set nope = 1' } }, "Unknown column 'nope'"],
  [{ event: { table: 'old_log' } }, 'has the engine MyISAM'],
  [{ event: { table: 'lines' } }, 'has ON DELETE CASCADE, and MySQL fires no trigger'],
  [{ query: 'select urgent from invoices', actions: { if: 'urgent', email: { to } } }, 'even 0 is true'],
  [{ event: { table: 'invoices' }, actions: { if: 'new.urgent', email: { to } } }, 'even 0 is true'],
  [{ query: 'select sum(urgent) as n from invoices', actions: { if: 'n', email: { to } } }, 'even 0 is true'],
  [{ actions: { sql: 'select 1', source: 'epr' } }, 'Did you mean "erp"?'],
  [{ with: { a: { source: 'erp', query: 'select nope from invoices' } } }, "tried.yaml:7: Unknown column 'nope'"],
  [
    {
      with: { a: { source: 'erp', query: 'select 1 as id' } },
      query: 'with gone as (delete from a returning id) select * from gone',
    },
    'may only read',
  ],
  [
    {
      source: undefined,
      with: { a: { source: 'erp', query: 'select 1' }, b: { source: 'shop', query: 'select 1' } },
      actions: { sql: 'select 1' },
    },
    'Say which this writes to',
  ],
])('apply refuses %j', (alert, message) => expect(applying(alert)).rejects.toThrow(message));

test('what a cascade does not touch can be watched, and a table with no transactions can be read', async () => {
  const actions = { sql: 'insert into invoices (id) select id from old_log' };
  expect((await applying({ event: { table: 'lines', on: ['insert', 'update'] }, actions })).alerts).toMatchObject([
    { change: 'new' },
  ]);
});

test('away from loopback, a URL needs TLS unless it says otherwise', () => {
  const tls = (url) => optionsOf(url).ssl?.verifyIdentity;
  expect(() => tls('mysql://u@192.0.2.1/x')).toThrow('Give the name that it was issued for');
  expect(
    ['db.example/x', '127.0.0.1/x', 'db.example/x?ssl-mode=DISABLED'].map((rest) => tls(`mysql://u@${rest}`)),
  ).toEqual([true, undefined, undefined]);
});

const BOTH = Object.fromEntries(
  ['shop', 'erp'].map((source) => [source, { source, query: `select * from invoices where id >= :least` }]),
);

test('with compares two databases exactly, tells once, writes back to either, and resolves nothing when a part fails', async () => {
  await project.apply({
    compared: {
      inputs: { least: { type: 'integer', default: 1 } },
      with: BOTH,
      query: `select id, shop.total as wanted, erp.total as got, fee from shop full join erp using (id)
        where (shop.total, shop.note) is distinct from (erp.total, erp.note) order by id`,
      key: 'id',
      retries: 0,
      actions: [
        {
          email: { to, subject: 'Fix {{ id }}: {{ wanted }} {{ got }}' },
          responses: {
            within: '1d',
            valid: {
              APPROVE: { actions: { source: 'erp', sql: 'update invoices set total = :wanted where id = :id' } },
            },
          },
        },
        { level: 'resolved', email: { to, subject: 'Agreed {{ id }}' } },
      ],
    },
  });
  const subjects = (prefix) => project.mailbox.about(new RegExp(`^${prefix}`)).map(({ subject }) => subject.trim());
  await project.check('compared');
  await project.check('compared');
  expect(subjects('Fix').sort()).toEqual([
    'Fix 2: 20.00',
    'Fix 3: 12345678901234567890.01 12345678901234567890.02',
    'Fix 4:  40.00',
  ]);

  await erp.query('rename table invoices to away');
  expect(await project.check('compared')).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('with.erp, in erp:'),
  });
  await erp.query('rename table away to invoices');
  expect(subjects('Agreed')).toEqual([]);

  await erp.query('update invoices set total = 41 where id = 4');
  for (const id of [3, 4]) await sendRaw(port, await replyTo(project.mailbox.about(`Fix ${id}`)[0], 'APPROVE'));
  await project.mailbox.waitFor('Carried out: Fix 3');
  await project.mailbox.waitFor('Not carried out: Fix 4');
  await project.check('compared');
  expect(subjects('Agreed')).toEqual(['Agreed 3']);
});

test('the query over the parts can write nothing to the store, even through a function', async () => {
  await project.store.query(
    'create function public.spoil() returns int language sql as $$ delete from rowbell.logs; select 1 $$',
  );
  await expect(
    applying({ with: { a: { source: 'erp', query: 'select 1 as id' } }, query: 'select public.spoil() from a' }),
  ).rejects.toThrow('may only read');
});

test('a role that may write and not read the row is refused, since nothing would hold the row for it', async () => {
  const user = `w${project.name}`;
  await erp.query(
    `create user ${user} identified by 'x'; grant insert on logged to ${user}; grant all on invoices to ${user}; grant create on ${project.name}.* to ${user}`,
  );
  const other = await VirtualProject.create({
    settings: {
      sources: {
        erp: { url: erp.url, write_url: Object.assign(new URL(erp.url), { username: user, password: 'x' }).href },
      },
      inbound: { address: to },
    },
  });
  onTestFinished(() => other.close());
  const responses = {
    within: '1d',
    valid: { OK: { actions: { sql: 'update invoices set total = 1 where id = :id' } } },
  };
  await expect(
    other.apply({ a: { query: 'select id from `lines`', key: 'id', actions: { email: { to }, responses } } }),
  ).rejects.toThrow('to lock the row');
});

test('a column that is added to a table whose every update counts is told, and apply takes it in', async () => {
  await project.apply({
    any: {
      source: 'erp',
      event: { table: 'lines', on: 'update' },
      query: 'select :new.id as id',
      actions: { email: { to, subject: 'Line' } },
    },
  });
  await erp.query('insert into `lines` (id) values (1); alter table `lines` add more int');
  await project.settle();
  expect((await project.mailbox.waitFor('lines may have been missed'))[0].text).toContain('other columns');
  await project.apply();
  await erp.query('update `lines` set more = 1');
  await project.settle();
  expect(project.mailbox.about(/^Line/)).toHaveLength(1);
});

const reading = (text) =>
  project.context.source('erp').read({ timezone: 'UTC', timeout: 60_000 }, async (session) => {
    for await (const _ of session.stream(bind(parseStatement(text, 'mysql'), {})));
  });

test.each([
  ['with recursive n (i) as (select 1 union all select i + 1 from n where i < 5000) select i from n', 'only a part'],
  ["select json_extract('{', '$.a')", 'JSON'],
])('%s fails, where the server would only warn', (text, message) =>
  expect(reading(text).catch((error) => project.context.explain(error))).resolves.toContain(message),
);

test.each([
  ['its own query', { source: 'erp', query: 'select id, total from held' }],
  ['a part of with', { with: { held: { source: 'erp', query: 'select id, total from held' } }, query: 'table held' }],
])('a writer waits for a row that the second look has read by %s, and does not fail', async (label, alert) => {
  await erp.query(
    `create or replace table held (id int primary key, total int, paid int); insert into held values (1, 100, null)`,
  );
  const [holder, writer] = [await erp.connect(), await erp.connect()];
  onTestFinished(() => [holder, writer].map((each) => each.release()));
  const sql = ['do get_lock(database(), 60)', 'update held set paid = total where id = :id'];
  const responses = { within: '1d', valid: { OK: { actions: { source: 'erp', sql } } } };
  await project.apply(
    { held: { ...alert, key: ['id', 'total'], actions: { email: { to, subject: `Held ${label}` }, responses } } },
    { prune: true },
  );
  await project.check('held');
  await holder.query('do get_lock(database(), 60)');
  await sendRaw(port, await replyTo(project.mailbox.about(`Held ${label}`)[0], 'OK'));
  const carriedOut = project.mailbox.waitFor(`Carried out: Held ${label}`);
  const waiting = async (text) =>
    (await erp.query('select 1 from information_schema.processlist where db = database() and info like $1', [text]))
      .rows.length;
  await expect.poll(() => waiting('do get_lock%')).toBe(1);
  const written = writer.query('update held set total = 9000 where id = 1');
  await expect
    .poll(async () => (await erp.query('select 1 from information_schema.innodb_lock_waits')).rows.length, {
      interval: 150,
    })
    .toBe(1);
  holder.release();
  await Promise.all([written, carriedOut]);
  expect((await erp.query('select total, paid from held')).rows).toEqual([{ total: 9000, paid: 100 }]);
  await erp.query('delete from held');
  await project.check('held');
});

test('an instant from the other half of the year is written by the zone, where the server knows it', async () => {
  await erp.query(`create table times (wall datetime, instant timestamp null); set @zone = 9001;
    insert ignore into mysql.time_zone values (@zone, 'N'); insert ignore into mysql.time_zone_name values ('Europe/Berlin', @zone);
    insert ignore into mysql.time_zone_transition_type values (@zone, 0, 3600, 0, 'CET'), (@zone, 1, 7200, 1, 'CEST');
    insert ignore into mysql.time_zone_transition values (@zone, 1711846800, 1), (@zone, 1729990800, 0)`);
  const statement = parseStatement('insert into times values (:at, :at)', 'mysql');
  await project.context.source('erp').write({ timezone: 'Europe/Berlin', timeout: 60_000 }, async (session) => {
    for (const value of ['2024-01-15 12:00:00+01', '2024-07-15 12:00:00+02'])
      await session.run(bind(statement, { at: { type: 'timestamp with time zone', value } }));
    await session.commit();
  });
  expect((await erp.query('select hour(wall) as wall, hour(instant) as utc from times')).rows).toEqual([
    { wall: 12, utc: 11 },
    { wall: 12, utc: 10 },
  ]);
});

test('a small change to a FLOAT counts, and a TRUNCATE or a new cascade is told, whatever the name', async () => {
  await erp.query('create table `größe-2` (id int primary key, f float); insert into `größe-2` values (1, 12345.67)');
  const watch = (on, columns) => ({
    source: 'erp',
    event: { table: 'größe-2', on, columns },
    query: 'select 1 as id',
    actions: { email: { to, subject: `Size ${on}` } },
  });
  await project.apply({ float: watch('update', 'f'), gone: watch('delete') });
  await erp.query('update `größe-2` set f = 12345.71');
  await project.settle();
  expect(project.mailbox.about('Size update')).toHaveLength(1);
  await erp.query(
    'truncate `größe-2`; alter table `größe-2` add foreign key (id) references invoices (id) on delete cascade',
  );
  await project.settle();
  expect(project.mailbox.about('größe-2 may have been missed').map(({ text }) => text)).toEqual([
    expect.stringContaining('TRUNCATE'),
    expect.stringContaining('ON DELETE CASCADE'),
  ]);
  project.write({ float: null, gone: null });
});

test('a role that cannot fill the outbox, or see into a procedure, is refused, and one that loses the permission is told of', async () => {
  const user = `n${project.name}`;
  const other = await VirtualProject.create();
  const own = await mysqlDatabase(other.name);
  onTestFinished(() => Promise.all([other.close(), own.end()]));
  await own.query(`create table t (id int); create table old_log (id int) engine = MyISAM; create procedure pay() insert into old_log values (1);
    create user ${user} identified by 'x'; grant select, delete, create, drop, trigger, execute on ${other.name}.* to ${user}`);
  await other.configure({
    sources: { erp: { url: Object.assign(new URL(own.url), { username: user, password: 'x' }).href } },
  });
  const query = 'select 1 as id';
  await expect(other.apply({ a: { query, actions: { sql: 'call pay()' } } })).rejects.toThrow('see what pay does');
  await expect(other.apply({ a: { event: { table: 't' }, query, actions: [] } })).rejects.toThrow('INSERT');
  await own.query(`grant insert on rowbell_outbox to ${user}`);
  await other.apply();
  await other.serve();
  await own.query(`revoke insert on rowbell_outbox from ${user}`);
  await other.settle();
  expect(other.mailbox.about('t may have been missed')[0].text).toContain('INSERT command denied');
});

test('a TIME beyond a day can be compared, and a comparison waits while all connections are taken', async () => {
  project.write({
    long: { with: { a: { source: 'erp', query: "select cast('49:00' as time) as t" } }, query: 'table a', actions: [] },
  });
  onTestFinished(() => project.write({ long: null }));
  expect((await dryRunFile(project.context, 'long', {}, 1)).action_sets[0].rows[0].values).toEqual({ t: '49:00:00' });
  const join = () =>
    project.context.sources.joiner.join(
      { timezone: 'UTC', timeout: 60_000 },
      async () => {},
      async () => 'done',
    );
  const results = await Promise.all(Array.from({ length: 5 }, () => join().catch((error) => error)));
  expect(results).toEqual([...Array(4).fill('done'), expect.any(SourceBusy)]);
});

test.each([
  ['reconcile', {}, []],
  ['database-size', { gigabytes: '0' }, expect.arrayContaining([expect.objectContaining({ database: 'mysql' })])],
  [
    'sequences-near-end',
    {},
    expect.arrayContaining([expect.objectContaining({ last_possible: '127', percent_used: '95.3' })]),
  ],
  [
    'long-transactions',
    { longer_than: '0s' },
    expect.arrayContaining([expect.objectContaining({ role: 'root', statement: null })]),
  ],
  [
    'blocked-locks',
    { longer_than: '0s' },
    expect.arrayContaining([expect.objectContaining({ statement: expect.stringContaining('qty = 6') })]),
  ],
])('the recipe %s finds what it is for', async (name, inputs, expected) => {
  await erp.query(
    'create table if not exists narrow (id tinyint auto_increment primary key) auto_increment = 121; analyze table narrow',
  );
  const [holder, waiter] = [await erp.connect(), await erp.connect()];
  onTestFinished(() => [holder, waiter].map((each) => each.release()));
  await holder.query('begin; update `lines` set qty = 5');
  waiter.query('begin; update `lines` set qty = 6').catch(() => {});
  newAlert(project.context.configuration, name, { from: name, source: 'erp' });
  onTestFinished(() => project.write({ [name]: null }));
  const found = async () =>
    (await dryRunFile(project.context, name, { inputs }, 100)).action_sets[0].rows.map(({ values }) => values);
  await expect.poll(found, { interval: 250 }).toEqual(expected);
});
