import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { loadConfiguration } from '../../src/definitions/project/project.ts';
import { inspect } from '../../src/engine/revisions/inspect.ts';
import { connect } from '../../src/operations/connect.ts';
import { dryRunFile } from '../../src/operations/dry-run.ts';
import { newAlert, recipes } from '../../src/operations/scaffold.ts';
import { alertInFiles } from '../../src/operations/validate.ts';
import { BaseProject } from '../harness/base-project.ts';

/** On the real clock, since the times in pg_stat_activity are real. Nothing serves it. */
class Unserved extends BaseProject {
  prepare() {}

  reconnect() {
    this.context = connect(loadConfiguration(this.dir, this.env));
  }
}

let project;
beforeAll(async () => {
  project = await Unserved.create({
    seed: "create table things (id int); create sequence wide; create table narrow (id int default nextval('wide'), roomy bigserial)",
  });
  for (const name of recipes(['postgres'])) newAlert(project.context.configuration, name, { from: name });
});
afterAll(() => Promise.all([project.context.close(), project.close()]));

async function found(name, inputs) {
  const { action_sets, messages } = await dryRunFile(project.context, name, { inputs }, 100);
  expect(messages.filter(({ problem }) => problem)).toEqual([]);
  return action_sets[0].rows.map(({ values }) => values);
}

test('long-transactions and blocked-locks find a real one of each', async () => {
  const holder = await project.source.connect();
  await holder.query('begin; lock table things');
  const waiting = project.sql('select from things');
  const [pid, inputs] = [String(holder.processID), { longer_than: '0s' }];
  expect(await found('long-transactions', inputs)).toContainEqual(
    expect.objectContaining({ pid, state: 'idle in transaction' }),
  );
  await expect
    .poll(() => found('blocked-locks', inputs))
    .toContainEqual(expect.objectContaining({ blocked_by: pid, statement: 'select from things' }));
  expect(await found('long-transactions')).toEqual([]);
  await holder.query('rollback');
  holder.release();
  await waiting;
});

test('one that reads sessions is refused for a role that would see none', async () => {
  const username = `${project.name}_reader`;
  await project.sql(`create role ${username} login password 'secret-of-the-role'`);
  const url = Object.assign(new URL(project.sourceUrl), { username, password: 'secret-of-the-role' }).href;
  const configuration = loadConfiguration(project.dir, project.env);
  configuration.settings.sources.shop.url = url;
  const context = connect(configuration);
  onTestFinished(() => context.close());
  const mistakes = async () => (await inspect(context, alertInFiles(configuration, 'blocked-locks'))).mistakes;
  expect(await mistakes()).toMatchObject([{ message: expect.stringContaining('GRANT pg_read_all_stats') }]);
  await project.sql(`grant pg_read_all_stats to ${username}`);
  expect(await mistakes()).toEqual([]);
});

test('sequences-near-end finds a bigint sequence that is about to overflow its integer column', async () => {
  await project.sql("select setval('wide', 2000000000), setval('narrow_roomy_seq', 2000000000)");
  expect(await found('sequences-near-end')).toMatchObject([{ sequence: 'public.wide', percent_used: '93.1' }]);
});

test('inactive-replication-slots finds a slot that nobody reads', async () => {
  await project.sql("select pg_create_physical_replication_slot('forgotten', true)");
  expect(await found('inactive-replication-slots')).toMatchObject([{ slot_name: 'forgotten' }]);
  await project.sql("select pg_drop_replication_slot('forgotten')");
});

test.each([
  ['wraparound', { older_than: '1' }, { transaction_age: expect.stringMatching(/^\d+$/) }],
  ['database-size', { larger_than: '1 MB' }, { size: expect.stringMatching(/^\d+ [kMG]B$/) }],
])('%s is quiet, and fires on a lowered input', async (name, inputs, measure) => {
  expect(await found(name)).toEqual([]);
  // A dry run shows 100 rows, and the other tests' databases may be more.
  expect((await found(name, inputs))[0]).toMatchObject({ database: expect.any(String), ...measure });
});

test('those dry runs needed no apply, and left the store empty', async () => {
  expect((await project.store.query("select from pg_namespace where nspname = 'rowbell'")).rowCount).toBe(0);
});
