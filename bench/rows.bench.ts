import { expect, test } from 'vitest';
import { answerOf, checkTime, inTurns, peak, program, projectOf, report, reportGrowth } from './measure.ts';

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
  const server = await project.serve();
  const baseline = await checkTime(project, 'late', { baseline: true });
  const [reading, time] = await inTurns(
    3,
    () => answerOf(program('read-rows', project.sourceUrl, 'select * from orders')),
    async (round) => {
      await project.sql(fill(known + round * 100 + 1, known + round * 100 + 100));
      return checkTime(project, 'late');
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
    time / reading <= 1.5 && baseline <= 10 && memory <= 500,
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
  report('a check that finds nothing', `${events.length} history events`, events.length <= 8);
});
