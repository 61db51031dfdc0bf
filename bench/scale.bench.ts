import { expect, test } from 'vitest';
import { projectOf, report, seconds } from './measure.ts';

const nothing = { query: 'select 1 where false', actions: [] };

test('200 scheduled alerts that fall due together', async () => {
  const project = await projectOf({});
  const names = Array.from({ length: 200 }, (_, index) => `alert-${index}`);
  const probe = await seconds(() =>
    project.apply(Object.fromEntries(names.slice(0, 10).map((name) => [name, nothing]))),
  );
  // Far enough ahead that every Schedule is made by then.
  const due = Math.ceil(Date.now() / 1000 + probe * 20 + 10) * 1000;
  const schedule = { every: '24h', starts: new Date(due).toISOString() };
  const first = await seconds(() =>
    project.apply(Object.fromEntries(names.map((name) => [name, { ...nothing, schedule }]))),
  );
  let written;
  const second = await seconds(async () => ({ schedules: written } = await project.apply()));
  report(
    'applying 200 alerts',
    `${first.toFixed(0)} s; again, ${second.toFixed(1)} s and ${written} writes to Temporal`,
    written === 0,
  );
  await project.serve();
  await expect.poll(() => project.history(undefined, 'succeeded'), { interval: 1000 }).toHaveLength(200);
  const checks = await project.history();
  report(
    '200 due together',
    `${checks.length} checks, the last ended ${((Math.max(...checks.map(({ finished_at }) => finished_at)) - due) / 1000).toFixed(0)} s after the due time`,
  );
  expect(checks).toHaveLength(200);
});

test('what a check and an open request cost', async () => {
  const asking = {
    email: { to: 'ann@example.com', subject: 'Approve order {{ id }}?' },
    responses: { within: '1d', valid: { APPROVE: null } },
  };
  const project = await projectOf({
    settings: { inbound: { address: 'replies@example.com' } },
    alerts: {
      asking: {
        query: "select g as id, 'Customer ' || g as customer, g * 1.25 as total from generate_series(1, 10) g",
        key: 'id',
        actions: asking,
      },
    },
  });
  await project.serve();
  const bytes = async (tables) => {
    const sizes = tables.map((table) => `(select avg(pg_column_size(t.*)) from rowbell.${table} t)`);
    return Math.round((await project.store.query(`select ${sizes.join(' + ')} as bytes`)).rows[0].bytes);
  };
  const history = async (id) => {
    const { historyLength, historySize } = await project.temporal.workflow.getHandle(id).describe();
    return `${historyLength} events and ${historySize} bytes in Temporal`;
  };
  const { workflow_id } = await project.show((await project.check('empty')).id);
  await project.temporal.workflow.getHandle(workflow_id).result();
  report(
    'an empty check',
    `${await history(workflow_id)}; ${await bytes(['checks'])} bytes of rows for good, and ${await bytes(['evaluations', 'logs', 'logs'])} until purged`,
  );
  await project.check('asking');
  const timers = async () =>
    (await project.temporal.workflow.getHandle('response/1').fetchHistory()).events.at(-1).timerStartedEventAttributes;
  await expect.poll(timers).toBeTruthy();
  report(
    'an open request',
    `${await history('response/1')}; ${await bytes(['requests', 'seats', 'tokens', 'messages', 'actions', 'exceptions', 'check_rows', 'logs'])} bytes of rows`,
  );
});
