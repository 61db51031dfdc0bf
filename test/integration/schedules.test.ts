// What Temporal's Schedules, queues and histories do for a check.

import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { cancelCheck } from '../../src/engine/runs/finish.ts';
import { sweep } from '../../src/engine/upkeep/sweep.ts';
import { historyText, stepOf } from '../harness/histories.ts';
import { refusal } from '../harness/mailbox.ts';
import { Project } from '../harness/project.ts';

const mail = (subject) => [{ email: { to: '{{ rep }}', subject } }];
const nothing = { query: 'select 1 where false', actions: [] };
const echo = (subject) => ({
  inputs: { word: { default: 'hello' } },
  query: 'select :word as word, :scheduled_for as at',
  actions: { email: { to: 'ann@example.com', subject: `${subject} {{ word }} {{ at }}` } },
});

const LOCK = 1414;
let project;
beforeAll(async () => {
  project = await Project.create({
    seed: `create table orders (id int primary key, rep text, late boolean default true);
      insert into orders values (1, 'ann@example.com'), (2, 'ann@example.com'), (3, 'raj@example.com')`,
    settings: { suites: { suite: { alerts: ['member', 'member-too'] } } },
    alerts: {
      late: {
        schedule: { every: '3s' },
        query: 'select id, rep from orders where late',
        key: 'id',
        actions: mail('Late order {{ id }}'),
      },
      levels: {
        inputs: { most: { type: 'integer', default: 0 } },
        query: 'select g as id from generate_series(1, :most) g',
        actions: [
          { level: 'summary', email: { to: 'ann@example.com', subject: 'Levels: {{ count }} rows' } },
          { level: 'no-exception', email: { to: 'ann@example.com', subject: 'Levels: all clear' } },
        ],
      },
      nightly: { ...echo('Nightly'), schedule: { at: '02:00', months: 'jan', days: [2, 5, 8] } },
      member: { query: `select pg_advisory_xact_lock_shared(${LOCK})::text`, actions: [] },
      'member-too': { query: 'select 1 as one', actions: [] },
      later: {
        inputs: { stall: { type: 'boolean', default: false } },
        query: `select 1 as one from (select case when :stall then pg_advisory_xact_lock_shared(${LOCK}) end offset 0) held`,
        actions: { email: { to: 'later@example.com' } },
      },
      failing: { retries: 0, query: 'select 1 / (id - id) from orders', actions: [] },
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
  await project.configure({ sources: { shop: { url: project.sourceUrl, connections: 3 } } });
  await project.apply();
  await project.serve('--queue', 'checks');
});
afterAll(() => project.close());

describe('a scheduled alert', () => {
  test('mails each exception to its owner once, and a new one when it appears', async () => {
    const first = await project.mailbox.waitFor('Late order', 3);
    expect(first.map((each) => `${each.subject} ${each.recipients}`).sort()).toEqual([
      'Late order 1 ann@example.com',
      'Late order 2 ann@example.com',
      'Late order 3 raj@example.com',
    ]);
    await project.sql("insert into orders values (4, 'zoe@example.com')");
    await project.mailbox.waitFor('Late order 4');
    expect(project.mailbox.about('Late order')).toHaveLength(4);
  });

  test("is paused by Temporal's own toggle, keeps that through apply, and has no misfires for it", async () => {
    const toggle = (flag) => project.temporalCli('schedule', 'toggle', '-s', 'alert/late', flag, '--reason', 'test');
    await toggle('--pause');
    // The toggle is a signal, and the Schedule fires until it has read that.
    const schedule = project.temporal.schedule.getHandle('alert/late');
    await expect.poll(() => schedule.describe()).toMatchObject({ state: { paused: true } });
    const pausedAt = new Date();
    await project.apply({
      late: {
        description: 'edited',
        schedule: { every: '3s', misfire: { threshold: '30s' } },
        query: 'select id, rep from orders where late',
        key: 'id',
        actions: mail('Late order {{ id }}'),
      },
    });
    expect((await project.json('alerts')).find(({ name }) => name === 'late')).toMatchObject({
      state: 'paused',
      next: [],
    });

    await project.temporalCli('schedule', 'trigger', '-s', 'alert/levels');
    await expect.poll(() => project.history('levels')).toMatchObject([{ status: 'succeeded', cause: 'trigger' }]);

    // Two due times at least, since one may have been about to fire.
    await expect.poll(() => Date.now() - pausedAt).toBeGreaterThan(6000);
    const resumedAt = new Date();
    await toggle('--unpause');
    await expect.poll(() => project.history('late', 'skipped')).toMatchObject([{ error: 'the alert was paused' }]);
    expect(await project.json('pause', 'late')).toEqual({ alerts: ['late'] });
    await expect.poll(() => project.history('late', ['running', 'pending'])).toEqual([]);

    const lines = (await project.history('late')).toSorted((a, b) => a.scheduled_for - b.scheduled_for);
    // On a busy machine, due times from before the pause are still owed, and may rightly misfire.
    const inPause = lines.filter(({ scheduled_for }) => scheduled_for > pausedAt && scheduled_for < resumedAt);
    expect(inPause.filter(({ status }) => status !== 'skipped')).toEqual([]);
    const span = (lines.at(-1).covers_through ?? lines.at(-1).scheduled_for) - lines[0].scheduled_for;
    expect(lines.reduce((sum, { due_times }) => sum + due_times, 0)).toBe(span / 3000 + 1);
  });

  test('can be found in Temporal by its alert and its check', async () => {
    const { id } = (await project.history('late', 'succeeded')).find(({ actions }) => actions > 0);
    const find = async () =>
      (
        await project.temporal.workflow
          .list({ query: `RowbellAlert = 'late' and RowbellCheck = '${id}'` })
          [Symbol.asyncIterator]()
          .next()
      ).value?.workflowId;
    await expect.poll(find).toMatch(/^check\/late/);
  });
});

test('a backfill runs the due times from before the alert was applied, once', async () => {
  const backfill = (until) =>
    project.temporalCli(
      'schedule',
      'backfill',
      '-s',
      'alert/nightly',
      '--start-time',
      '2026-01-02T00:00:00Z',
      '--end-time',
      `2026-01-${until}T00:00:00Z`,
      '--overlap-policy',
      'BufferAll',
    );
  await backfill('06');
  await project.mailbox.waitFor('Nightly hello 2026', 2);
  // They run in order, so by its new day it has been through the others again.
  await backfill('09');
  await project.mailbox.waitFor('Nightly hello 2026-01-08');
  // On some nights in January it is really due, too.
  await expect
    .poll(async () => (await project.history('nightly')).filter(({ cause }) => cause !== 'schedule'))
    .toMatchObject([{ cause: 'backfill', status: 'succeeded' }, { cause: 'backfill' }, { cause: 'backfill' }]);
  expect(project.mailbox.about('Nightly hello 2026').map(({ subject }) => subject)).toEqual([
    'Nightly hello 2026-01-02 02:00:00+00',
    'Nightly hello 2026-01-05 02:00:00+00',
    'Nightly hello 2026-01-08 02:00:00+00',
  ]);
});

test('a check has a Temporal history of the same length for 10 rows as for 10,000, with no row in it', async () => {
  const historyFor = async (most) => {
    const { id, actions } = await project.check('levels', { inputs: { most } });
    expect(actions).toBe(1);
    const handle = project.temporal.workflow.getHandle((await project.show(id)).workflow_id);
    await handle.result();
    const { events } = await handle.fetchHistory();
    // A query that a busy machine holds up for a second takes one more activity, whatever its rows.
    return events.some((event) => stepOf(event) === 'evaluate') ? historyFor(most) : events;
  };
  const histories = [await historyFor('10'), await historyFor('10000')];
  expect(histories[1].length).toBe(histories[0].length);
  expect(JSON.stringify(histories[1]).length).toBeLessThan(JSON.stringify(histories[0]).length + 200);
});

test('a check that fails makes its command exit with 1, and leaves its error out of Temporal', async () => {
  expect(await project.cli('check', 'failing')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('division by zero'),
  });
  const { workflow_id } = await project.show((await project.history('failing'))[0].id);
  expect(await historyText(project, workflow_id)).not.toContain('division');
});

test('slower_than covers what a check started, and tells again at each multiple', async () => {
  const release = await project.hold(1);
  await project.check('sluggish');
  const notices = await project.mailbox.waitFor('sluggish has been running for over', 2);
  release();
  expect(new Set(notices.map(({ subject }) => subject)).size).toBe(notices.length);
});

test('a suite holds no slot while it waits for a member, and starts the next only after it', async () => {
  const release = await project.hold(LOCK);
  const { id } = await project.ask('suite');
  await project.waitForStall(LOCK);
  const workflow = project.temporal.workflow.getHandle(`check/suite/${id}`);
  await expect.poll(async () => (await workflow.describe()).raw.pendingActivities).toEqual([]);
  expect([(await project.show(id)).status, await project.history('member-too')]).toEqual(['running', []]);
  release();
  await project.waitForStatus(id, 'succeeded');
  expect(await project.history('member-too', 'succeeded')).toHaveLength(1);
});

test('cancelling a check that is delivering leaves alone the next one of its workflow', async () => {
  project.mailbox.onRecipient = (address) => (address === 'later@example.com' ? refusal(451, 'Try later') : undefined);
  const first = await project.ask('later');
  await project.waitForStatus(first.id, 'delivering');
  const release = await project.hold(LOCK);
  const second = await project.ask('later', { inputs: { stall: 'true' } });
  await project.waitForStatus(second.id, 'running');
  // As with misfire: all, where one workflow continues as new for each.
  await project.store.query(
    'update rowbell.checks set workflow_id = (select workflow_id from rowbell.checks where id = $2) where id = $1',
    [first.id, second.id],
  );
  await cancelCheck(project.context, first.id, 'tess');
  const { workflow_id } = (
    await project.store.query('select workflow_id from rowbell.checks where id = $1', [second.id])
  ).rows[0];
  const { events } = await project.temporal.workflow.getHandle(workflow_id).fetchHistory();
  expect(events.filter((event) => event.workflowExecutionCancelRequestedEventAttributes)).toEqual([]);
  project.mailbox.onRecipient = () => undefined;
  release();
  await project.waitForStatus(second.id, 'succeeded');
  expect((await project.show(first.id)).status).toBe('aborted');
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

  test('a quick alert runs beside others that sleep, within the cap of their source', async () => {
    const names = Array.from({ length: 3 }, (_, index) => `sleeper-${index}`);
    await project.apply(
      Object.fromEntries(names.map((name) => [name, { query: 'select pg_advisory_xact_lock_shared(2)', actions: [] }])),
    );
    const release = await project.hold(2);
    const asked = await Promise.all(names.map((name) => project.ask(name)));
    await project.waitForStall(2, 2);
    expect(await project.check('urgent')).toMatchObject({ status: 'succeeded' });
    await project.waitForStall(2, 2);
    release();
    for (const { id } of asked) await project.waitForStatus(id, 'succeeded');
  });
});

test("apply refuses a namespace that is another store's", async () => {
  const other = await Project.create({ settings: { temporal: project.settings.temporal } });
  await expect(other.apply()).rejects.toThrow('belongs to another Rowbell store');
  await other.close();
});
