import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, run } from '../test/harness/base-project.ts';
import { folder } from '../test/harness/files.ts';
import { inTurns, projectOf, report, seconds } from './measure.ts';

test('how soon a command answers', async () => {
  const { dir, store } = await projectOf({});
  await store.query(`insert into rowbell.checks (alert_id, revision_id, cause, cause_key, status, scheduled_for, started_at, finished_at)
    select id, revision_id, 'schedule', g, 'succeeded', now(), now(), now() from rowbell.alerts, generate_series(1, 100) g`);
  const commands = ['--help', 'validate', 'history', 'alerts'];
  const timed =
    (...args) =>
    () =>
      seconds(() => run(process.execPath, args));
  const [bare, ...times] = await inTurns(9, timed('-e', ''), ...commands.map((name) => timed(BIN, '-C', dir, name)));
  for (const [index, time] of times.entries())
    report(
      `rowbell ${commands[index]}`,
      `${time.toFixed(2)} s, ${(time / bare).toFixed(1)}× a bare Node's start`,
      index === 0 ? time / bare <= 4 : undefined,
    );
});

test('the first steps of a new user', async () => {
  const dir = folder();
  const env = { ...process.env, XDG_STATE_HOME: join(dir, 'state') };
  const timed = async (command) => {
    const time = await seconds(async () =>
      expect(await run(process.execPath, [BIN, '-C', dir, ...command.split(' ')], { env })).toMatchObject({ code: 0 }),
    );
    report(`rowbell ${command}`, `${time.toFixed(2)} s`);
  };
  for (const command of ['init', 'schema', 'next late-orders', 'next late-orders --count 1000']) await timed(command);

  const dev = spawn(process.execPath, [BIN, '-C', dir, '--json', 'dev'], { env });
  const exited = once(dev, 'exit');
  onTestFinished(() => dev.kill() && exited);
  const untilMail = await seconds(async () => {
    for await (const line of createInterface(dev.stdout)) if (JSON.parse(line).event === 'mail') return;
    throw new Error('dev has ended');
  });
  report("rowbell dev, until the sample's first mail", `${untilMail.toFixed(1)} s`);
  for (const command of ['mailbox', 'new locks --from blocked-locks']) await timed(command);
});

test('how soon a worker is ready', async () => {
  const project = await projectOf({});
  const [time] = await inTurns(3, async () => {
    await project.kill();
    return seconds(() => project.serve());
  });
  report('rowbell serve, until ready', `${time.toFixed(1)} s`);
});
