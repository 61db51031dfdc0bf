import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { refusal } from '../harness/mailbox.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const mail = (subject, more = {}) => [{ email: { to: '{{ rep }}', subject, ...more } }];
const people = (...reps) =>
  `select * from unnest(array[${reps.map((rep) => (rep ? `'${rep}'` : 'null')).join()}]) with ordinality as t(rep, id)`;

let project;
beforeAll(async () => {
  project = await VirtualProject.start({
    settings: { timezone: 'America/New_York' },
    seed: `
      create table orders (id int primary key, rep text, late boolean default true);
      insert into orders values (1, 'ann@example.com'), (2, 'ann@example.com'), (3, 'raj@example.com');
      create table divisor (n int); insert into divisor values (1);
      create function sneaky() returns int language sql as 'update orders set late = false returning id';`,
    alerts: {
      levels: {
        inputs: { most: { type: 'integer', default: 0 } },
        query: 'select g as id from generate_series(1, :most) g',
        actions: [
          { level: 'summary', email: { to: 'ann@example.com', subject: 'Levels: {{ count }} rows' } },
          { level: 'no-exception', email: { to: 'ann@example.com', subject: 'Levels: all clear' } },
        ],
      },
      exact: {
        query: `select 9007199254740993::bigint as big, 0.1234567890123456789 as fine, date '2027-01-01' as day,
          timestamptz '2027-01-01 00:00:00.123456+00' as moment, E'<b>"x" & {' || E'{ y }}\\r\\nBcc: eve@example.com' as words, 'ann@example.com' as rep`,
        actions: mail('Exact {{ words }}'),
      },
      fragile: {
        owner: 'owen@example.com',
        retries: 1,
        query: `select id / n as id, rep from (${people('ann@example.com')}) p, divisor`,
        key: 'id',
        actions: mail('Fragile {{ id }}'),
      },
      slow: { owner: 'owen@example.com', timeout: '1s', query: 'select pg_sleep(600)', actions: [] },
      addresses: {
        query: people('ann@example.com', null, 'gone@example.com', 'not an address', 'raj@example.com'),
        key: 'id',
        actions: mail('Address {{ id }}'),
      },
      grey: {
        query: people('grey@example.com', 'ann@example.com'),
        key: 'id',
        actions: mail('Grey {{ id }}', { cc: 'raj@example.com' }),
      },
      outage: { query: people('ann@example.com', 'raj@example.com'), key: 'id', actions: mail('Outage {{ id }}') },
      limited: {
        limits: { rows: 5, actions: 2 },
        inputs: { most: { type: 'int' } },
        query: "select g as id, 'ann@example.com' as rep from generate_series(1, :most) g",
        key: 'id',
        actions: mail('Limited'),
      },
    },
  });
});
afterAll(() => project.close());

