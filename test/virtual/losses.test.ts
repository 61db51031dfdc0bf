// Each of these is a way in which a row could be lost or acted on twice, between one action or check and the next.
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { evaluate } from '../../src/engine/evaluation/evaluate.ts';
import { sweep } from '../../src/engine/upkeep/sweep.ts';
import { pauseOrResume, silence } from '../../src/operations/alerts.ts';
import { cancel, retry } from '../../src/operations/checks.ts';
import { getCheck } from '../../src/store/checks.ts';
import { waitingIn } from '../harness/locks.ts';
import { refusal } from '../harness/mailbox.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const rows = (name, where = 'true') => `select id, who from items where alert = '${name}' and ${where} order by id`;
const mail = (subject, more = {}) => ({ email: { to: '{{ who }}', subject }, ...more });
const fee = (name) => ({ sql: `insert into fees values ('${name}', :id)` });

let project;
beforeAll(async () => {
  project = await VirtualProject.start({
    seed: `create table items (alert text, id int, who text, told boolean default false, at timestamptz default now());
      create table fees (alert text, id int check (id <> 13))`,
    alerts: {
      shared: {
        query: rows('shared'),
        key: 'id',
        actions: {
          level: 'summary',
          email: { to: 'ann@example.com', subject: "Shared {{ rows | map: 'id' | join }}" },
        },
      },
      marked: {
        query: rows('marked', 'not told'),
        actions: [
          mail('Marked', { level: 'summary', group_by: 'who' }),
          { level: 'summary', sql: "update items set told = true where alert = 'marked' and id = any(:id)" },
        ],
      },
      paid: {
        query: rows('paid'),
        key: 'id',
        actions: [
          fee('paid'),
          { level: 'summary', email: { to: 'boss@example.com', subject: 'Paid in all {{ count }}' } },
          mail('You were paid {{ id }}'),
        ],
      },
      dated: {
        query: rows('dated', 'at < :scheduled_for'),
        key: 'id',
        actions: [fee('dated'), mail('Dated gone', { level: 'resolved' })],
      },
      recent: { query: rows('recent', 'at > :last_checked'), lookback: 0, key: 'id', actions: mail('Recent {{ id }}') },
      keyless: {
        query: rows('keyless', 'not told'),
        actions: [mail('Keyless'), { sql: [fee('keyless').sql, 'update items set told = true where id = :id'] }],
      },
      parent: { query: rows('parent'), key: 'id', actions: { check: 'child' } },
      child: { query: "select 'ann@example.com' as who", actions: mail('Child ran') },
      paged: {
        query: rows('paged'),
        key: 'id',
        actions: [
          { email: { to: 'pager@example.com', subject: 'Paged' } },
          mail('Paged too'),
          { level: 'resolved', email: { to: 'pager@example.com', subject: 'Page resolved' } },
        ],
      },
    },
  });
});
afterAll(() => project.close());

const answer = (code, address = 'bob@example.com') => {
  project.mailbox.onRecipient = (to) => (code && to === address ? refusal(code, 'no') : undefined);
};
afterEach(() => answer());
const put = (alert, id, who = 'bob@example.com', at = new Date(project.now)) =>
  project.sql('insert into items values ($1, $2, $3, false, $4)', [alert, id, who, at]);
const fees = async (alert) =>
  (await project.sql('select id from fees where alert = $1 order by id', [alert])).map(({ id }) => id);
const subjects = (subject) => project.mailbox.about(subject).map((each) => each.subject);

test('a row that is held back while its failed summary is replaced is still due afterwards', async () => {
  await put('shared', 1);
  await put('shared', 2);
  answer(550, 'ann@example.com');
  await project.check('shared');
  answer();
  await silence(project.context, 'shared', { key: '2', duration: '1h' }, 'tess');
  await project.check('shared');
  await silence(project.context, 'shared', { key: '2', duration: '0' }, 'tess');
  await project.check('shared');
  expect(subjects('Shared')).toEqual(['Shared 1', 'Shared 2']);
});

