import { setTimeout as pause } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { sweep } from '../../src/engine/upkeep/sweep.ts';
import { settleAndLease } from '../../src/store/leases.ts';
import { migrate } from '../../src/store/migrate.ts';
import { Project } from '../harness/project.ts';

const many = (count, subject) => ({
  query: `select g as id from generate_series(1, ${count}) g`,
  key: 'id',
  actions: [{ email: { to: 'ann@example.com', subject: `${subject} {{ id }}` } }],
});

let project;
beforeAll(async () => {
  project = await Project.start({
    seed: `
      create table payments (id bigint); create table refunds (id int);
      create function stall() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock_shared(2); return null; end';
      create constraint trigger stall after insert on payments initially deferred for each row execute function stall();`,
    alerts: {
      flood: many(400, 'Flood'),
      halted: many(60, 'Halted'),
      pay: {
        query: 'select 9007199254740993 as id',
        key: 'id',
        actions: [{ sql: 'insert into payments values (:id)' }],
      },
      deadly: {
        query: 'select 7 as id',
        key: 'id',
        actions: [{ sql: 'insert into refunds select :id from pg_advisory_xact_lock_shared(3)' }],
      },
      stalled: { owner: 'owen@example.com', query: 'select pg_advisory_xact_lock_shared(1)::text as id', actions: [] },
    },
  });
});
afterAll(() => project.close());

/** Leaves every mail after the first few unanswered, so that a crash finds each connection in mid-flight. */
function stallAfter(subject, count) {
  const gate = {};
  const opened = new Promise((open) => Object.assign(gate, { open }));
  project.mailbox.onMail = async () => (project.mailbox.about(subject).length > count ? opened : undefined);
  return gate.open;
}

/** After a kill: as if it had been the third, and its lease had run out. */
const thirdDeath = (id) =>
  project.store.query(
    `update rowbell.actions set result = '{"crashes": 2}', lease_until = now() where check_id = ${id} and lease_until is not null`,
  );

test('a mail that the server is slow to take keeps its lease', async () => {
  await project.apply({ slow: many(1, 'Slow') });
  const open = stallAfter('Slow', 0);
  const { id } = await project.ask('slow');
  const renewed =
    "select from rowbell.actions where check_id = $1 and lease_until > first_tried_at + interval '16 seconds'";
  await expect.poll(async () => (await project.store.query(renewed, [id])).rowCount).toBe(1);
  open();
  await project.waitForStatus(id, 'succeeded');
  expect(project.mailbox.about('Slow')).toHaveLength(1);
});

test('a large batch shares the connections with other mail', async () => {
  await project.apply({ large: many(400, 'Large'), small: many(1, 'Small') });
  // A slow server, until the small mail is through.
  project.mailbox.onMail = () => (project.mailbox.about('Small').length === 0 ? pause(1000) : undefined);
  const { id } = await project.ask('large');
  await project.mailbox.waitFor('Large', 5);
  await project.check('small');
  await project.waitForStatus(id, 'succeeded');
  const subjects = project.mailbox.about(/Large|Small/).map(({ subject }) => subject);
  expect(subjects).toHaveLength(401);
  expect(subjects.indexOf('Small 1')).toBeLessThan(350);
});

test('a commit that settles an action waits for the disk, though a lease alone does only for SQL', async () => {
  const [{ id }] = (await project.store.query('select gen_random_uuid() as id')).rows;
  const waits = (successes, durable) =>
    project.context.store.transaction(async (tx) => {
      await tx.run(
        `insert into rowbell.actions (id, batch, step, after_ids, batch_kind, type, name, queue, on_error, payload)
         values ($1, '', 0, '{}', 'check', 'sql', '', '', 'stop', '{}')`,
        [id],
      );
      await settleAndLease(tx, successes, [id], { running: true, notice: false, durable });
      return (await tx.one('show synchronous_commit')).synchronous_commit;
    }, 'rollback');
  const settling = await waits([{ id, attempts: 1, status: 'done' }], false);
  expect([settling, await waits([], false), await waits([], true)]).toEqual(['on', 'off', 'on']);
});

test('kill -9 in the middle of sending loses no mail, and repeats at most one for each connection', async () => {
  const open = stallAfter('Flood', 200);
  const { id } = await project.ask('flood');
  await project.mailbox.waitFor('Flood', 205);
  await project.kill();
  open();
  await project.serve();
  await project.waitForStatus(id, 'succeeded');

  const mails = project.mailbox.about('Flood');
  expect(new Set(mails.map(({ subject }) => subject)).size).toBe(400);
  expect(mails.length).toBeLessThanOrEqual(405);
  expect(new Set(mails.map(({ messageId }) => messageId)).size).toBe(400);
});

