import { join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { startTemporal } from '../../src/dev/temporal.ts';
import { wakeOverdue } from '../../src/engine/upkeep/sweep.ts';
import { installClock, setClock } from '../../src/sources/postgres/clock.ts';
import { expectNoneOneAndAll, statuses, threeTimes } from '../harness/misfires.ts';
import { Project } from '../harness/project.ts';

const iso = (time) => new Date(time).toISOString();
const until = (time) => expect.poll(() => Date.now() > time).toBe(true);

async function created(options) {
  const project = await Project.create(options);
  onTestFinished(() => project.close());
  return project;
}

test('due times misfire by their strategy when the worker was down, or their Schedule began too late to fire', async () => {
  const project = await created();
  await project.apply();
  const starts = await project.applyAhead((time) => {
    const alerts = threeTimes(time, 1000);
    return { ...alerts, unfired: alerts.once };
  });
  const handle = project.temporal.schedule.getHandle('alert/unfired');
  const { scheduleId, spec, action, policies } = await handle.describe();
  await handle.delete();
  await until(starts + 4000);
  await project.temporal.schedule.create({ scheduleId, spec, action, policies });
  await project.serve();
  await expectNoneOneAndAll(project);
  await wakeOverdue(project.context, 0);
  await expect.poll(() => statuses(project, 'unfired')).toEqual(['misfired', 'misfired', 'succeeded']);
});

test('and when Temporal was down, which is no pause', async () => {
  const dir = join(inject('scratch'), 'stopped-temporal');
  let temporal = await startTemporal({ dir });
  onTestFinished(() => temporal.stop());
  const project = await created({ temporalAddress: temporal.address });
  await project.apply();
  const starts = await project.applyAhead((time) => ({ once: threeTimes(time + 2000, 1000).once }));
  await temporal.stop();
  await until(starts + 6000);
  temporal = await startTemporal({ dir, port: temporal.port });
  await project.serve();
  await expect.poll(() => statuses(project, 'once')).toEqual(['misfired', 'misfired', 'succeeded']);
});

test('three workers run each due time once, and concurrent checks do not wait for each other', async () => {
  const project = await created();
  await project.apply();
  const release = await project.hold(1);
  await Promise.all([project.serve(), project.serve(), project.serve()]);
  const every = (interval, more) => ({ every: interval, misfire: { strategy: 'all' }, ...more });
  await project.apply({
    ticks: {
      schedule: every('2s'),
      query: 'select :scheduled_for as at',
      actions: { email: { to: 'ann@example.com', subject: 'Tick {{ at }}' } },
    },
    together: {
      schedule: every('4s', { concurrent: true }),
      timeout: '5m',
      query: 'select pg_advisory_xact_lock_shared(1)',
      actions: [],
    },
  });
  await expect.poll(async () => (await project.history('together', 'running')).length).toBeGreaterThan(1);
  await project.context.workflows.schedules.setPaused('together', true, 'seen');
  release();
  const mails = await project.mailbox.waitFor('Tick', 5);
  const times = mails.map(({ subject }) => Date.parse(`${subject.slice(5)}:00`));
  expect(times).toEqual(times.map((_, index) => times[0] + index * 2000));
});

test('a check that was claimed late and then runs long is followed by one check for all that it held up', async () => {
  const project = await created();
  // Temporal fires in real time, and the store's clock says how late each claim is.
  await project.store.query(installClock(Date.now()));
  await project.apply();
  const starts = await project.applyAhead((time) => ({
    late: {
      schedule: { every: '1s', starts: iso(time), ends: iso(time + 7000), misfire: { threshold: '1m' } },
      query: 'select pg_advisory_xact_lock_shared(1) where :scheduled_for is not null',
      actions: [],
    },
  }));
  const release = await project.hold(1);
  await project.store.query(setClock(starts + 1500));
  await until(starts + 1000);
  await project.serve();
  await expect.poll(() => statuses(project, 'late')).toEqual(['running']);
  await until(starts + 8000);
  await expect.poll(() => project.context.workflows.schedules.describe('late')).toMatchObject({ queued: true });
  await project.store.query(setClock(starts + 120_000));
  release();
  await expect.poll(() => statuses(project, 'late')).toEqual(['succeeded', ...Array(6).fill('misfired'), 'succeeded']);
});

test('a firing that cannot run keeps no due time from being checked, and makes way for the next', async () => {
  const project = await created();
  await project.apply({ blocked: { schedule: { every: '2s' }, query: 'select 1', actions: [] } });
  const { workflows } = project.context;
  const handle = project.temporal.schedule.getHandle('alert/blocked');
  const start = (workflowType) => handle.update((now) => ({ ...now, action: { ...now.action, workflowType } }));
  await project.serve();
  await start('gone');
  const lastType = async () => {
    const { running, queued } = await workflows.schedules.describe('blocked');
    return queued && running[0] && (await project.temporal.workflow.getHandle(running[0]).describe()).type;
  };
  await expect.poll(lastType).toBe('gone');
  await start('check');
  const [stuck] = (await workflows.schedules.describe('blocked')).running;
  // Twice, since the first finds a firing that is new.
  for (const _ of [1, 2]) {
    const since = Date.now();
    await until(since + 2000);
    await expect
      .poll(async () => {
        await wakeOverdue(project.context, 0);
        return (await project.history('blocked', 'succeeded')).some((check) => check.scheduled_for > since);
      })
      .toBe(true);
  }
  await expect
    .poll(() => wakeOverdue(project.context, 0).then(() => workflows.status(stuck)), { interval: 1000 })
    .toMatchObject({ status: 'TERMINATED' });
  await project.mailbox.waitFor(`${stuck} could not go on`);
});

test('due times whose firings were dropped while a trigger waited are not taken for a pause', async () => {
  const project = await created();
  await project.apply();
  await project.serve();
  await project.temporal.schedule.getHandle('rowbell/sweep').pause();
  const release = await project.hold(1);
  const starts = await project.applyAhead((time) => ({
    slow: {
      schedule: { every: '5s', starts: iso(time), misfire: { threshold: '1h' } },
      query: 'select pg_advisory_xact_lock_shared(1)::text',
      actions: [],
    },
  }));
  await expect.poll(() => project.history('slow')).toHaveLength(1);
  // It takes the one place in which a firing could have waited. In the second of a due time, it would count as that firing.
  await until(starts + 1000);
  await project.temporal.schedule.getHandle('alert/slow').trigger('BUFFER_ONE');
  await until(starts + 6000);
  release();
  await expect
    .poll(async () => (await project.history('slow')).some((check) => check.scheduled_for >= starts + 10_000))
    .toBe(true);
  expect(await project.history('slow', 'skipped')).toEqual([]);
});
