import { counted } from '../base/counted.ts';
import { doctor } from '../operations/doctor.ts';
import { tryMail } from '../operations/doctor-mail.ts';
import {
  endMaintenance,
  type MaintenanceStatus,
  maintenanceStatus,
  startMaintenance,
  verify,
} from '../operations/maintenance.ts';
import type { Finding } from '../workflows/contract.ts';
import { collect, command, define, type Invocation, type Register } from './invocation.ts';
import { fields, paragraphs, progress, table } from './output.ts';

function describeStatus(
  cli: Invocation,
  { active, started_at, expected_end, reason, actor, running, aborted, planned }: MaintenanceStatus,
): string {
  const rows = aborted.map((check) => {
    const queries =
      check.unevaluated.length > 0 && ['the query', check.unevaluated.join(', ')].filter(Boolean).join(' for ');
    return [
      check.id,
      check.alert,
      check.actor ?? 'schedule',
      cli.time(check.scheduled_for),
      counted(check.done, 'action'),
      [check.left > 0 && counted(check.left, 'action'), queries].filter(Boolean).join(', '),
    ];
  });
  return paragraphs(
    active
      ? fields({
          Maintenance: `since ${cli.time(started_at)}, by ${actor}`,
          Reason: reason,
          'Expected to end': cli.time(expected_end),
          'Still running': running > 0 ? counted(running, 'check') : null,
        })
      : 'There is no maintenance now.',
    rows.length > 0
      ? table(['aborted', 'alert', 'actor', 'due', 'done', 'left'], rows)
      : active && running === 0 && 'No check was aborted.',
    ...planned.map(({ id, at }) => `A window is planned for ${cli.time(at)}. To call it off: rowbell unplan ${id}`),
  );
}

function report(cli: Invocation, result: { ok: boolean; findings: Finding[] }): void {
  const lines = result.findings.map(({ name, ok, detail, fix }) =>
    `${ok ? 'ok     ' : 'FAILED '} ${name}${detail ? `: ${detail}` : ''}${fix ? `\n${fix}` : ''}`.replaceAll(
      '\n',
      '\n        ',
    ),
  );
  cli.print(result, () => lines.join('\n'));
  if (!result.ok) process.exitCode = 1;
}

export const register: Register = (program, cli) => {
  const maintenance = define(program, 'maintenance', 'maintenance start --grace 30s --for 2h');

  command(
    maintenance,
    'start',
    'hold new work, and abort what outlasts the grace',
    'maintenance start --grace 30s --reason "patching" --for 2h',
  )
    .option('--grace <duration>', 'how long running checks may go on', '60s')
    .option('--reason <text>', 'shown to those whose checks are aborted')
    .option('--at <time>', 'plan it for later')
    .option('--for <duration>', 'tell admin if it lasts longer')
    .action(async (options) => {
      const status = await startMaintenance(await cli.open(), options, cli.user, progress);
      const verdict = status.quiet
        ? 'No query of ours runs in a source, and no command is alive.'
        : `It is NOT certain that all has stopped: ${status.busy.join('; ') || 'maintenance was ended meanwhile'}.`;
      cli.print(status, () => paragraphs(describeStatus(cli, status), !options.at && verdict));
      if (!status.quiet && !options.at) process.exitCode = 1;
    });

  command(maintenance, 'status', 'list what was aborted', 'maintenance status').action(async () => {
    const status = await maintenanceStatus(await cli.open());
    cli.print(status, () => describeStatus(cli, status));
  });

  command(maintenance, 'verify', "prove that work can run, while users' work stays held", 'maintenance verify').action(
    async () => {
      progress('Sending a canary through every queue');
      report(cli, await verify(await cli.open()));
    },
  );

  command(maintenance, 'end', 'resume the aborted checks, and all that was held', 'maintenance end --drop 42')
    .option('--drop <check>', 'leave this one aborted; may be repeated', collect)
    .action(async ({ drop = [] }) => {
      progress('Resuming');
      const ended = await endMaintenance(await cli.open(), drop, cli.user);
      cli.print(ended, () =>
        ended.was_active
          ? `Maintenance has ended. Resumed ${counted(ended.resumed.length, 'check')}${drop.length > 0 ? `, and dropped ${drop.join(', ')}` : ''}.`
          : 'There was no maintenance to end.',
      );
    });

  define(program, 'doctor', 'doctor --mail ann@example.com')
    .option('--mail <address>', 'then send a request that decides nothing, and wait for its reply')
    .action(async ({ mail }) => {
      progress('Trying every connection');
      const context = await cli.connect();
      const { findings } = await doctor(context);
      const onSent = (): void =>
        progress(`Reply to the mail that was sent to ${mail}. This waits for 10 minutes.`, true);
      if (mail) findings.push(...(await tryMail(context, mail, onSent)));
      report(cli, { ok: findings.every(({ ok }) => ok), findings });
    });
};
