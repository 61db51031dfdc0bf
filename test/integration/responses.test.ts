// What a request owes to its workflow, and to a gateway in a process that can die.

import { setTimeout as lasting } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { sweep } from '../../src/engine/upkeep/sweep.ts';
import { REPLY_SIGNAL, SYSTEM_QUEUE } from '../../src/workflows/contract.ts';
import { startDovecot } from '../harness/dovecot.ts';
import { historyText, stepOf } from '../harness/histories.ts';
import { Project } from '../harness/project.ts';
import { replyTo, sendRaw } from '../harness/replies.ts';
import { APPROVE, asking, Shop } from '../harness/shop.ts';

const no_response = { sql: "update orders set status = 'silence' where id = :id" };

let shop;
let project;
let dovecot;
beforeAll(async () => {
  dovecot = await startDovecot();
  shop = await Shop.start(
    {
      plain: asking('plain', { no_response }),
      reminding: asking('reminding', { no_response, remind: '1s' }),
      slow: asking('slow', {
        no_response: { name: 'escalate', sql: ['select pg_advisory_xact_lock_shared(1)', no_response.sql] },
        valid: { APPROVE: { actions: { sql: ['select pg_advisory_xact_lock_shared(1)', APPROVE.sql] } } },
      }),
    },
    { inbound: { imap: dovecot.url, grace: '1h' } },
    Project,
  );
  ({ project } = shop);
});
afterAll(() => project.close().finally(() => dovecot.stop()));

const workflowOf = ({ requestId }) => project.temporal.workflow.getHandle(`response/${requestId}`);
const statusOf = (order) => async () => (await order.row()).status;

/** A deadline with no grace, though a busy machine should hold the gateways up across it. */
async function closeAt(requestId, time = Date.now()) {
  await project.store.query(
    "insert into rowbell.listening select gen_random_uuid(), unnest('{smtp,imap}'::text[]), $1, $2",
    [new Date(time - 1), new Date(time + 1)],
  );
  await project.setDeadline(requestId, time);
}

test('its history reads as what happened: for whom it waits and until when, a reminder, a reply, the deadline', async () => {
  const order = await shop.ask('reminding');
  await order.mail('Reminder: ');
  await expect
    .poll(() => workflowOf(order).query('__temporal_workflow_metadata'))
    .toMatchObject({
      currentDetails: expect.stringMatching(/^Waiting for ann@example.com until \w+day .*, to answer APPROVE\.$/),
    });
  await shop.reply(order.first, 'Perhaps');
  await order.mail('Re: ');
  await closeAt(order.requestId, Date.now() + 2000);
  await workflowOf(order).result();
  const { events } = await workflowOf(order).fetchHistory();
  const steps = events.flatMap((event) => stepOf(event)?.replace('quick ', '') ?? []);
  // On a busy machine, a time that has passed already is dealt with by the step before.
  expect(
    steps
      .join(' ')
      .replace(/advance ?/g, '')
      .trim(),
  ).toMatch(/^(sendReminder )?judgeReply( closeAtDeadline)* followUp$/);
  expect(await historyText(project, `response/${order.requestId}`)).toMatch(
    /"summary":.{0,200}Waiting for ann@example.com until/,
  );
  await expect.poll(statusOf(order)).toBe('silence');
});

test('an answer is carried out by its own workflow, and passes to a delivery only where it must wait', async () => {
  const [prompt, held] = await shop.askAll('plain', 2);
  const deliveryOf = async ({ requestId }) =>
    (await project.context.workflows.status(`delivery/request/${requestId}/response`)).status;
  await shop.reply(prompt.first, 'APPROVE');
  await workflowOf(prompt).result();
  expect([await statusOf(prompt)(), await deliveryOf(prompt)]).toEqual(['approved', undefined]);
  expect((await prompt.request()).messages.at(-1)).toMatchObject({ kind: 'receipt', accepted: true });

  await project.json('maintenance', 'start', '--grace', '0s');
  await shop.reply(held.first, 'APPROVE');
  await workflowOf(held).result();
  expect([await statusOf(held)(), await deliveryOf(held)]).toEqual(['requested', 'RUNNING']);
  await project.json('maintenance', 'end');
  await expect.poll(statusOf(held)).toBe('approved');
});

async function endedAndWaiting(end = (order) => shop.reply(order.first, 'APPROVE')) {
  const order = await shop.ask('slow');
  const release = await project.hold(1);
  await end(order);
  await project.waitForStall(1);
  return { order, release };
}

test('cancelling that workflow stops the answer, and says so', async () => {
  const { order, release } = await endedAndWaiting();
  await workflowOf(order).cancel();
  await order.mail('Not carried out: ');
  await release();
  expect(await order.request()).toMatchObject({ status: 'answered', carried_out: false });
  expect(await statusOf(order)()).toBe('requested');
  await order.set("status = 'over'");
});

test('cancelling it after the deadline stops what silence leads to, says so, and leaves that to be retried', async () => {
  const { order, release } = await endedAndWaiting(({ requestId }) => closeAt(requestId));
  await workflowOf(order).cancel();
  const [notice] = await project.mailbox.waitFor('slow: the action "escalate" was stopped');
  expect(notice.text).toMatch(new RegExp(`was cancelled[^]*rowbell retry request/${order.requestId}`));
  await release();
  expect(await statusOf(order)()).toBe('requested');
  await project.json('retry', `request/${order.requestId}`);
  await expect.poll(statusOf(order)).toBe('silence');
});

