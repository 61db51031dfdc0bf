import pg from 'pg';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Project } from '../harness/project.ts';

const log = (alert, value) => ({ sql: `insert into seen (alert, value) values ('${alert}', ${value})` });

let project;
beforeAll(async () => {
  project = await Project.start({
    seed: `create table seen (n serial, alert text, value text);
      create table counters (id int primary key, count int default 0); insert into counters select generate_series(1, 4);
      create table bulk (id int primary key, price int default 1); insert into bulk select generate_series(1, 100000);`,
    alerts: {
      counters: {
        event: { table: 'counters', on: 'update' },
        query: 'select :new.id as id, :new.count as count',
        actions: {
          level: 'summary',
          sql: "insert into seen (alert, value) select 'counters', i || ':' || c from unnest(:id, :count) as t(i, c)",
        },
      },
      bulk: {
        event: { table: 'bulk', on: 'update', columns: 'price' },
        query: 'select :new.id as id',
        actions: {
          threshold: {
            above: 10,
            detail: log('bulk', '1'),
            summary: { email: { to: 'ann@example.com', subject: 'Bulk {{ count }}' } },
          },
        },
      },
    },
  });
});
afterAll(() => project.close());

const seen = async (alert) =>
  (await project.sql('select value from seen where alert = $1 order by n', [alert])).map(({ value }) => value);

test('with 8 writers, rollbacks, late commits and a killed relay, each committed change is seen once and in order', async () => {
  const write = async (writer) => {
    const client = new pg.Client(project.sourceUrl);
    await client.connect();
    for (let round = 0; round < 150; round++) {
      await client.query(
        `begin; update counters set count = count + 1 where id = ${((writer + round) % 3) + 1}; select pg_sleep(0.005)`,
      );
      await client.query(round % 5 === 0 ? 'rollback' : 'commit');
    }
    await client.end();
  };
  // The relay is killed after the store has committed a batch, while the source's commit is stalled and then lost.
  await project.sql(`create function stall() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock_shared(3); return null; end';
    create constraint trigger stall after delete on rowbell.outbox initially deferred for each row execute function stall()`);
  const release = await project.hold(3);
  const late = await project.source.connect();
  await late.query('begin; update counters set count = 1 where id = 4');
  const writers = Promise.all(Array.from({ length: 8 }, (_, writer) => write(writer)));
  const stalled =
    "from pg_stat_activity where datname = current_database() and query = 'commit' and wait_event = 'advisory'";
  await expect.poll(() => project.sql(`select ${stalled}`)).toHaveLength(1);
  await project.kill();
  await expect.poll(() => project.sql(`select pg_terminate_backend(pid) ${stalled}`)).toEqual([]);
  release();
  await project.serve();
  await writers;
  await expect.poll(async () => (await seen('counters')).length).toBeGreaterThanOrEqual(960);
  await late.query('commit');
  late.release();
  await expect.poll(() => seen('counters')).toContain('4:1');
  await project.sql('drop function stall cascade');

  const all = await seen('counters');
  for (const { id, count } of await project.sql('select * from counters')) {
    expect(all.filter((value) => value.startsWith(`${id}:`))).toEqual(
      Array.from({ length: count }, (_, index) => `${id}:${index + 1}`),
    );
  }
});

test('an update of 100,000 rows is worked off by a few checks, and a threshold counts them together', async () => {
  await project.sql('update bulk set price = 2');
  const told = () => project.mailbox.about('Bulk').reduce((sum, { subject }) => sum + Number(subject.slice(5)), 0);
  await expect.poll(told, { timeout: 170_000, interval: 1000 }).toBe(100_000);
  expect((await project.history('bulk')).length).toBeLessThan(20);
  expect((await project.store.query('select from rowbell.changes')).rowCount).toBe(0);
});

test('admin hears of an outbox that is growing', async () => {
  const relay = await project.source.connect();
  await relay.query(
    "select pg_advisory_lock(1919907682, 2); update counters set count = count + 1; update rowbell.outbox set at = at - interval '1 hour'",
  );
  await project.mailbox.waitFor('the outbox of shop is growing');
  relay.release(true);
  await expect.poll(() => project.sql('select from rowbell.outbox')).toEqual([]);
});

test('admin hears of a TRUNCATE', async () => {
  await project.sql('truncate counters');
  expect((await project.mailbox.waitFor('changes to public.counters may have been missed'))[0].text).toContain(
    'TRUNCATE',
  );
});
