import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { pauseOrResume } from '../../src/operations/alerts.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const log = (alert, value) => ({ sql: `insert into seen (alert, value) values ('${alert}', ${value})` });

let project;
beforeAll(async () => {
  project = await VirtualProject.start({
    seed: `
      create table seen (n serial, alert text, value text);
      create schema "Sales";
      create table "Sales"."Order Lines" (id bigint, region text, "Unit Price" numeric, at timestamptz, secret text, doc json, primary key (id, region)) partition by list (region);
      create table "Sales".north partition of "Sales"."Order Lines" for values in ('north');
      create table "Sales".south (doc json, secret text, at timestamptz, "Unit Price" numeric, region text not null, id bigint not null);
      alter table "Sales"."Order Lines" attach partition "Sales".south for values in ('south');
      create table shifting (id int, name text, extra text); create table ratios (id int, n int);
      create table ping (n int); create table pong (n int); create table fragile (id int)`,
    alerts: {
      lines: {
        event: { table: '"Sales"."Order Lines"', columns: 'Unit Price' },
        query:
          'select :operation as operation, coalesce(:new.id, :old.id) as id, :old."Unit Price" as was, :new."Unit Price" as now, :new.at as at, :changed_by as who',
        actions: {
          email: {
            to: 'ann@example.com',
            subject: 'Line {{ operation }} {{ id }} {{ was }}→{{ now }} by {{ who }} at {{ at }}',
          },
        },
      },
      shifting: {
        event: { table: 'shifting', on: 'insert' },
        query: "select concat_ws(' ', :new.id, :new.name, :new.extra) as value",
        actions: log('shifting', ':value'),
      },
      ratios: {
        owner: 'owen@example.com',
        retries: 0,
        event: { table: 'ratios', on: 'insert', batch: '2s' },
        query: 'select 10 / :new.n as value where :new.n <> 5',
        actions: [log('ratios', ':value'), { level: 'no-exception', ...log('ratios', "'none for ' || :new.id") }],
      },
      ping: {
        event: { table: 'ping', on: 'insert' },
        query: 'select :new.n + 1 as n',
        actions: { sql: ['insert into pong values (:n)', 'insert into ping values (-1)'] },
      },
      pong: {
        event: { table: 'pong', on: 'insert' },
        query: 'select :new.n + 1 as n',
        actions: { sql: 'insert into ping values (:n)' },
      },
      fragile: { event: { table: 'fragile' }, query: 'select 1', actions: [] },
    },
  });
});
afterAll(() => project.close());

const seen = async (alert) =>
  (await project.sql('select value from seen where alert = $1 order by n', [alert])).map(({ value }) => value);

test('an alert sees exact old and new values through partitions and quoted names, from a writer with no permissions on our schema', async () => {
  const clerk = `${project.name}_clerk`;
  await project.sql(
    `create role ${clerk}; grant usage on schema "Sales" to ${clerk}; grant all on "Sales"."Order Lines" to ${clerk}`,
  );
  await project.sql(`begin; set local role ${clerk}; set local timezone = 'Asia/Tokyo'; set local datestyle = 'German';
    insert into "Sales"."Order Lines" values (9007199254740993, 'south', 1.10, '2027-02-01 09:00:00.000001', 'hunter22', '{"nul": "\\u0000"}');
    update "Sales"."Order Lines" set secret = 'not watched';
    select set_config('rowbell.user', 'ann', true);
    update "Sales"."Order Lines" set "Unit Price" = 2.20;
    delete from "Sales"."Order Lines"; commit`);
  expect((await project.mailbox.waitFor('Line ', 3)).map(({ subject }) => subject)).toEqual([
    `Line insert 9007199254740993 →1.10 by ${clerk} at 2027-02-01 00:00:00.000001+00`,
    'Line update 9007199254740993 1.10→2.20 by ann at 2027-02-01 00:00:00.000001+00',
    'Line delete 9007199254740993 2.20→ by ann at',
  ]);
  expect(
    (await project.sql("select prosrc from pg_proc where proname ~ '^capture_'")).map(({ prosrc }) => prosrc).join(),
  ).not.toMatch(/secret|doc/);
});

