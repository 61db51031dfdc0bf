import { join } from 'node:path';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { startTemporal } from '../../src/dev/temporal.ts';
import { wakeOverdue } from '../../src/engine/upkeep/sweep.ts';
import { Project } from '../harness/project.ts';

const STRATEGIES = ['skip', 'once', 'all'];
const iso = (time) => new Date(time).toISOString();
const wholeSecond = (ahead) => Math.ceil(Date.now() / 1000) * 1000 + ahead;
const until = (time) => expect.poll(() => Date.now() > time).toBe(true);
const statuses = async (project, alert) =>
  (await project.history(alert)).toSorted((a, b) => a.scheduled_for - b.scheduled_for).map(({ status }) => status);

/** Three due times, two seconds apart, under each strategy. */
function threeTimes(starts) {
  const alertFor = (misfire) => ({
    schedule: { every: '2s', starts: iso(starts), ends: iso(starts + 4000), misfire: { threshold: '1s', ...misfire } },
    query: 'select 1 where false',
    actions: [],
  });
  return {
    ...Object.fromEntries(STRATEGIES.map((strategy) => [strategy, alertFor({ strategy })])),
    halting: alertFor({ strategy: 'skip', then: 'pause' }),
  };
}

async function expectNoneOneAndAll(project) {
  await expect.poll(() => statuses(project, 'skip')).toEqual(['misfired', 'misfired', 'misfired']);
  await expect.poll(() => statuses(project, 'once')).toEqual(['misfired', 'misfired', 'succeeded']);
  await expect.poll(() => statuses(project, 'all')).toEqual(['succeeded', 'succeeded', 'succeeded']);
  await expect
    .poll(async () => (await project.temporal.schedule.getHandle('alert/halting').describe()).state.paused)
    .toBe(true);
  for (const name of STRATEGIES) expect(await project.mailbox.waitFor(`${name} misfired`)).toHaveLength(1);
}

describe('missed due times give none, one or all of their checks, by strategy', () => {
  test('when the worker was down', async () => {
    const project = await Project.create();
    onTestFinished(() => project.close());
    await project.apply();
    const starts = wholeSecond(7000);
    await project.apply(threeTimes(starts));
    await until(starts + 6000);
    await project.serve();
    await expectNoneOneAndAll(project);
  });

  test('when Temporal began their Schedules too late to fire', async () => {
    const project = await Project.create();
    onTestFinished(() => project.close());
    await project.apply();
    const starts = wholeSecond(10_000);
    await project.apply(threeTimes(starts));
    const removed = [];
    for (const name of [...STRATEGIES, 'halting']) {
      const handle = project.temporal.schedule.getHandle(`alert/${name}`);
      const { scheduleId, spec, action, policies } = await handle.describe();
      await handle.delete();
      removed.push({ scheduleId, spec, action, policies });
    }
    await until(starts + 6000);
    for (const schedule of removed) await project.temporal.schedule.create(schedule);
    await project.serve();
    await wakeOverdue(project.context, 0);
    await expectNoneOneAndAll(project);
  });

  test('when Temporal was down', async () => {
    const dir = join(inject('scratch'), 'stopped-temporal');
    let temporal = await startTemporal({ dir });
    const project = await Project.start({ temporalAddress: temporal.address });
    onTestFinished(() => project.close().finally(() => temporal.stop()));
    const starts = wholeSecond(15_000);
    await project.apply(threeTimes(starts));
    // A Schedule answers only once it has begun its work.
    for (const name of [...STRATEGIES, 'halting'])
      await project.temporal.schedule.getHandle(`alert/${name}`).describe();
    await temporal.stop();
    await until(starts + 6000);
    temporal = await startTemporal({ dir, port: temporal.port });
    await expectNoneOneAndAll(project);
  });
});

test('three workers run each due time once, and a check that runs long makes the next ones wait or misfire', async () => {
  const project = await Project.start();
  onTestFinished(() => project.close());
  await Promise.all([project.serve(), project.serve()]);
  const starts = wholeSecond(8000);
  const stalling = (more) => ({
    schedule: { every: '6s', starts: iso(starts), ends: iso(starts + 12_000), ...more },
    timeout: '2m',
    query: 'select pg_advisory_xact_lock_shared(1) where :scheduled_for = any(:times)',
    inputs: { times: { type: 'timestamptz[]', default: [0, 6000, 12_000].map((offset) => iso(starts + offset)) } },
    actions: [],
  });
  const release = await project.hold(1);
  await project.apply({
    ticks: {
      schedule: { every: '1s', starts: iso(starts), ends: iso(starts + 7000) },
      query: 'select :scheduled_for as at',
      actions: { email: { to: 'ann@example.com', subject: 'Tick {{ at }}' } },
    },
    single: stalling({ misfire: { strategy: 'once', threshold: '10s' } }),
    together: stalling({ concurrent: true }),
  });
  await expect.poll(() => statuses(project, 'together')).toEqual(['running', 'running', 'running']);
  await until(starts + 18_000);
  expect(await statuses(project, 'single')).toEqual(['running']);
  release();
  await expect.poll(() => statuses(project, 'single')).toEqual(['succeeded', 'misfired', 'succeeded']);
  await expect.poll(() => statuses(project, 'ticks')).toEqual(Array(8).fill('succeeded'));
  expect(new Set(project.mailbox.about('Tick').map(({ subject }) => subject)).size).toBe(8);
  expect(project.mailbox.about('Tick')).toHaveLength(8);
});

test('a check that was claimed late and then runs long is followed by one check for all that it held up', async () => {
  const project = await Project.start();
  onTestFinished(() => project.close());
  const starts = wholeSecond(8000);
  const release = await project.hold(1);
  await project.apply({
    late: {
      schedule: { every: '2s', starts: iso(starts), ends: iso(starts + 14_000), misfire: { threshold: '12s' } },
      query: 'select pg_advisory_xact_lock_shared(1) where :scheduled_for is not null',
      actions: [],
    },
  });
  // The first claim waits for this lock, and so finds that the second due time has come too.
  await project.context.store.transaction(async (tx) => {
    await tx.run('select from rowbell.alerts for no key update');
    await until(starts + 2500);
  });
  await until(starts + 16_000);
  expect(await statuses(project, 'late')).toEqual(['running']);
  release();
  const last = async () => (await project.history('late', 'succeeded')).map(({ scheduled_for }) => +scheduled_for);
  await expect.poll(last).toContain(starts + 14_000);
  expect(await statuses(project, 'late')).toEqual(['succeeded', ...Array(6).fill('misfired'), 'succeeded']);
});
