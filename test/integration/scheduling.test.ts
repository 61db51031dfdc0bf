import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { sweep } from '../../src/engine/upkeep/sweep.ts';
import { alertLines, pauseOrResume } from '../../src/operations/alerts.ts';
import { Project } from '../harness/project.ts';

const soon = (ahead) => new Date(Date.now() + ahead).toISOString();
const nothing = { query: 'select 1 where false', actions: [] };
const echo = (subject) => ({
  inputs: { word: { default: 'hello' } },
  query: 'select :word as word, :scheduled_for as at',
  actions: { email: { to: 'ann@example.com', subject: `${subject} {{ word }} {{ at }}` } },
});

let project;
beforeAll(async () => {
  project = await Project.create({
    seed: 'create table divisor (n int); insert into divisor values (0)',
    settings: { calendars: { ending: { dates: soon(10 * 86_400_000).slice(0, 10) } } },
    alerts: {
      later: echo('Later'),
      nightly: { ...echo('Nightly'), schedule: { at: '02:00', calendar: 'ending', business_days: 'all' } },
      yearly: { ...nothing, schedule: { months: 'jul', days: 4 } },
      talkative: {
        ...nothing,
        owner: 'owen@example.com',
        debug: true,
        notify: { when: 'always', to: 'nora@example.com' },
      },
      mute: {
        owner: 'owen@example.com',
        retries: 0,
        on_failure: 'pause',
        notify: { when: 'never' },
        query: 'select 1 / n, :scheduled_for as at from divisor',
        actions: { email: { to: 'ann@example.com', subject: 'Fixed {{ at }}' } },
      },
      sluggish: {
        owner: 'owen@example.com',
        notify: { slower_than: '2s' },
        query: 'select 1',
        actions: { check: 'stalled' },
      },
      stalled: { query: 'select pg_advisory_xact_lock_shared(1)', actions: [] },
      remote: {
        query: 'select 1',
        actions: { queue: 'dmz', email: { to: 'ann@example.com', subject: 'From the DMZ' } },
      },
      urgent: { ...nothing, priority: 1 },
    },
  });
  await project.apply();
  await project.serve('--queue', 'checks');
});
afterAll(() => project.close());

describe('asking for later', () => {
  test('a check waits for its time, can be changed or cancelled, and keeps who it is for', async () => {
    const asked = await project.json(
      'check',
      'later',
      '--at',
      soon(3_600_000),
      '--as',
      'boss@example.com',
      '--as-of',
      '2020-02-02 02:02',
    );
    const doomed = await project.ask('later', { at: soon(3_600_000) });
    expect((await project.json('pending', '--user', 'boss@example.com')).map(({ id }) => id)).toEqual([asked.id]);
    expect(await project.json('cancel', doomed.id)).toMatchObject({ status: 'aborted' });

    const at = soon(3000);
    await project.json('reschedule', asked.id, '--at', at, '--input', 'word=changed');
    const check = await project.waitForStatus(asked.id, 'succeeded');
    expect(check.started_at >= new Date(at)).toBe(true);
    expect(check.actor).toBe('boss@example.com');
    expect(project.mailbox.about('Later').map(({ subject }) => subject)).toEqual([
      'Later changed 2020-02-02 02:02:00+00',
    ]);
  });

  test('resume --all leaves an alert that was paused singly, and either can be planned', async () => {
    const paused = async () =>
      (await alertLines(project.context, true)).filter((line) => line.paused).map(({ name }) => name);
    await pauseOrResume(project.context, 'pause', { alert: 'later' }, 'tess');
    await pauseOrResume(project.context, 'pause', { all: true }, 'tess');
    expect(await paused()).toHaveLength(9);
    const { plan } = await project.json('resume', 'later', '--at', soon(3_600_000));
    await project.json('unplan', String(plan));
    await project.json('resume', '--all', '--at', soon(2000));
    await expect.poll(paused, { interval: 1000 }).toEqual(['later']);
    await expect.poll(() => project.json('plans')).toEqual([]);
  });

  test('a backfill runs the due times from before the alert was applied, once', async () => {
    const backfill = () =>
      project.temporalCli(
        'schedule',
        'backfill',
        '-s',
        'alert/nightly',
        '--start-time',
        '2026-01-02T00:00:00Z',
        '--end-time',
        '2026-01-06T00:00:00Z',
        '--overlap-policy',
        'BufferAll',
      );
    await backfill();
    await backfill();
    await project.mailbox.waitFor('Nightly', 2);
    await expect
      .poll(async () => (await project.temporal.schedule.getHandle('alert/nightly').describe()).info.numActionsTaken)
      .toBeGreaterThanOrEqual(4);
    await expect
      .poll(() => project.history('nightly'))
      .toMatchObject([{ cause: 'backfill', status: 'succeeded' }, { cause: 'backfill' }]);
    expect(project.mailbox.about('Nightly').map(({ subject }) => subject)).toEqual([
      'Nightly hello 2026-01-02 02:00:00+00',
      'Nightly hello 2026-01-05 02:00:00+00',
    ]);
  });
});