test('a row that moves to another partition is one update, and a replicated write is seen', async () => {
  await project.sql(`insert into "Sales"."Order Lines" (id, region, "Unit Price") values (5, 'north', 1), (6, 'north', 1);
    update "Sales"."Order Lines" set region = 'south', "Unit Price" = id;
    delete from "Sales"."Order Lines" where id = 5;
    begin; set local session_replication_role = replica; insert into "Sales"."Order Lines" (id, region) values (7, 'north'); commit`);
  const subjects = (await project.mailbox.waitFor('Line ', 9))
    .slice(3)
    .map(({ subject }) => subject.replace(/^Line | by .*/g, ''));
  expect(subjects).toEqual(['insert 5 →1', 'insert 6 →1', 'update 5 1→5', 'update 6 1→6', 'delete 5 5→', 'insert 7 →']);
});

test('ALTER TABLE and a huge value fail no write: a rename or a new type is followed, and a loss is told', async () => {
  const writer = await project.source.connect();
  await writer.query("insert into shifting values (1, 'one', 'x')");
  await writer.query(
    "alter table shifting alter id type bigint; alter table shifting rename name to title; insert into shifting values (5000000000, 'two', 'y')",
  );
  await writer.query("insert into shifting values (3, repeat('x', 5000000), 'z')");
  await writer.query("alter table shifting drop extra; insert into shifting values (4, 'four')");
  writer.release();
  await expect.poll(() => seen('shifting')).toEqual(['1 one x', '5000000000 two y', '4 four']);
  const notices = await project.mailbox.waitFor('could not be captured whole', 2);
  expect(
    notices
      .map(({ text }) => text)
      .sort()
      .join(),
  ).toMatch(/larger than 4 MB[\s\S]*the column extra is gone/);
  await expect(project.apply()).rejects.toThrow('has no column "name"');
  project.write({ shifting: null });
});

test('a change that the query fails on is set aside for retry, and the rest of its batch goes on', async () => {
  for (const values of ['(1, 2)', '(2, 0)', '(3, 5)']) await project.sql(`insert into ratios values ${values}`);
  await project.wait('2s');
  expect(await seen('ratios')).toEqual(['5', 'none for 3']);
  expect((await project.mailbox.waitFor('ratios failed'))[0].text).toContain('division by zero');
  const [aside] = await project.history('ratios', 'failed');
  await project.apply({
    ratios: {
      event: { table: 'ratios', on: 'insert' },
      query: "select 'fixed ' || :new.id as value",
      actions: log('ratios', ':value'),
    },
  });
  expect(await project.json('retry', aside.id)).toMatchObject({ status: 'succeeded' });
  expect(await seen('ratios')).toEqual(['5', 'none for 3', 'fixed 2']);
  expect(await project.sql("select from pg_trigger where tgrelid = 'shifting'::regclass")).toEqual([]);
});

test('a batch that passes a limit is halved, and a retry gives a change only to the action sets that lacked it', async () => {
  await project.sql('create table burst (id int); create table divisor (n int); insert into divisor values (0)');
  const sets = [
    { name: 'first', inputs: { last: false } },
    { name: 'second', inputs: { last: true } },
  ];
  const query =
    'select :new.id as id from generate_series(1, 3), divisor where case when :last and :new.id = 1 then 1 / n = 1 else not :last end';
  await project.apply({
    burst: {
      event: { table: 'burst', on: 'insert' },
      limits: { actions: 8 },
      retries: 0,
      inputs: { last: { type: 'boolean' } },
      query,
      action_sets: sets,
      actions: log('burst', ':id'),
    },
  });
  await project.sql('insert into burst select generate_series(1, 4)');
  await expect.poll(() => seen('burst')).toHaveLength(12);
  await project.sql('update divisor set n = 1');
  await project.json('retry', (await project.history('burst', 'failed'))[0].id);
  expect((await seen('burst')).join('')).toBe('111222333444111');
});

test('two sources on one database cannot both capture', async () => {
  const other = await VirtualProject.create();
  await other.configure({ sources: { a: other.settings.sources.shop, b: other.settings.sources.shop } });
  await other.sql('create table t (id int)');
  const on = (source) => ({ source, event: { table: 't' }, query: 'select 1', actions: [] });
  await expect(other.apply({ a: on('a'), b: on('b') })).rejects.toThrow('are one database');
  await other.close();
});

test('the changes of a paused alert wait for it, and a dry run takes a made-up one', async () => {
  await pauseOrResume(project.context, 'pause', { alert: 'ratios' }, 'tess');
  await project.sql('insert into ratios values (4, 1)');
  await expect.poll(async () => (await project.store.query('select from rowbell.changes')).rowCount).toBe(1);
  expect((await project.json('check', 'ratios', '--dry-run', '--input', 'new.id=9')).action_sets[0].rows).toMatchObject(
    [{ values: { value: 'fixed 9' } }],
  );
  expect(await seen('ratios')).toHaveLength(3);
  await pauseOrResume(project.context, 'resume', { alert: 'ratios' }, 'tess');
  await expect.poll(() => seen('ratios')).toContain('fixed 4');
});

