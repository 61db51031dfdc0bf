import { expect, test } from 'vitest';
import { freePort } from '../test/harness/replies.ts';
import { inTurns, peak, projectOf, report, reportGrowth, seconds } from './measure.ts';

const nothing = { query: 'select 1 where false', actions: [] };

test('the console, with 100,000 checks in history', async () => {
  const port = await freePort();
  const project = await projectOf({
    settings: { web: { listen: port, proxy: { header: 'x-user' } } },
    alerts: { busy: nothing },
  });
  const server = await project.serve();
  const { id } = await project.check('busy');
  const paths = [
    '/',
    '/alerts',
    '/alerts/busy?days=365',
    '/checks',
    '/checks?status=misfired',
    '/checks?alert=empty',
    '/checks?to=2020-01-01',
    `/checks/${id}`,
    '/misfires',
    '/requests',
    '/me',
    '/api/checks',
    '/metrics',
  ];
  const withHistory = async (from, to) => {
    await project.store.query(
      `insert into rowbell.checks (alert_id, revision_id, cause, cause_key, status, scheduled_for, started_at, finished_at, exceptions)
       select alert_id, revision_id, 'schedule', g, 'succeeded', at, at, at, g % 50
       from rowbell.checks, generate_series(${from}, ${to}) g, lateral (select now() - (100000 - g) * interval '1 minute' as at) t where id = ${id};
       analyze rowbell.checks`,
    );
    const load = (path) => () =>
      seconds(async () => {
        const response = await fetch(`http://127.0.0.1:${port}${path}`, { headers: { 'x-user': 'admin@example.com' } });
        expect([response.status, (await response.text()).length > 0]).toEqual([200, true]);
      });
    const times = await inTurns(7, ...paths.map(load));
    return { times, time: times.reduce((sum, time) => sum + time), memory: peak(server) };
  };
  const small = await withHistory(1, 10_000);
  const large = await withHistory(10_001, 100_000);
  const slowest = Math.max(...large.times);
  report(
    `the slowest of ${paths.length} pages`,
    `${Math.round(slowest * 1000)} ms, ${paths[large.times.indexOf(slowest)]}`,
    slowest <= 0.2,
  );
  reportGrowth('history', small, large);
});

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
    checks.length === 200,
  );
});