describe('a check', () => {
  test('sends a summary as a table, with every row attached when there are more than 100', async () => {
    expect(await project.json('check', 'levels', '--input', 'most=150')).toMatchObject({
      status: 'succeeded',
      exceptions: 150,
      actions: 1,
    });
    const [summary] = project.mailbox.about('Levels: 150 rows');
    expect(summary.html.match(/<tr valign/g)).toHaveLength(101);
    expect(summary.text).toContain('first 100 of 150');
    expect(summary.attachments[0].content.toString().trim().split('\r\n')).toHaveLength(151);
    await project.check('levels');
    expect(project.mailbox.about('Levels: all clear')).toHaveLength(1);
  });

  test('keeps values exact, and text as text in headers and HTML', async () => {
    await project.check('exact');
    const [sent] = project.mailbox.about('Exact');
    for (const value of ['9007199254740993', '0.1234567890123456789', 'Jan 1, 2027\n', 'Dec 31, 2026, 7:00:00'])
      expect(sent.text).toContain(value);
    expect(sent.subject).toBe('Exact <b>"x" & {{ y }} Bcc: eve@example.com');
    expect(sent.recipients).toEqual(['ann@example.com']);
    expect(sent.html).toContain('&lt;b&gt;&quot;x&quot; &amp; {{ y }}');
  });

  test('that fails changes no state, is told once, and so is its recovery', async () => {
    await project.check('fragile');
    await project.sql('update divisor set n = 0');
    const failed = await project.cli('check', 'fragile');
    expect(failed).toMatchObject({ code: 1, stdout: expect.stringContaining('division by zero') });
    const second = await project.show((await project.check('fragile')).id);
    expect(second.log.map(({ message }) => message).join()).toContain('Retry 1 of 1');
    await project.sql('update divisor set n = 1');
    expect(await project.json('retry', second.id)).toMatchObject({ status: 'succeeded', exceptions: 1, actions: 0 });

    await project.mailbox.waitFor('fragile has recovered');
    expect(project.mailbox.about('fragile failed').map(({ recipients }) => recipients.sort())).toEqual([
      ['admin@example.com', 'owen@example.com', 'tess@example.com'],
    ]);
    expect(project.mailbox.about('Fragile 1')).toHaveLength(1);
  });

  test('that outlasts its timeout is cancelled in the database, and told to the owner', async () => {
    expect(await project.check('slow')).toMatchObject({
      status: 'failed',
      error: expect.stringContaining('timeout of 1s'),
    });
    await expect.poll(() => project.activeQueries()).toBe(0);
    expect((await project.mailbox.waitFor('slow failed'))[0].recipients).toContain('owen@example.com');
  });

  test('past a limit fails before anything is sent, and a baseline is the way on', async () => {
    expect((await project.check('limited', { inputs: { most: '6' } })).error).toContain('more than 5 rows');
    expect((await project.check('limited', { inputs: { most: '3' } })).error).toContain('--baseline');
    expect(await project.json('check', 'limited', '--input', 'most=3', '--baseline')).toMatchObject({
      status: 'succeeded',
      actions: 0,
    });
    expect(await project.check('limited', { inputs: { most: '3' } })).toMatchObject({
      status: 'succeeded',
      exceptions: 3,
      actions: 0,
    });
    expect(project.mailbox.about('Limited')).toEqual([]);
  });

  test('as a dry run shows rows and messages, and changes nothing', async () => {
    const result = await project.json('check', 'outage', '--dry-run');
    expect(result.action_sets[0].rows).toHaveLength(2);
    expect(result.messages).toMatchObject([
      { to: ['ann@example.com'], subject: 'Outage 1' },
      { to: ['raj@example.com'] },
    ]);
    expect(await project.history('outage')).toEqual([]);
    expect(project.mailbox.about('Outage')).toEqual([]);
  });

  test('refuses an input that is missing, unknown or of the wrong type', async () => {
    await expect(project.ask('limited')).rejects.toThrow('needs the input "most"');
    await expect(project.ask('limited', { inputs: { mots: '1' } })).rejects.toThrow('Did you mean "most"?');
    expect(await project.cli('check', 'limited', '--input', 'most=1; drop table orders')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('not a whole number'),
    });
  });
});

