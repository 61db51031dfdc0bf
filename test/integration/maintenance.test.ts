import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { beginWindow, endWindow, resumeChecks } from '../../src/engine/upkeep/maintenance.ts';
import { sweep } from '../../src/engine/upkeep/sweep.ts';
import { alertLines, pauseOrResume } from '../../src/operations/alerts.ts';
import { doctor } from '../../src/operations/doctor.ts';
import { endMaintenance, maintenanceStatus, startMaintenance } from '../../src/operations/maintenance.ts';
import { isAlive, Project } from '../harness/project.ts';
import { freePort, replyTo, requestIdOf, sendRaw } from '../harness/replies.ts';

const note = (text) => ({ sql: `insert into notes values (${text})` });
const stalling = (key) => ({
  owner: 'owen@example.com',
  query: `select pg_advisory_xact_lock_shared(${key})::text as id`,
  actions: note(`'after ${key}'`),
});

let project;
let port;
beforeAll(async () => {
  port = await freePort();
  project = await Project.start({
    seed: 'create table notes (note text); create table orders (id int)',
    settings: { inbound: { address: 'replies@example.com', smtp: `127.0.0.1:${port}` } },
    alerts: {
      querying: stalling(1),
      finishing: stalling(2),
      dropped: stalling(3),
      writing: {
        query: 'select g as id from generate_series(1, 3) g',
        key: 'id',
        actions: {
          sql: ["insert into notes values ('row ' || :id)", 'select pg_advisory_xact_lock_shared(1) where :id = 2'],
        },
      },
      commanding: {
        query: 'select 1',
        actions: { command: ['sh', '-c', 'test -e pid || { echo $$ > pid; exec sleep 600; }'] },
      },
      asking: {
        query: 'select 1 as id',
        actions: {
          email: { to: 'ann@example.com', subject: 'Decide' },
          responses: {
            within: '1h',
            valid: { APPROVE: { actions: note("'approved'") } },
            no_response: note("'escalated'"),
          },
        },
      },
      changes: {
        event: { table: 'orders', on: 'insert' },
        query: 'select :new.id as id',
        actions: note("'order ' || :id"),
      },
      resting: { query: 'select 1', actions: [] },
    },
  });
});
afterAll(() => project.close());

const notes = async () => (await project.sql('select note from notes order by 1')).map((row) => row.note);

test('a window lets a check finish, aborts the rest, holds all new work, and then resumes each exactly', async () => {
  await pauseOrResume(project.context, 'pause', { alert: 'resting' }, 'tess');
  const releases = await Promise.all([1, 2, 3].map((key) => project.hold(key)));
  const checks = {};
  for (const name of ['querying', 'finishing', 'dropped', 'writing', 'commanding'])
    checks[name] = (await project.ask(name, { as: 'boss@example.com' })).id;
  await expect
    .poll(() =>
      project.sql("select from pg_stat_activity where datname = current_database() and wait_event = 'advisory'"),
    )
    .toHaveLength(4);
  await expect.poll(() => existsSync(join(project.dir, 'pid'))).toBe(true);
  await project.check('asking');
  const [request] = project.mailbox.about('Decide');

  const starting = project.json('maintenance', 'start', '--grace', '1h', '--reason', 'patching', '--for', '1s');
  await expect.poll(() => maintenanceStatus(project.context)).toMatchObject({ active: true });
  await sendRaw(port, await replyTo(request, 'APPROVE'));
  releases[1]();
  await project.waitForStatus(checks.finishing, 'succeeded');
  // Starting again shortens the grace.
  await beginWindow(project.context, { grace: 0 }, 'tess');
  const started = await starting;
  expect(started).toMatchObject({ active: true, quiet: true, running: 0 });
  expect(started.aborted).toMatchObject([
    { id: checks.querying, actor: 'boss@example.com', done: 0, unevaluated: [''] },
    { id: checks.dropped },
    { id: checks.writing, done: 1, left: 2 },
    { id: checks.commanding, left: 1 },
  ]);
  expect(await project.activeQueries()).toBe(0);
  expect(await isAlive(readFileSync(join(project.dir, 'pid'), 'utf8').trim())).toBe(false);
  expect((await project.mailbox.waitFor('querying was aborted'))[0].recipients).toEqual([
    'owen@example.com',
    'boss@example.com',
  ]);
  await project.mailbox.waitFor('maintenance has overrun');

  releases[0]();
  releases[2]();
  await project.sql('insert into orders values (7)');
  const held = await project.ask('finishing');
  expect((await startMaintenance(project.context, {}, 'tess')).aborted).toHaveLength(4);
  const verified = await project.json('maintenance', 'verify');
  expect(
    verified.findings
      .filter(({ ok }) => ok)
      .map(({ name }) => name)
      .sort(),
  ).toEqual(['mail', 'queue checks', 'queue events', 'queue system', 'source shop', 'store']);
  await project.setDeadline(requestIdOf(request));
  expect(await notes()).toEqual(['after 2', 'row 1']);
  expect((await project.show(held.id)).status).toBe('pending');

  const { workflow_id } = await project.show(checks.writing);
  const ends = await Promise.all([1, 2].map(() => endMaintenance(project.context, [checks.dropped], 'tess')));
  expect(ends.flatMap(({ resumed }) => resumed)).toHaveLength(3);
  for (const id of [checks.querying, checks.writing, checks.commanding, held.id])
    await project.waitForStatus(id, 'succeeded');
  await expect.poll(notes).toEqual(['after 1', 'after 2', 'after 2', 'approved', 'order 7', 'row 1', 'row 2', 'row 3']);
  expect(await project.show(checks.writing)).toMatchObject({ workflow_id, actor: 'boss@example.com' });
  expect((await project.show(checks.dropped)).status).toBe('aborted');
  expect(await alertLines(project.context, true, 'resting')).toMatchObject([{ paused: true }]);
});