test('its next worker sees to an answer that a killed one had in hand, with no sweep', async () => {
  const sweeps = project.temporal.schedule.getHandle('rowbell/sweep');
  await sweeps.pause();
  onTestFinished(() => sweeps.unpause());
  const { order, release } = await endedAndWaiting();
  await project.kill();
  await release();
  await project.serve();
  await order.mail('Carried out: ');
  expect(await statusOf(order)()).toBe('approved');
});

test('a reply that races the deadline makes one ending', async () => {
  const racers = await shop.askAll('plain', 3);
  const deadline = Date.now() + 2000;
  await Promise.all(
    racers.map(async (racer, index) => {
      await project.setDeadline(racer.requestId, deadline);
      await expect.poll(() => Date.now() >= deadline + (index - 1) * 700, { interval: 10 }).toBe(true);
      await shop.reply(racer.first, 'APPROVE');
    }),
  );
  for (const racer of racers) {
    await expect.poll(statusOf(racer)).not.toBe('requested');
    const { status, replies, ledger } = await racer.request();
    expect(ledger.filter(({ type }) => type === 'sql')).toHaveLength(1);
    expect(await statusOf(racer)()).toBe(status === 'answered' ? 'approved' : 'silence');
    if (replies[0].received_at <= deadline) expect(status).toBe('answered');
  }
});

test('a workflow that cannot replay is replaced, and the answer that was signalled to it counts', async () => {
  const order = await shop.ask('plain');
  await workflowOf(order).terminate();
  const workflowId = `response/${order.requestId}`;
  const signalArgs = [{ from: 'ann@example.com', text: 'APPROVE' }];
  await project.temporal.workflow.signalWithStart('gone', {
    workflowId,
    taskQueue: SYSTEM_QUEUE,
    signal: REPLY_SIGNAL,
    signalArgs,
  });
  await project.store.query("update rowbell.requests set wake_at = now() - interval '1m' where id = $1", [
    order.requestId,
  ]);
  await expect
    .poll(
      async () =>
        (await project.context.workflows.status(workflowId)).stuck || (await order.row()).status === 'approved',
      { interval: 1000 },
    )
    .toBe(true);
  await sweep(project.context);
  await expect.poll(statusOf(order)).toBe('approved');
});

test('cancelling its workflow withdraws it', async () => {
  const order = await shop.ask('plain');
  await workflowOf(order).cancel();
  await expect.poll(order.request).toMatchObject({ status: 'withdrawn', note: 'its workflow was cancelled' });
});

test('a reply sent in time counts, though the gateway stood still for a few seconds across the deadline', async () => {
  const [order] = await shop.askAll('plain', 1);
  // Frozen in its first step, the worker would hold the request's lock, and the deadline could not be set for 30 s.
  const waiting = () =>
    project.store.query('select from rowbell.requests where id = $1 and wake_at > now()', [order.requestId]);
  await expect.poll(waiting).toMatchObject({ rowCount: 1 });
  const [{ child }] = project.servers;
  child.kill('SIGSTOP');
  const sent = shop.reply(order.first, 'APPROVE');
  await lasting(2000);
  await project.setDeadline(order.requestId);
  await lasting(2000);
  child.kill('SIGCONT');
  await sent;
  await expect.poll(statusOf(order)).not.toBe('requested');
  expect(await statusOf(order)()).toBe('approved');
});

test('with no worker, replies in time count after the deadline, and one that could not come in gets its grace', async () => {
  const all = await shop.askAll('plain', 4);
  const [piped, signalled, blocked, wordy] = all;
  await project.kill();
  await project.json('inbound', { input: await replyTo(piped.first, 'APPROVE') });
  await project.json('inbound', { input: await replyTo(wordy.first, 'APPROVE\nHead of Purchasing') });
  const signal = ['--name', 'emailReply', '--input', '{"from":"ann@example.com","text":"APPROVE"}'];
  await project.temporalCli('workflow', 'signal', '-w', `response/${signalled.requestId}`, ...signal);
  const deadline = Date.now();
  for (const { requestId } of all) await project.setDeadline(requestId, deadline);
  // Until then, a reply has lost too little time to be given any back.
  await expect.poll(() => Date.now() - deadline).toBeGreaterThan(10_000);

  await project.serve();
  await shop.reply(blocked.first, 'APPROVE');
  await shop.reply(await wordy.mail('Please confirm: '), 'APPROVE');
  expect((await wordy.request()).deadline.getTime()).toBeGreaterThan(deadline);
  for (const order of all) await expect.poll(statusOf(order)).toBe('approved');
  await workflowOf(signalled).result();
  await expect(workflowOf(signalled).signal('emailReply', {})).rejects.toThrow();
});

test('with the store down, SMTP defers and IMAP leaves the mail unread; both arrive afterwards', async () => {
  const order = await shop.ask('plain');
  const raw = await replyTo(order.first, 'APPROVE');
  const database = `${project.name}_store`;
  const [server] = project.servers;
  await project.sql(`alter database ${database} allow_connections false`);
  await project.sql('select pg_terminate_backend(pid) from pg_stat_activity where datname = $1', [database]);
  await expect.poll(() => server.output).toContain('reading the IMAP mailbox failed');
  await dovecot.deliver(raw);
  await expect(sendRaw(shop.port, raw)).rejects.toMatchObject({ responseCode: 451 });
  expect((await project.cli('inbound', { input: raw })).code).toBe(75);
  expect(await dovecot.unread()).toBe(1);

  await project.sql(`alter database ${database} allow_connections true`);
  await expect.poll(statusOf(order)).toBe('approved');
  expect((await order.request()).replies).toMatchObject([{ channel: 'imap' }]);
  await expect.poll(() => dovecot.unread()).toBe(0);
});