test("a summary's write-back leaves out the rows whose mail was refused", async () => {
  await put('marked', 1, 'ann@example.com');
  await put('marked', 2);
  answer(550);
  await project.check('marked');
  expect(await project.sql("select told from items where alert = 'marked' order by id")).toEqual([
    { told: true },
    { told: false },
  ]);
});

test('a row whose SQL failed is in no later summary or mail, and is due again', async () => {
  await put('paid', 12);
  await put('paid', 13);
  await project.check('paid');
  expect([subjects('Paid in all'), subjects('You were paid')]).toEqual([['Paid in all 1'], ['You were paid 12']]);
  const { id } = await project.check('paid');
  await project.sql('alter table fees drop constraint fees_id_check');
  await retry(project.context, id, 'tess');
  await project.waitForStatus(id, 'succeeded');
  expect([await fees('paid'), subjects('You were paid 13'), subjects('Paid in all').length]).toEqual([
    [12, 13],
    ['You were paid 13'],
    2,
  ]);
});

test('a check of an earlier due time resolves nothing, and so repeats nothing', async () => {
  await put('dated', 5, 'ann@example.com', '2020-01-01');
  await put('dated', 6, 'ann@example.com', '2020-03-01');
  for (const asOf of ['2020-04-01', '2020-02-01', '2020-05-01']) await project.check('dated', { asOf });
  expect([await fees('dated'), subjects('Dated gone')]).toEqual([[5, 6], []]);
});

test(':last_checked stands still after a check that failed or was cancelled', async () => {
  await project.wait('1m');
  await put('recent', 1);
  await project.wait('1m');
  answer(550);
  await project.check('recent');
  answer(451);
  const { id } = await project.check('recent');
  await project.check('recent');
  await cancel(project.context, id, 'tess');
  answer();
  await project.check('recent');
  await project.mailbox.waitFor('Recent 1');
  expect(subjects('Recent')).toEqual(['Recent 1']);
});

test('without a key, a row gets no more actions while its own are pending', async () => {
  await put('keyless', 21);
  answer(451);
  await project.check('keyless');
  expect(await project.check('keyless')).toMatchObject({ exceptions: 1, actions: 0 });
  answer();
  await project.wait('1m');
  expect(await fees('keyless')).toEqual([21]);
});

test('a resolution waits for its report, and is sent though a part of that failed', async () => {
  await put('paged', 1);
  answer(451);
  await project.check('paged');
  await project.sql("delete from items where alert = 'paged'");
  expect(await project.check('paged')).toMatchObject({ status: 'delivering' });
  answer(550);
  await project.wait('1m');
  expect(subjects('Page resolved')).toHaveLength(1);
});

test('a check action waits while its alert is paused, and an action that keeps being deferred is told', async () => {
  await put('parent', 1);
  await pauseOrResume(project.context, 'pause', { alert: 'child' }, 'tess');
  expect(await project.check('parent')).toMatchObject({ status: 'delivering' });
  answer(451, 'ann@example.com');
  await pauseOrResume(project.context, 'resume', { alert: 'child' }, 'tess');
  await project.wait('14m');
  const notices = () => project.mailbox.about('child: the action "email" cannot get through');
  expect([await project.history('child', 'delivering'), notices()]).toMatchObject([[{}], []]);
  await project.wait('10m');
  expect(notices()).toMatchObject([{ text: expect.stringContaining('451') }]);
});

test('an action that is deferred for three days is given up, and told', async () => {
  const [{ id }] = await project.history('child', 'delivering');
  answer(451, 'ann@example.com');
  await project.store.query(
    "update rowbell.actions set first_tried_at = first_tried_at - interval '71 hours' where status = 'pending'",
  );
  await project.wait('20m');
  expect((await project.show(id)).status).toBe('delivering');
  await project.wait('1h');
  expect(await project.show(id)).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('given up after 3 days'),
  });
  expect(subjects('child failed')).toHaveLength(1);
});