test("a frozen worker's query is ended, and the sweep completes an end that was killed halfway", async () => {
  const release = await project.hold(1);
  const { id } = await project.ask('querying');
  await project.waitForStall(1);
  for (const { child } of project.servers) child.kill('SIGSTOP');
  expect(await startMaintenance(project.context, { grace: '0' }, 'tess')).toMatchObject({
    quiet: true,
    aborted: [{ id }],
  });
  expect(await project.activeQueries()).toBe(0);
  release();
  await project.kill();
  await project.temporal.workflowService.deleteWorkflowExecution({
    namespace: project.namespace,
    workflowExecution: { workflowId: (await project.show(id)).workflow_id },
  });
  await expect
    .poll(async () =>
      project.temporal.workflow
        .getHandle((await project.show(id)).workflow_id)
        .describe()
        .then(
          () => 'there',
          () => 'gone',
        ),
    )
    .toBe('gone');

  await endWindow(project.context, [], 'tess');
  await sweep(project.context);
  await project.serve();
  expect((await project.waitForStatus(id, 'succeeded')).log.map(({ message }) => message).join()).toContain(
    'starts anew',
  );
});

test('a late cancellation that meets a resumed run before its first step does not fail the check', async () => {
  const release = await project.hold(1);
  const { id } = await project.ask('querying');
  await project.waitForStatus(id, 'running');
  const workflow = project.temporal.workflow.getHandle((await project.show(id)).workflow_id);
  // Until then it has no completed task to be reset to.
  await expect.poll(async () => (await workflow.describe()).raw.pendingActivities).toHaveLength(1);
  await project.kill();
  await startMaintenance(project.context, { grace: '0' }, 'tess');
  release();
  await endWindow(project.context, [], 'tess');
  await resumeChecks(project.context);
  await project.cancelForWindow(workflow.workflowId);
  await Promise.all([expect(workflow.result()).rejects.toThrow('cancelled'), project.serve()]);
  await sweep(project.context);
  await expect.poll(async () => (await project.show(id)).finished_at).toBeTruthy();
  expect(await project.show(id)).toMatchObject({ status: 'succeeded', error: null });
});

test('a planned window begins by itself', async () => {
  const at = new Date(Date.now() + 3000);
  await project.json('maintenance', 'start', '--at', at.toISOString());
  await expect.poll(() => maintenanceStatus(project.context)).toMatchObject({ active: true, planned: [] });
  expect((await maintenanceStatus(project.context)).started_at >= at).toBe(true);
  expect(await project.json('maintenance', 'end')).toMatchObject({ was_active: true });
});

test('doctor finds all well, and then names what is broken', async () => {
  expect((await doctor(project.context)).findings.filter(({ ok }) => !ok)).toEqual([]);
  await project.sql('alter table orders disable trigger all; alter table notes rename to remarks');
  await project.mailbox.stop();
  const { code, stdout } = await project.cli('doctor');
  expect(code).toBe(1);
  for (const words of ['FAILED  mail', 'relation "notes" does not exist', 'has a trigger that is disabled'])
    expect(stdout).toContain(words);
});

test("a Schedule that is paused or deleted in Temporal shows, though the store's copy says otherwise", async () => {
  await project.kill();
  const handle = project.temporal.schedule.getHandle('alert/querying');
  await handle.pause();
  await expect.poll(() => alertLines(project.context, true, 'querying')).toMatchObject([{ paused: true }]);
  expect(await alertLines(project.context, false, 'querying')).toMatchObject([{ paused: false }]);
  await handle.delete();
  await expect
    .poll(async () => (await doctor(project.context)).findings.find(({ name }) => name === 'Schedules'))
    .toMatchObject({ ok: false, detail: 'querying has no Schedule' });
  await project.serve();
});

test('the heartbeat is withheld while mail is down, and sent when all works', async () => {
  let pings = 0;
  const monitor = createServer((_, response) => response.end(String(++pings))).listen(0, '127.0.0.1');
  await once(monitor, 'listening');
  await project.kill();
  await project.configure({ heartbeat_url: `http://127.0.0.1:${monitor.address().port}/ping` });
  const server = await project.serve();
  await expect.poll(() => server.output).toContain('it is withheld, since the mail does not work');
  expect(pings).toBe(0);
  await project.kill();
  await project.mailbox.start();
  await project.serve();
  await expect.poll(() => pings).toBe(1);
  monitor.close();
});