test("an alert's own actions never fire it, and a chain of alerts stops at 10", async () => {
  await project.sql('insert into ping values (0)');
  await project.mailbox.waitFor('a chain of alerts was stopped at ping');
  expect(
    (await project.sql('select n from ping where n >= 0 union all select n from pong order by n')).map(({ n }) => n),
  ).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
});

describe('admin hears of', () => {
  const notices = () =>
    project.mailbox
      .about('changes to public.fragile may have been missed')
      .map(({ text }) => text)
      .join();
  test('a TRUNCATE, and a trigger that is disabled or dropped, which apply fixes', async () => {
    await project.settle();
    await project.sql('truncate fragile');
    await project.settle();
    await expect.poll(notices).toContain('emptied by TRUNCATE');
    await project.sql('alter table fragile disable trigger rowbell_insert; drop trigger rowbell_delete on fragile');
    await project.settle();
    await expect.poll(notices).toMatch(/is disabled/);
    await project.apply();
    expect(
      await project.sql("select from pg_trigger where tgrelid = 'fragile'::regclass and tgenabled = 'A'"),
    ).toHaveLength(3);
  });
});

test("apply does not stall writers while it waits for a table's lock", async () => {
  await project.sql('create table busy (id int)');
  const long = await project.source.connect();
  await long.query('begin; insert into busy values (1)');
  const applying = project.apply({ busy: { event: { table: 'busy', on: 'insert' }, query: 'select 1', actions: [] } });
  await expect
    .poll(() => project.sql("select from pg_locks where relation = 'busy'::regclass and not granted"), { interval: 10 })
    .toHaveLength(1);
  await project.sql('insert into busy values (2)');
  await long.query('commit');
  long.release();
  expect((await applying).sql.shop.join()).toContain('create trigger rowbell_insert');
});

test('without the permission, apply names the GRANT and prints the SQL for a DBA; uninstall removes it all', async () => {
  const limited = await VirtualProject.create({ seed: 'create table orders (id int primary key)' });
  const role = `${limited.name}_role`;
  await limited.sql(`create role ${role} login password 'secret-of-the-role'; grant select on orders to ${role}`);
  const settings = limited.settings.sources;
  await limited.configure({
    sources: {
      shop: { url: Object.assign(new URL(limited.sourceUrl), { username: role, password: 'secret-of-the-role' }).href },
    },
  });
  const alert = (event) => ({
    orders: {
      event: { table: 'orders', on: 'insert', ...event },
      query: 'select :new.id as id',
      actions: { email: { to: 'ann@example.com', subject: 'New {{ id }}' } },
    },
  });
  await expect(limited.apply(alert({ table: 'ordres' }))).rejects.toThrow('Did you mean "orders"?');
  await expect(limited.apply(alert())).rejects.toThrow(`GRANT TRIGGER ON public.orders TO ${role};`);

  await limited.sql((await limited.cli('apply', '--print-sql')).stdout);
  expect((await limited.apply()).sql).toEqual({});
  await limited.serve();
  await limited.sql('insert into orders values (7)');
  await limited.mailbox.waitFor('New 7');

  await limited.kill();
  const other = await VirtualProject.create({ settings: { sources: settings }, alerts: alert() });
  await expect(other.apply()).rejects.toThrow('belong to another Rowbell store');
  await other.apply({ orders: null });
  expect((await other.cli('uninstall', 'shop')).stderr).toContain('belong to another Rowbell store');
  await other.json('uninstall', 'shop', '--force');
  expect(
    await limited.sql("select from pg_namespace where nspname = 'rowbell' union all select from pg_trigger"),
  ).toEqual([]);
  // A schema that a DBA gave the role outlasts the role's own uninstall, so that apply works again.
  await limited.sql(`create schema rowbell authorization ${role}; grant trigger on orders to ${role}`);
  await limited.apply();
  await limited.json('uninstall', 'shop');
  expect(await limited.sql('select from pg_trigger')).toEqual([]);
  await limited.apply();
  expect(await limited.sql('select from pg_trigger')).toHaveLength(1);
  await Promise.all([limited.close(), other.close()]);
});