test('mail that may have arrived is not made anew when its check is cancelled', async () => {
  await project.apply({
    cut: { query: 'select 1 as id', key: 'id', actions: { email: { to: 'ann@example.com', subject: 'Cut off' } } },
  });
  const { mailbox } = project;
  mailbox.onMail = async () => {
    mailbox.onMail = async () => {};
    mailbox.hangUp();
  };
  const { id } = await project.check('cut');
  await project.json('cancel', id);
  await project.check('cut');
  await project.wait('10m');
  expect(new Set(mailbox.about('Cut off').map(({ messageId }) => messageId)).size).toBe(1);
});

test.each([
  ['runs nothing, if another has given the action up meanwhile', "attempts = attempts + 1, status = 'failed'", []],
  ['goes on, if none has', 'attempts = attempts', [2]],
])('an attempt that stalls before it reaches the source %s', async (_, meanwhile, expected) => {
  await project.sql("delete from items where alert = 'stalled'");
  await project.apply({ stalled: { query: rows('stalled'), key: 'id', actions: fee('stalled') } });
  await put('stalled', expected[0] ?? 1);
  const holder = await project.source.connect();
  await holder.query('begin; lock table rowbell.performed');
  const checking = project.check('stalled');
  await expect.poll(() => waitingIn(project.source)).toBe(1);
  await project.store.query(`update rowbell.actions set ${meanwhile} where type = 'sql' and lease_until is not null`);
  holder.release(true);
  const { ledger } = await checking;
  expect([await fees('stalled'), ledger[0].status]).toEqual([expected, expected.length > 0 ? 'done' : 'failed']);
});

/** A running check whose query is to fail once `release` is called, and a second attempt, whose query succeeds. */
async function twoAttempts(name) {
  await project.sql(`create table ${name} as select; create function ${name}() returns int language plpgsql as $$ begin
    if exists (select from ${name}) then perform pg_advisory_xact_lock_shared(5); raise undefined_table; end if; return 1; end $$`);
  await project.apply({
    [name]: { query: `select ${name}() as id, 'bob@example.com' as who`, actions: mail(`Found ${name}`) },
  });
  const release = await project.hold(5);
  const { id } = await project.ask(name);
  await expect.poll(() => waitingIn(project.source)).toBe(1);
  await project.sql(`delete from ${name}`);
  const again = async () => {
    const { workflow_id: workflowId, run_id: runId } = await getCheck(project.context.store, id);
    return evaluate(project.context, { workflowId, runId, deaths: 0, signal: new AbortController().signal }, id, 0);
  };
  return { id, release, again };
}

test('a query that fails does not fail a check that another attempt has recorded', async () => {
  const { id, release, again } = await twoAttempts('doubled');
  await again().finally(release);
  await project.settle();
  expect([(await project.show(id)).status, subjects('doubled')]).toEqual(['succeeded', ['Found doubled']]);
});

test('nor does the sweep, where the attempt of a lost workflow is just committing', async () => {
  const { id, release, again } = await twoAttempts('orphaned');
  await project.store.query("update rowbell.checks set workflow_id = 'lost' where id = $1", [id]);
  const holder = await project.store.connect();
  await holder.query('begin; lock table rowbell.check_rows in share mode');
  const committing = again();
  await expect.poll(() => waitingIn(project.store)).toBe(1);
  const sweeping = sweep(project.context);
  await expect.poll(() => waitingIn(project.store)).toBe(2);
  holder.release(true);
  await Promise.all([committing, sweeping]).finally(release);
  await sweep(project.context);
  await project.settle();
  expect([(await project.show(id)).status, subjects('orphaned')]).toEqual(['succeeded', ['Found orphaned']]);
});
