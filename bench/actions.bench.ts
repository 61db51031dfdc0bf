import { expect, test } from 'vitest';
import { answerOf, checkTime, inTurns, program, projectOf, report } from './measure.ts';

const rows = (count) =>
  `select g as id, 'Customer ' || g as customer, g * 1.25 as amount from generate_series(1, ${count}) g`;

/** Gives the loop's time and ours. `verify` runs after each. */
async function against(count, action, target, verify, rounds = 3) {
  const each = { limits: { actions: count }, query: rows(count), key: 'id', repeat: 'always', actions: action };
  const project = await projectOf({ seed: 'create table done (id int)', alerts: { each } });
  await project.serve();
  const verified = (work) => () => work().finally(() => verify(project));
  return inTurns(
    rounds,
    verified(() => answerOf(program('plain-loop', project.sourceUrl, rows(count), target))),
    verified(() => checkTime(project, 'each')),
  );
}

const figures = (loop, ours) =>
  `${ours.toFixed(2)} s against the loop's ${loop.toFixed(2)} s (${(ours / loop).toFixed(2)}×)`;

test.each([
  ['5,000 SQL actions', { sql: 'insert into done values (:id)' }, 3],
  ['those rows in one summary', { level: 'summary', sql: 'insert into done select unnest(:id)' }, 1],
])('%s', async (work, action, target) => {
  const verify = async (project) => expect(await project.sql('delete from done returning 1')).toHaveLength(5000);
  const [loop, ours] = await against(5000, action, 'insert into done values ($1)', verify);
  report(work, figures(loop, ours), ours / loop <= target);
});

test.each([
  [5000, 0, 1, 1.2],
  [500, 50, 10, 0.2],
])('%i webhooks that take %i ms, %i at once', async (count, delay, concurrency, target) => {
  const endpoint = program('endpoint');
  const url = `http://127.0.0.1:${await answerOf(endpoint)}/${delay}`;
  const verify = async () => expect(endpoint.send('count') && (await answerOf(endpoint))).toBe(count);
  const [loop, ours] = await against(count, { webhook: { url }, concurrency }, url, verify, delay ? 1 : 3);
  report(`${count} webhooks that take ${delay} ms, ${concurrency} at once`, figures(loop, ours), ours / loop <= target);
});
