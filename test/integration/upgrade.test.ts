import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { requests, showRequest } from '../../src/operations/requests.ts';
import { FORMATS, restoreRelease } from '../harness/release.ts';
import { replyTo, sendRaw } from '../harness/replies.ts';

// test/upgrade/record.mjs says what each release was made to leave open.
describe.each(FORMATS)('what format %s left open', (format) => {
  let release;
  let project;
  beforeAll(async () => {
    release = await restoreRelease(format);
    ({ project } = release);
  });
  afterAll(() => release.stop());

  const oldMail = (subject, to = 'ann@example.com') =>
    release.mails.find((mail) => mail.subject === subject && mail.recipients[0] === to);
  const reply = async (mail, words, options) => sendRaw(release.inboundPort, await replyTo(mail, words, options));
  const order = async (id) =>
    (await project.sql('select status, decided_by, comment from orders where id = $1', [id]))[0];
  const request = async (subject) =>
    showRequest(
      project.context,
      (await requests(project.context, { limit: 99 })).findLast((each) => each.subject === subject).id,
    );

  test('is upgraded by apply, with its window, its pause and its workflows', async () => {
    // The changelog's step for an alert whose own SQL moves its row.
    expect(await project.cli('apply')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/claimed.yaml:\d+: .*recheck/),
    });
    appendFileSync(
      join(project.dir, 'alerts/claimed.yaml'),
      '      recheck: { query: select approver from orders where id = :id }\n',
    );
    const version = async () => (await project.store.query('select max(version) from rowbell.migrations')).rows;
    const before = await version();
    const foreseen = await project.json('apply', '--dry-run');
    await project.json('apply', '--print-sql');
    expect(await version()).toEqual(before);
    const { alerts } = await project.json('apply');
    expect(foreseen.alerts).toEqual(alerts);
    expect(alerts.filter(({ change }) => change !== 'unchanged')).toMatchObject([{ name: 'claimed' }]);
    const kinds = await project.store.query('select distinct batch_kind, batch from rowbell.actions');
    for (const { batch_kind, batch } of kinds.rows) expect(batch.split('/')).toContain(batch_kind);
    const { runId } = await project.temporal.workflow.getHandle('response/1').describe();
    await project.serve();
    expect(await project.json('maintenance', 'status')).toMatchObject({ active: true, aborted: [{ alert: 'report' }] });
    expect((await project.json('alerts')).filter(({ state }) => state === 'paused')).toMatchObject([
      { name: 'resting' },
    ]);
    expect(await project.temporal.workflow.getHandle('response/1').describe()).toMatchObject({
      runId,
      status: { name: 'RUNNING' },
    });
  });

  test('resumes the aborted check, the waiting deliveries and the changes in the outbox', async () => {
    await project.json('maintenance', 'end');
    for (const subject of [
      'The interrupted report',
      'Invoice 3 is late',
      'Approve order 8?',
      'The price is now 11',
      'Part 1 has changed',
    ])
      expect(await project.mailbox.waitFor(subject)).toHaveLength(1);
  });

  test('goes on capturing changes', async () => {
    await project.sql('update parts set price = 12');
    await project.mailbox.waitFor('The price is now 12');
    await project.mailbox.waitFor('Part 1 has changed', 2);
  });

  test('still knows its exceptions', async () => {
    await project.sql(
      "update invoices set paid = true where id = 1; insert into invoices values (4, 'ann@example.com')",
    );
    expect(await project.check('late')).toMatchObject({ status: 'succeeded', exceptions: 3, actions: 2 });
    expect(
      project.mailbox
        .about('Invoice')
        .map(({ subject }) => subject)
        .sort(),
    ).toEqual(['Invoice 1 is paid', 'Invoice 3 is late', 'Invoice 4 is late']);
    expect(await project.check('signed')).toMatchObject({ status: 'succeeded', actions: 0 });
  });

  test('runs its pending check', async () => {
    const [{ id }] = await project.json('pending');
    await project.json('reschedule', id, '--at', new Date(Date.now() + 5000).toISOString());
    await project.mailbox.waitFor('The pending report');
  });

  test('takes the answers to mail from before, and their follow-ups', async () => {
    await reply(oldMail('Approve order 1?'), 'APPROVE');
    await reply(oldMail('Countersign order 2?', 'cfo@example.com'), 'APPROVE');
    await reply(oldMail('Re: Approve order 6?'), 'REJECT reason=dear');
    await reply(oldMail('Approve order 10?'), 'APPROVE');
    await reply((await project.mailbox.waitFor(/^Countersign order 1\?/))[0], 'APPROVE');
    for (const id of [1, 2])
      await expect
        .poll(() => order(id))
        .toMatchObject({ status: 'approved', decided_by: 'ann@example.com cfo@example.com' });
    await expect.poll(() => order(6)).toMatchObject({ status: 'rejected', comment: 'dear' });
    await expect.poll(() => order(10)).toEqual({ status: 'approved', decided_by: 'ann@example.com', comment: null });
  });

  test('judges the reply that had not been, and keeps the record of the one that had', async () => {
    // Format 1 stored its quote without addresses, so that cannot be shown to be unchanged.
    await reply((await project.mailbox.waitFor('Please confirm: Approve order 5?'))[0], 'REJECT');
    await expect.poll(() => order(5)).toMatchObject({ status: 'rejected', comment: 'sent before the upgrade' });
    expect(await request('Approve order 3?')).toMatchObject({
      status: 'answered',
      to: ['ann@example.com'],
      variables: { reason: 'too dear' },
      carried_out: true,
      votes: [{ person: 'ann@example.com', response: 'REJECT' }],
      messages: [{ text: oldMail('Approve order 3?').text }],
      replies: [{ outcome: 'valid', words: 'REJECT reason="too dear"' }],
    });
  });

  test('looks at the row again before it carries out an answer', async () => {
    await project.sql('update orders set total = 90000 where id = 4');
    await reply(oldMail('Approve order 4?'), 'APPROVE');
    expect((await project.mailbox.waitFor(/^Approve order 4/))[0].text).toContain('90000');
    expect(await request('Approve order 4?')).toMatchObject({
      carried_out: false,
      follow_ups: [{ subject: 'Approve order 4?' }],
    });
  });

  test('tells someone whose request had been passed on that their reply does not count', async () => {
    const old = oldMail('Approve order 7?', 'ann@example.com');
    await reply(old, 'APPROVE');
    await expect
      .poll(
        () =>
          project.mailbox.about('Approve order 7?').find(({ text }) => text.includes('passed on to zoe'))?.recipients,
      )
      .toEqual(['ann@example.com']);
  });

  test("has a token that several people hold confirmed by the seat's own mailbox", async () => {
    await reply(oldMail('Approve order 9?', 'buyer@example.com'), 'APPROVE', { from: 'ann@example.com' });
    await reply(oldMail('Approve order 7?', 'zoe@example.com'), 'REJECT reason=late');
    for (const [id, person, keyword] of [
      [9, 'ann@example.com', 'APPROVE'],
      [7, 'zoe@example.com', 'REJECT'],
    ]) {
      const [confirmation] = await project.mailbox.waitFor(`Please confirm: Approve order ${id}?`);
      expect([confirmation.recipients, (await order(id)).status]).toEqual([[person], 'requested']);
      await reply(confirmation, keyword);
      await expect.poll(() => order(id)).toMatchObject({ decided_by: person });
    }
  });

  test('still knows its links', async () => {
    const page = await fetch(
      `http://127.0.0.1:${release.webPort}${/\/answer\/\S+/.exec(oldMail('Approve order 9?').text)[0]}`,
    );
    expect(await page.text()).toContain('ann@example.com answered APPROVE');
  });

  test('acts on a deadline that passed meanwhile', async () => {
    await project.mailbox.waitFor('No decision on order 11');
  });
});