describe('mail', () => {
  test('to a missing, bad or refused address stops no other, and is retried alone', async () => {
    project.mailbox.onRecipient = (address) =>
      address === 'gone@example.com' ? refusal(550, 'no such user') : undefined;
    const { id, status } = await project.check('addresses');
    expect(status).toBe('failed');
    expect(
      project.mailbox
        .about('Address')
        .map(({ subject }) => subject)
        .sort(),
    ).toEqual(['Address 1', 'Address 5']);
    const failures = (await project.show(id)).ledger.filter((action) => action.status === 'failed');
    expect(failures.map(({ error }) => error)).toEqual([
      '"to" is empty for this row',
      expect.stringContaining('550 no such user'),
      '"not an address" is not an address',
    ]);

    project.mailbox.onRecipient = () => undefined;
    await project.cli('retry', id, '--action', failures[1].id.slice(0, 8));
    expect(
      project.mailbox
        .about('Address')
        .map(({ subject }) => subject)
        .sort(),
    ).toEqual(['Address 1', 'Address 3', 'Address 5']);
  });

  test('that one recipient defers holds up neither the others nor the next check', async () => {
    project.mailbox.onRecipient = (address) =>
      address === 'grey@example.com' ? refusal(451, 'greylisted') : undefined;
    const { id, status } = await project.check('grey');
    expect(status).toBe('delivering');
    expect(await project.check('grey')).toMatchObject({ status: 'succeeded', actions: 0 });
    project.mailbox.onRecipient = () => undefined;
    await project.wait('1m');
    await project.waitForStatus(id, 'succeeded');
    expect(project.mailbox.about('Grey 1').map(({ recipients }) => recipients)).toEqual([
      ['raj@example.com'],
      ['grey@example.com'],
    ]);
  });

  test('that is in no ledger, such as a sign-in link, fails aloud when it is refused or deferred', async () => {
    for (const code of [550, 451]) {
      project.mailbox.onRecipient = (address) =>
        address === 'gone@example.com' ? refusal(code, 'Not here') : undefined;
      const letter = { subject: 'Sign in', blocks: [] };
      await expect(project.context.mailer.sendOnce(['gone@example.com'], letter)).rejects.toThrow(`${code} Not here`);
    }
  });

  test('waits while the server is down, and then arrives', async () => {
    await project.mailbox.stop();
    const { id, status } = await project.check('outage');
    expect(status).toBe('delivering');
    await project.mailbox.start();
    await project.wait('1m');
    await project.waitForStatus(id, 'succeeded');
    expect(project.mailbox.about('Outage')).toHaveLength(2);
  });
});

describe('apply', () => {
  test.each([
    ['delete from orders returning id', 'may only read'],
    ['with gone as (delete from orders returning id) select * from gone', 'may only read'],
    ['select * into copied from orders', 'may only read'],
    ['select * from orders for update', 'may only read'],
    ['select sneaky()', 'may only read'],
    ['select 1; delete from orders', 'holds 2 statements'],
    ['commit', 'COMMIT is not allowed'],
  ])('refuses the query: %s', async (query, message) => {
    await expect(project.apply({ bad: { query, actions: [] } })).rejects.toThrow(message);
    expect(await project.sql('select count(*)::int from orders where late')).toEqual([{ count: 3 }]);
  });

  test('names file, line and fix, and changes nothing, not even the good alerts', async () => {
    project.write({
      good: { query: 'select 1', actions: [] },
      bad: 'query: select id, rep as rep_email from orders where false\nactions:\n  - email:\n      to: "{{ rep_mail }}"\n',
      worse: 'query: |\n  select id\n  from orders\n  where lat\nactions: []\n',
    });
    const { code, stderr } = await project.command('apply');
    expect(code).toBe(2);
    expect(stderr).toContain('alerts/bad.yaml:4: the query has no column "rep_mail". Did you mean "rep_email"?');
    expect(stderr).toContain('alerts/worse.yaml:4: column "lat" does not exist');
    await expect(project.ask('good')).rejects.toThrow('No alert "good"');
  });

  test('says how many exceptions a new alert has, and a second time writes nothing', async () => {
    const applied = await project.apply({ bad: null, worse: null });
    expect(applied.alerts).toContainEqual(expect.objectContaining({ name: 'good', change: 'new', exceptions: 1 }));
    expect(await project.apply()).toMatchObject({ schedules: 0 });
  });
});

test("a role named like our schema still reads the user's tables", async () => {
  await project.sql(
    `create schema rowbell; create table rowbell.divisor (n int); alter database ${project.name} set search_path = rowbell, public`,
  );
  const { action_sets } = await project.json('check', 'fragile', '--dry-run');
  expect(action_sets[0].exceptions).toBe(1);
});