test('5,000 missed times are accounted for by one workflow, with one check', async () => {
  await project.apply({ hourly: { ...nothing, schedule: { every: '1h' } } });
  await project.store.query(
    "update rowbell.alerts set accounted_through = accounted_through - interval '5000 hours', next_due_at = now() - interval '1 hour' where name = 'hourly'",
  );
  await sweep(project.context);
  await expect.poll(() => project.history('hourly', 'succeeded')).toHaveLength(1);
  expect((await project.history('hourly', 'misfired')).reduce((sum, { due_times }) => sum + due_times, 0)).toBe(4999);
});

test('a rule counted from the last run follows a manual check', async () => {
  await project.apply({
    trailing: { ...nothing, schedule: { every: '6s', counted_from: 'last-run', starts: soon(0) } },
  });
  const manual = await project.check('trailing');
  const next = async () =>
    (await project.history('trailing', 'succeeded')).findLast(({ started_at }) => started_at > manual.started_at);
  await expect.poll(next).toBeDefined();
  await pauseOrResume(project.context, 'pause', { alert: 'trailing' }, 'tess');
  expect(Math.abs((await next()).scheduled_for - manual.started_at - 6000)).toBeLessThanOrEqual(1000);
});

describe('notices', () => {
  test('always tells the owner, "to" and whoever asked, and debug logs each statement', async () => {
    const { id } = await project.check('talkative', { as: 'boss@example.com' });
    const [notice] = await project.mailbox.waitFor('talkative succeeded');
    expect(notice.recipients.sort()).toEqual(['boss@example.com', 'nora@example.com', 'owen@example.com']);
    expect(notice.text).toMatch(new RegExp(`Check: +${id}\\nActor: +boss@example.com[\\s\\S]*Queue: +checks`));
    expect((await project.show(id)).log[0].message).toMatch(/select 1 where false\n→ 0 rows in \d+ ms/);
  });

  test('never still tells admin of a failure, which pauses the alert and is tried again after a day with its due time', async () => {
    const { id } = await project.check('mute', { asOf: '2020-01-01' });
    expect((await project.mailbox.waitFor('mute failed'))[0].recipients).toEqual(['admin@example.com']);
    await expect.poll(() => alertLines(project.context, true, 'mute')).toMatchObject([{ paused: true }]);
    await project.sql('update divisor set n = 1');
    await pauseOrResume(project.context, 'resume', { alert: 'mute' }, 'tess');
    await project.store.query("update rowbell.checks set retry_at = retry_at - interval '1 day'");
    await sweep(project.context);
    await project.waitForStatus(id, 'succeeded');
    expect(project.mailbox.about('Fixed 2020-01-01 00:00')).toHaveLength(1);
  });

  test('slower_than covers what a check started, and tells again at each multiple', async () => {
    const release = await project.hold(1);
    await project.check('sluggish');
    const notices = await project.mailbox.waitFor('sluggish has been running for over', 2);
    release();
    expect(new Set(notices.map(({ subject }) => subject)).size).toBe(notices.length);
  });

  test('admin hears before a calendar runs out', async () => {
    expect(await project.mailbox.waitFor('the calendar ending is running out')).toHaveLength(1);
  });
});

describe('queues', () => {
  test('an action waits for a worker on its queue, and admin hears of that', async () => {
    const { id } = await project.ask('remote');
    await expect
      .poll(() => sweep(project.context).then(() => project.mailbox.about('the queue dmz has work and no worker')), {
        interval: 3000,
      })
      .toHaveLength(1);
    expect(project.mailbox.about('From the DMZ')).toEqual([]);
    const worker = await project.serve('--queue', 'dmz');
    await project.waitForStatus(id, 'succeeded');
    await worker.stop('SIGTERM');
  });

  test("an alert's priority reaches Temporal", async () => {
    const { workflow_id } = await project.show((await project.check('urgent')).id);
    expect((await project.temporal.workflow.getHandle(workflow_id).describe()).priority).toMatchObject({
      priorityKey: 1,
    });
  });

  test('a quick alert runs beside twenty that sleep, within the cap of their source', async () => {
    const names = Array.from({ length: 20 }, (_, index) => `sleeper-${index}`);
    await project.apply(
      Object.fromEntries(names.map((name) => [name, { query: 'select pg_advisory_xact_lock_shared(2)', actions: [] }])),
    );
    const release = await project.hold(2);
    const asked = await Promise.all(names.map((name) => project.ask(name)));
    await expect.poll(() => project.activeQueries()).toBeGreaterThanOrEqual(8);
    expect(await project.check('yearly')).toMatchObject({ status: 'succeeded' });
    await expect.poll(() => project.activeQueries()).toBe(8);
    release();
    for (const { id } of asked) await project.waitForStatus(id, 'succeeded');
  });
});
