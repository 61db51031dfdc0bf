import { expect, test } from 'vitest';
import {
  answerOf,
  checkTime,
  freshWorker,
  inTurns,
  peak,
  program,
  projectOf,
  report,
  reportGrowth,
} from './measure.ts';

const fill = (from, to) =>
  `insert into orders select g, 'rep' || g % 50 || '@example.com', g * 1.25, date '2027-01-01' + g % 365 from generate_series(${from}, ${to}) g`;

async function amongKnown(known) {
  const project = await projectOf({
    seed: `create table orders (id bigint, rep text, amount numeric, due date); ${fill(1, known)}`,
    alerts: {
      late: {
        query: 'select * from orders',
        key: 'id',
        actions: { email: { to: '{{ rep }}', subject: 'Order {{ id }}' } },
      },
    },
  });
  await project.serve();
  const baseline = await checkTime(project, 'late', { baseline: true });
  await Promise.all([project.sql('vacuum analyze'), project.store.query('vacuum analyze')]);
  const { server, overhead } = await freshWorker(project);
  const [reading, time] = await inTurns(
    3,
    () => answerOf(program('read-rows', project.sourceUrl, 'select * from orders')),
    async (round) => {
      await project.sql(fill(known + round * 100 + 1, known + round * 100 + 100));
      return (await checkTime(project, 'late')) - overhead;
    },
  );
  expect(project.mailbox.mails).toHaveLength(300);
  const memory = peak(server);
  await project.kill();
  return { baseline, reading, time, memory };
}

test('a million known exceptions and 100 new', async () => {
  const small = await amongKnown(100_000);
  const large = await amongKnown(1_000_000);
  const { time, reading, memory, baseline } = large;
  report(
    'a million known and 100 new',
    `${time.toFixed(2)} s against ${reading.toFixed(2)} s for reading (${(time / reading).toFixed(1)}×), in ${memory} MB; the baseline took ${baseline.toFixed(0)} s`,
    time / reading <= 4 && memory <= 500,
  );
  reportGrowth('rows', small, large);
});

test('a check that finds nothing', async () => {
  const project = await projectOf({});
  await project.serve();
  const handle = project.temporal.workflow.getHandle(
    (await project.show((await project.check('empty')).id)).workflow_id,
  );
  await handle.result();
  const { events } = await handle.fetchHistory();
  const activities = events.filter((event) => event.activityTaskScheduledEventAttributes).length;
  report('a check that finds nothing', `${activities} activities, ${events.length} history events`, activities <= 2);
});