test("a worker killed between the source's commit and the ledger's does not repeat the SQL", async () => {
  const release = await project.hold(2);
  const { id } = await project.ask('pay');
  await expect
    .poll(() =>
      project.sql(
        "select from pg_stat_activity where datname = current_database() and query = 'commit' and wait_event = 'advisory'",
      ),
    )
    .toHaveLength(1);
  for (const { child } of project.servers) child.kill('SIGSTOP');
  release();
  await expect.poll(() => project.sql('select id from payments')).toHaveLength(1);
  await project.kill();
  expect((await project.show(id)).ledger).toMatchObject([{ status: 'pending' }]);
  await thirdDeath(id);

  await project.serve();
  const { ledger } = await project.waitForStatus(id, 'succeeded');
  expect(ledger).toMatchObject([{ attempts: 2, summary: 'it had taken effect already' }]);
  expect(await project.sql('select id from payments')).toEqual([{ id: '9007199254740993' }]);
});

test('SQL that has killed its worker three times, and never committed, fails and can be retried', async () => {
  const release = await project.hold(3);
  const { id } = await project.ask('deadly');
  await project.waitForStall(3);
  await project.kill();
  release();
  await thirdDeath(id);

  await project.serve();
  expect((await project.mailbox.waitFor('deadly failed'))[0].text).toMatch(/died 3 times.*It has not taken effect/);
  expect(await project.sql('select id from refunds')).toEqual([]);
  await project.cli('retry', id);
  await project.waitForStatus(id, 'succeeded');
  expect(await project.sql('select id from refunds')).toEqual([{ id: 7 }]);
});

test('an action that a killed worker held is not overtaken by the ones after it', async () => {
  await project.sql('create table steps (n serial, id int)');
  const sql = ['select pg_advisory_xact_lock_shared(10 + :id)', 'insert into steps (id) values (:id)'];
  await project.apply({ steps: { query: 'select generate_series(1, 4) as id', actions: [{ sql }] } });
  const release = await project.hold(12);
  const { id } = await project.ask('steps');
  await project.waitForStall(12);
  await project.kill();
  release();
  // The lease outlasts the activity's heartbeat, as it does when it was renewed just before.
  await project.store.query(
    "update rowbell.actions set lease_until = now() + interval '20 seconds' where check_id = $1 and lease_until is not null",
    [id],
  );
  await project.serve();
  await project.waitForStatus(id, 'succeeded');
  expect((await project.sql('select id from steps order by n')).map((row) => row.id)).toEqual([1, 2, 3, 4]);
});

test('a cancel after a kill stops the SQL that was leased ahead, and keeps what had taken effect', async () => {
  await project.sql('create table ahead (id int)');
  const sql = 'insert into ahead select :id from pg_advisory_xact_lock_shared(1000 + :id)';
  await project.apply({ ahead: { query: 'select generate_series(1, 300) as id', key: 'id', actions: [{ sql }] } });
  const release = await project.hold(1200);
  const { id } = await project.ask('ahead');
  await project.waitForStall(1200);
  await project.kill();
  release();
  await project.json('cancel', id);
  await project.store.query('update rowbell.actions set lease_until = now() where lease_until is not null');
  await project.serve();
  await project.waitForStatus(id, 'aborted');
  const tally = async () => {
    await sweep(project.context);
    const counts = 'select status, count(*)::int from rowbell.actions where check_id = $1 and type = $2 group by 1';
    return Object.fromEntries((await project.store.query(counts, [id, 'sql'])).rows.map(Object.values));
  };
  await expect.poll(tally).toEqual({ done: 199, aborted: 101 });

  await project.check('ahead');
  expect(await project.sql('select count(*)::int, sum(id)::int from ahead')).toEqual([{ count: 300, sum: 45_150 }]);
});

