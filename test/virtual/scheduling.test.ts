import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { sweep } from '../../src/engine/upkeep/sweep.ts';
import { alertLines, pauseOrResume } from '../../src/operations/alerts.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const soon = (ahead) => new Date(project.now + ahead).toISOString();
const nothing = { query: 'select 1 where false', actions: [] };
const echo = (subject) => ({
  inputs: { word: { default: 'hello' } },
  query: 'select :word as word, :scheduled_for as at',
  actions: { email: { to: 'ann@example.com', subject: `${subject} {{ word }} {{ at }}` } },
});

let project;
beforeAll(async () => {
  project = await VirtualProject.create({
    seed: 'create table divisor (n int); insert into divisor values (0)',
    settings: { calendars: { ending: { dates: '2027-03-11' } } },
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
    },
  });
  await project.apply();
  await project.serve();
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
    await project.wait('2h');
    const check = await project.show(asked.id);
    expect(check).toMatchObject({ status: 'succeeded', started_at: new Date(at) });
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
    expect(await paused()).toHaveLength(5);
    const { plan } = await project.json('resume', 'later', '--at', soon(3_600_000));
    await project.json('unplan', String(plan));
    await project.json('resume', '--all', '--at', soon(2000));
    await project.wait('2h');
    expect([await paused(), await project.json('plans')]).toEqual([['later'], []]);
  });
});

test('a rule counted from the last run follows a manual check', async () => {
  await project.apply({
    trailing: { ...nothing, schedule: { every: '6h', counted_from: 'last-run', starts: soon(1000) } },
  });
  await project.wait('2h');
  const manual = await project.check('trailing');
  await project.wait('7h');
  const [next, last] = await project.history('trailing');
  expect([last.id, next.scheduled_for - manual.started_at]).toEqual([manual.id, 6 * 3_600_000]);
  await pauseOrResume(project.context, 'pause', { alert: 'trailing' }, 'tess');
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
    await project.wait('23h59m');
    expect((await project.show(id)).status).toBe('failed');
    await project.wait('1m');
    expect((await project.show(id)).status).toBe('succeeded');
    expect(project.mailbox.about('Fixed 2020-01-01 00:00')).toHaveLength(1);
  });

  test('admin hears before a calendar runs out', async () => {
    expect(await project.mailbox.waitFor('the calendar ending is running out')).toHaveLength(1);
  });
});

test('an alert that counts from its last run is woken once for each check, also after one by hand has moved it', async () => {
  const own = await VirtualProject.start({
    alerts: { paced: { ...nothing, schedule: { every: '15m', counted_from: 'last-run' } } },
  });
  onTestFinished(() => own.close());
  await own.wait('20m');
  await own.check('paced');
  const moved = own.now;
  await own.wait('50m');
  const minutesAfter = (times) =>
    times
      .filter((time) => time > moved)
      .map((time) => Math.floor((time - moved) / 60_000))
      .sort((a, b) => a - b);
  const { firings } = await own.context.workflows.schedules.describe('paced');
  expect(minutesAfter((await own.history('paced', 'succeeded')).map(({ started_at }) => +started_at))).toEqual([
    15, 30, 45,
  ]);
  expect(minutesAfter(firings.map(({ scheduledAt }) => scheduledAt))).toEqual([15, 30, 45]);
});

test('one with a window goes on that very day after a pause that was made in Temporal', async () => {
  const schedule = { every: '1h', between: '08:00-18:00', counted_from: 'last-run' };
  const own = await VirtualProject.start({ now: '2027-03-01T15:30Z', alerts: { paced: { ...nothing, schedule } } });
  onTestFinished(() => own.close());
  const toggle = (paused) => own.context.workflows.schedules.setPaused('paced', paused, '');
  await own.wait('2h');
  await toggle(true);
  await own.wait('16h');
  await toggle(false);
  const resumed = own.now;
  await sweep(own.context);
  await own.wait('3h');
  const since = (await own.history('paced')).filter(({ scheduled_for }) => scheduled_for > resumed);
  expect(since.map(({ status }) => status)).toEqual(['succeeded', 'succeeded', 'succeeded']);
});
