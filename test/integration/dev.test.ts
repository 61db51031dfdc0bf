import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import pg from 'pg';
import { expect, inject, onTestFinished, test } from 'vitest';
import { BIN, run } from '../harness/base-project.ts';
import { folder, writeFiles } from '../harness/files.ts';
import { Mailbox } from '../harness/mailbox.ts';
import { freePort } from '../harness/replies.ts';

test('init and dev mail the sample, apply each save, touch nothing real, and leave no process', async () => {
  const dir = folder();
  const env = { ...process.env, XDG_STATE_HOME: join(dir, 'state'), REAL_URL: inject('postgresUrl') };
  const rowbell = (...args) => run(process.execPath, [BIN, '-C', dir, '--json', ...args], { env });
  await rowbell('init');
  expect(await rowbell('dev', '--live', '--fresh')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('live store'),
  });
  const dev = spawn(process.execPath, [BIN, '-C', dir, '--json', 'dev'], { env });
  onTestFinished(() => dev.kill('SIGKILL'));
  const events = [];
  createInterface(dev.stdout).on('line', (line) => events.push(JSON.parse(line)));
  const seen = (kind) => events.filter(({ event }) => event === kind);
  await expect
    .poll(() =>
      seen('mail')
        .map(({ to }) => to[0])
        .sort(),
    )
    .toEqual(['ann@example.com', 'raj@example.com']);
  expect((await fetch(seen('ready')[0].places['Temporal UI'])).status).toBe(200);

  const real = new pg.Client(env.REAL_URL);
  await real.connect();
  await real.query('create table untouched (id int)');
  writeFiles(dir, {
    'rowbell.yaml': {
      admin: 'ops@example.com',
      inbound: { address: 'replies@example.com' },
      sources: { real: { url: '${REAL_URL}' } },
    },
    'alerts/late-orders.yaml': { enabled: false, query: 'select 1 as order_id', key: 'order_id', actions: [] },
    'alerts/outside.yaml': {
      query: 'select 1 as id',
      actions: [
        { sql: 'insert into untouched values (:id)' },
        { command: ['touch', 'touched'] },
        { webhook: { url: '${UNSET_HOOK}' } },
      ],
    },
  });
  await expect.poll(() => seen('applied').flatMap(({ alerts }) => alerts.map(({ name }) => name))).toContain('outside');
  expect(seen('applied').at(-1).untouched).toEqual(['real']);
  const { id } = JSON.parse((await rowbell('check', 'outside')).stdout);
  expect(JSON.parse((await rowbell('show', id)).stdout).ledger.map(({ status }) => status)).toEqual([
    'previewed',
    'previewed',
    'previewed',
  ]);
  const responses = { within: '1d', valid: { GO: { actions: { sql: 'insert into untouched values (:id)' } } } };
  writeFiles(dir, {
    'alerts/asking.yaml': {
      query: 'select 1 as id',
      key: 'id',
      actions: { email: { to: 'kim@example.com' }, responses },
    },
  });
  await expect
    .poll(() =>
      seen('applied')
        .at(-1)
        .alerts.map(({ name }) => name),
    )
    .toContain('asking');
  await rowbell('check', 'asking');
  const asked = async () => JSON.parse((await rowbell('requests', 'asking')).stdout)[0];
  await rowbell('respond', (await asked()).id, 'GO');
  await expect.poll(asked).toMatchObject({ carried_out: false, note: expect.stringContaining('dev only showed') });
  expect(
    (await real.query("select id from untouched union all select 1 from pg_namespace where nspname = 'rowbell'")).rows,
  ).toEqual([]);
  expect(existsSync(join(dir, 'touched'))).toBe(false);
  await real.end();

  const changes = () =>
    seen('applied')
      .at(-1)
      .alerts.flatMap(({ keys }) => keys);
  writeFiles(dir, { 'alerts/outside.yaml': { extends: '../shared/base.yaml', query: 'select 1 as id' } });
  writeFiles(dir, {
    'shared/base.yaml': { actions: { email: { to: 'a@example.com', body: '{% render "body.txt" %}' } } },
    'templates/body.txt': 'One',
  });
  await expect.poll(changes).toEqual(['actions', 'templates/body.txt']);
  writeFiles(dir, { 'templates/body.txt': 'Two' });
  await expect.poll(changes).toEqual(['templates/body.txt']);

  dev.kill('SIGINT');
  expect(await once(dev, 'exit')).toEqual([0, null]);
  expect((await run('ps', ['-eww', '-o', 'args'])).stdout).not.toContain(dir);
});

test('dev --live --baseline takes what is there as known, and says when a setting has stopped it', async () => {
  const dir = folder();
  const mailbox = await new Mailbox().start();
  onTestFinished(() => mailbox.stop());
  const env = { ...process.env, XDG_STATE_HOME: join(dir, 'state'), MAIL_URL: `smtp://127.0.0.1:${mailbox.port}` };
  const rowbell = async (...args) =>
    JSON.parse((await run(process.execPath, [BIN, '-C', dir, '--json', ...args], { env })).stdout);
  await rowbell('init');
  const dev = spawn(process.execPath, [BIN, '-C', dir, '--json', 'dev', '--live', '--baseline'], { env });
  onTestFinished(() => dev.kill('SIGINT') && once(dev, 'exit'));
  const [events, said] = [[], []];
  createInterface(dev.stdout).on('line', (line) => events.push(JSON.parse(line).event));
  createInterface(dev.stderr).on('line', (line) => said.push(line));
  const readies = () => events.filter((event) => event === 'ready');
  await expect.poll(readies).toHaveLength(1);
  expect(await rowbell('check', 'late-orders')).toMatchObject({ status: 'succeeded', exceptions: 2, actions: 0 });
  expect(mailbox.mails).toEqual([]);

  appendFileSync(join(dir, 'rowbell.yaml'), 'heartbeat_url: ${file:beat.txt}\n');
  await expect.poll(() => said.join()).toMatch(/beat\.txt is not there.*Nothing is being checked or sent/);
  writeFiles(dir, { 'beat.txt': `http://127.0.0.1:${await freePort()}/` });
  appendFileSync(join(dir, 'alerts/late-orders.yaml'), '\n');
  await expect.poll(readies).toHaveLength(2);
  expect(await rowbell('check', 'late-orders')).toMatchObject({ status: 'succeeded' });
}, 180_000);