test('a check cancelled from Temporal is aborted, and a reset resumes it with nothing repeated', async () => {
  const open = stallAfter('Halted', 0);
  const { id } = await project.ask('halted');
  await project.mailbox.waitFor('Halted', 5);
  const { workflow_id } = await project.show(id);
  const handle = project.temporal.workflow.getHandle(workflow_id);
  await project.temporalCli('workflow', 'cancel', '-w', workflow_id);
  await expect
    .poll(async () =>
      (await handle.fetchHistory()).events.some((event) => event.activityTaskCancelRequestedEventAttributes),
    )
    .toBe(true);
  // The worker hears of it with its next heartbeat.
  project.mailbox.onMail = () => pause(1000);
  open();
  await project.waitForStatus(id, 'aborted');
  expect(project.mailbox.about('Halted').length).toBeLessThan(60);

  project.mailbox.onMail = async () => {};
  await expect(handle.result()).rejects.toThrow('cancelled');
  const { events } = await handle.fetchHistory();
  const cancelled = events.findIndex((event) => event.workflowExecutionCancelRequestedEventAttributes);
  const point = events.slice(0, cancelled).findLast((event) => event.workflowTaskCompletedEventAttributes);
  await project.temporalCli(
    'workflow',
    'reset',
    '-w',
    workflow_id,
    '--event-id',
    String(point.eventId),
    '--reason',
    'test',
  );
  await project.waitForStatus(id, 'succeeded');
  expect(project.mailbox.about('Halted')).toHaveLength(60);
});

test("a window's cancellation that arrives after the window has ended is resumed by the sweep", async () => {
  const release = await project.hold(1);
  const { id } = await project.ask('stalled');
  await project.waitForStall(1);
  const [{ workflow_id }] = (await project.store.query('select workflow_id from rowbell.checks where id = $1', [id]))
    .rows;
  await project.cancelForWindow(workflow_id);
  await project.temporal.workflow
    .getHandle(workflow_id)
    .result()
    .catch(() => {});
  // It keeps its claim, so that no later check overtakes it.
  expect((await project.show(id)).status).toBe('running');
  release();
  await sweep(project.context);
  await project.waitForStatus(id, 'succeeded');
});

test('cancelling a check cancels its query', async () => {
  const release = await project.hold(1);
  const { id } = await project.ask('stalled');
  await project.waitForStall(1);
  expect(await project.json('cancel', id)).toMatchObject({ status: 'aborted', error: 'cancelled by tess@example.com' });
  await project.waitForStall(1, 0);
  release();
});

test('a cancellation that never reached Temporal is repeated by the sweep', async () => {
  const release = await project.hold(1);
  const { id } = await project.ask('stalled');
  await project.waitForStall(1);
  await project.store.query("update rowbell.checks set cancel_reason = 'cancelled' where id = $1", [id]);
  await sweep(project.context);
  await project.waitForStatus(id, 'aborted');
  await project.waitForStall(1, 0);
  release();
});

test('the sweep closes a check whose workflow was terminated, and restores a deleted Schedule', async () => {
  const release = await project.hold(1);
  const { id } = await project.ask('stalled');
  await project.waitForStall(1);
  await project.temporal.workflow.getHandle((await project.show(id)).workflow_id).terminate();
  await project.temporal.schedule.getHandle('alert/pay').delete();
  await sweep(project.context);
  expect(await project.show(id)).toMatchObject({ status: 'failed', error: 'its workflow ended as terminated' });
  await project.mailbox.waitFor('stalled failed');
  release();
  const restored = () => sweep(project.context).then(() => project.temporal.schedule.getHandle('alert/pay').describe());
  await expect.poll(restored).toMatchObject({ scheduleId: 'alert/pay' });
});

test('SIGTERM finishes the mail in hand, exits with 0, and leaves the rest to the next worker', async () => {
  await project.apply({ drained: many(40, 'Drained') });
  const open = stallAfter('Drained', 10);
  const { id } = await project.ask('drained');
  await project.mailbox.waitFor('Drained', 15);
  const [server] = project.servers;
  const exited = server.stop('SIGTERM');
  await expect.poll(() => server.output).toContain('finishing the work in hand');
  open();
  expect(await exited).toEqual([0, null]);
  await project.serve();
  await project.waitForStatus(id, 'succeeded');
  expect(project.mailbox.about('Drained')).toHaveLength(40);
});

test('two starters migrate one store at once, and a newer store is refused', async () => {
  const fresh = await Project.create();
  await Promise.all([migrate(fresh.context.store), migrate(fresh.context.store), migrate(fresh.context.store)]);
  expect((await fresh.store.query('select from rowbell.installation')).rowCount).toBe(1);
  await fresh.store.query('insert into rowbell.migrations (version) values (999)');
  for (const command of ['serve', 'apply', 'history']) {
    expect(await fresh.cli(command)).toMatchObject({ code: 2, stderr: expect.stringContaining('Upgrade Rowbell') });
  }
  await fresh.close();
});
