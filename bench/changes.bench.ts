import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { postgresBin } from '../scripts/programs.mjs';
import { run } from '../test/harness/base-project.ts';
import {
  freshWorker,
  inTurns,
  median,
  peak,
  percentile,
  projectOf,
  report,
  reportGrowth,
  seconds,
  startSink,
} from './measure.ts';

test("pgbench's TPC-B on a table with an event alert", async () => {
  const project = await projectOf({});
  const pgbench = async (...flags) => (await run(join(postgresBin(), 'pgbench'), [...flags, project.sourceUrl])).stdout;
  await pgbench('--initialize', '--scale=5', '--quiet');
  await project.apply({
    rich: {
      event: { table: 'pgbench_accounts', on: 'update', columns: 'abalance' },
      query: 'select :new.aid as id where :new.abalance > :old.abalance + 1000000',
      actions: [],
    },
  });
  const latency = (trigger) => async () => {
    await project.sql(`alter table pgbench_accounts ${trigger} trigger rowbell_update; truncate rowbell.outbox`);
    return Number(/latency average = ([\d.]+)/.exec(await pgbench('--client=2', '--time=4'))[1]);
  };
  const [without, captured] = await inTurns(5, latency('disable'), latency('enable'));
  report(
    'TPC-B with a trigger',
    `${captured} ms against ${without} ms (${(captured / without).toFixed(2)}×)`,
    captured / without <= 1.3,
  );
});

test('commit to mail, at 20 changes a second', async () => {
  const sink = await startSink();
  const project = await projectOf({
    seed: 'create table orders (id int)',
    settings: { mail: { url: sink.url } },
    alerts: {
      fresh: {
        event: { table: 'orders', on: 'insert' },
        query: 'select :new.id as id',
        actions: { email: { to: 'ann@example.com', subject: '{{ id }}' } },
      },
    },
  });
  await freshWorker(project);
  const [workflows, mails] = [[], []];
  for (let round = 0; round < 3; round++) {
    // `plan`, for a plan that does not exist, is a workflow of one trivial activity.
    for (let time = 0; time < 20; time++)
      workflows.push(
        1000 *
          (await seconds(() =>
            project.temporal.workflow.execute('plan', { workflowId: randomUUID(), taskQueue: 'system', args: [0] }),
          )),
      );
    const committed = [];
    for (let id = 0, began = Date.now(); id < 200; id++) {
      await pause(began + id * 50 - Date.now());
      await project.sql('insert into orders values ($1)', [id]);
      committed.push(Date.now());
    }
    await sink.ask({ until: 200 });
    mails.push(...(await sink.ask('take')).map(([id, at]) => at - committed[id]));
  }
  const [ours, theirs] = [mails, workflows].map((times) => Math.round(percentile(times, 0.95)));
  report(
    'commit to mail, p95',
    `${ours} ms (median ${median(mails)}) against ${theirs} ms for one activity (allowed: ${4 * theirs + 250})`,
    ours <= 4 * theirs + 250,
  );
});

test('ten times the changes', async () => {
  const sink = await startSink();
  const project = await projectOf({
    seed: 'create table parts (id int primary key, price int default 1); insert into parts select generate_series(1, 100000)',
    settings: { mail: { url: sink.url } },
    alerts: {
      dearer: {
        event: { table: 'parts', on: 'update' },
        query: 'select :new.id as id, :new.price as price',
        actions: { level: 'summary', email: { to: 'ann@example.com', subject: '{{ count }}' } },
      },
    },
  });
  const { server } = await freshWorker(project);
  const workOff = async (count) => {
    let told = 0;
    const time = await seconds(async () => {
      await project.sql('update parts set price = price + 1 where id <= $1', [count]);
      while (told < count)
        for (const [subject] of await sink.ask({ until: 1 }).then(() => sink.ask('take'))) told += Number(subject);
    });
    expect(told).toBe(count);
    return { time, memory: peak(server) };
  };
  reportGrowth('changes', await workOff(10_000), await workOff(100_000));
  report('those 110,000 changes', `${(await project.history('dearer')).length} checks`);
});
