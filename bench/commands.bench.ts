import { test } from 'vitest';
import { BIN, run } from '../test/harness/base-project.ts';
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
