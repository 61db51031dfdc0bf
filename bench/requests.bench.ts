import { expect, test } from 'vitest';
import { freePort, replyTo, sendRaw } from '../test/harness/replies.ts';
import { projectOf, report, seconds } from './measure.ts';

const COUNT = 300;

test(`${COUNT} requests, sent and then all answered at once`, async () => {
  const port = await freePort();
  const approve = { sql: 'update orders set approved = clock_timestamp() where id = :id' };
  const project = await projectOf({
    seed: `create table orders as select g as id, null::timestamptz as approved from generate_series(1, ${COUNT}) g`,
    settings: { inbound: { address: 'replies@example.com', smtp: `127.0.0.1:${port}` } },
    alerts: {
      asking: {
        query: 'select id from orders where approved is null',
        key: 'id',
        actions: {
          email: { to: 'rep{{ id }}@example.com', subject: 'Approve {{ id }}?' },
          responses: { within: '1d', valid: { APPROVE: { actions: approve } } },
        },
      },
      quick: { schedule: { every: '5s' }, query: 'select 1 where false', actions: [] },
    },
  });
  await project.serve();
  const served = Date.now();
  const count = async (pool, query) => (await pool.query(query)).rowCount;
  const sending = await seconds(async () => {
    await project.check('asking');
    await expect
      .poll(() => count(project.store, 'select from rowbell.requests where wake_at > now()'), { interval: 250 })
      .toBe(COUNT);
  });
  const { historyLength } = await project.temporal.workflow.getHandle('response/1').describe();
  report(`${COUNT} requests`, `sent, and each waiting on its timer, in ${sending.toFixed(0)} s`);
  report('one of them', `${historyLength} events`, historyLength <= 8);

  const replies = await Promise.all(project.mailbox.about(/^Approve/).map((mail) => replyTo(mail, 'APPROVE')));
  const began = Date.now();
  const left = replies.values();
  await Promise.all(
    Array.from({ length: 20 }, async () => {
      for (const reply of left) await sendRaw(port, reply);
    }),
  );
  await expect
    .poll(() => count(project.source, 'select from orders where approved is not null'), { interval: 250 })
    .toBe(COUNT);
  const [{ first, last }] = await project.sql('select min(approved) as first, max(approved) as last from orders');
  const after = (time) => `${((time - began) / 1000).toFixed(1)} s`;
  report(
    'all answered at once',
    `the first write-back after ${after(first)}, the last after ${after(last)}`,
    first - began <= 5000,
  );
  const checks = (await project.history('quick')).filter(({ scheduled_for }) => scheduled_for >= served);
  const late = Math.max(
    ...checks.map(({ started_at, scheduled_for }) => (started_at ? started_at - scheduled_for : 0)),
  );
  const missed = checks.filter(({ started_at }) => !started_at).length;
  report(
    'an alert every 5 s beside them',
    `at most ${(late / 1000).toFixed(1)} s late, and ${missed} missed`,
    missed === 0 && late <= 5000,
  );
});
