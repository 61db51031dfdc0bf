import type { Preview } from '../actions/preview.ts';
import { counted } from '../base/counted.ts';
import { UsageError } from '../base/problem.ts';
import { awaitCheck, cancel, pending, reschedule, retry, submitCheck } from '../operations/checks.ts';
import { type DryRun, dryRunFile } from '../operations/dry-run.ts';
import type { CheckLine } from '../operations/history.ts';
import { retryActions } from '../operations/respond.ts';
import { describeActionSet, requestIn } from './history.ts';
import { collectPair, define, type Invocation, type Register, wholeNumber } from './invocation.ts';
import { fields, indent, pairs, paragraphs, progress, table } from './output.ts';
import { reportOutcome } from './requests.ts';

function describeMessage(message: Preview & { name: string; if?: string }): string {
  const { name, to, cc, bcc, subject, attachment, problem, text, endings = [] } = message;
  const head = {
    If: message.if,
    To: to?.join(', '),
    Cc: cc?.join(', '),
    Bcc: bcc?.join(', '),
    Subject: subject,
    Attached: attachment,
    Problem: problem,
  };
  const after = endings.map(({ when, actions }) =>
    actions.length > 0 ? `${when}:\n${indent(paragraphs(...actions.map(describeMessage)))}` : `${when}: nothing.`,
  );
  return `── ${name}\n${indent(paragraphs(fields(head), text.trimEnd(), ...after))}`;
}

function describeDryRun({ action_sets, messages, exceptions, actions }: DryRun, redirect?: string): string {
  return paragraphs(
    ...action_sets.map(describeActionSet),
    ...messages.map(describeMessage),
    redirect && `Under mail.redirect_to, messages go only to ${redirect}.`,
    `A check would find ${counted(exceptions, 'exception')} and perform ${counted(actions, 'action')}${actions > messages.length ? `, of which ${messages.length} are shown` : ''}. Nothing was changed.`,
  );
}

async function report(cli: Invocation, asked: CheckLine, wait: boolean): Promise<void> {
  const check = wait ? await awaitCheck(await cli.connect(), asked.id, progress) : asked;
  const { id, alert, status, exceptions, actions, error, run_at } = check;
  const found = `${counted(exceptions, 'exception')}, ${counted(actions, 'action')}`;
  const outcome: Partial<Record<typeof status, string>> = {
    pending: run_at ? `is to run at ${cli.time(run_at)}.` : 'is pending.',
    running: check.cancel_reason ? 'is being cancelled.' : 'is running.',
    delivering: `is delivering: ${found}. Some have to wait, and are kept: rowbell show ${id}`,
    succeeded: `succeeded: ${found}.`,
    failed: `failed: ${error}\nFor details: rowbell show ${id}`,
  };
  cli.print(check, () => `Check ${id} of ${alert} ${outcome[status] ?? `was ${status}: ${error}.`}`);
  if (status === 'failed' || (status === 'aborted' && wait)) process.exitCode = 1;
}

export const register: Register = (program, cli) => {
  define(program, 'check', 'check late-orders --dry-run')
    .option('--dry-run', 'show the rows and messages of its file as it is now, and change nothing')
    .option('--baseline', 'take its exceptions as known, and report none')
    .option('--input <name=value>', 'may be repeated', collectPair)
    .option('--as-of <time>', 'set :scheduled_for')
    .option('--at <time>', 'run it later')
    .option('--as <user>', 'record who it is for')
    .option('--no-wait', 'only ask for it')
    .option('--limit <n>', 'the most rows and messages that a dry run shows', wholeNumber, 100)
    .action(async (name, options) => {
      const request = { ...options, inputs: options.input };
      if (!options.dryRun)
        return report(cli, await submitCheck(await cli.open(), name, request, cli.user), options.wait && !options.at);
      if (options.at) throw new UsageError('A dry run happens now. To set :scheduled_for, use --as-of.');
      progress(`Running the query of ${name}`);
      const context = await cli.connect();
      const result = await dryRunFile(context, name, request, options.limit);
      cli.print(result, () => describeDryRun(result, context.settings.mail.redirect_to));
    });

  define(program, 'retry', 'retry 42 --action 3f9c21aa')
    .option('--action <id>', 'only this action, and those that waited for it')
    .option('--no-wait', 'only ask for it')
    .action(async (id, { action, wait }) => {
      const request = requestIn(id);
      if (request === undefined) return report(cli, await retry(await cli.open(), id, cli.user, action), wait);
      if (action) throw new UsageError('--action goes with the number of a check.');
      return reportOutcome(cli, await retryActions(await cli.open(), request, cli.user), wait, true);
    });

  define(program, 'pending', 'pending --user ann@example.com')
    .option('--user [user]', "only this person's (default: yours)")
    .action(async ({ user }) => {
      const checks = await pending(await cli.open(), user === true ? cli.user : user);
      const rows = checks.map(({ id, alert, run_at, actor, inputs }) => [
        id,
        alert,
        cli.time(run_at) || 'now',
        actor,
        pairs(inputs),
      ]);
      cli.print(checks, () =>
        rows.length > 0 ? table(['check', 'alert', 'runs at', 'actor', 'inputs'], rows) : 'No check is pending.',
      );
    });

  define(program, 'reschedule', 'reschedule 42 --at "2027-01-31 18:00"')
    .option('--at <time>', 'when it is to run')
    .option('--input <name=value>', 'may be repeated', collectPair)
    .action(async (id, { at, input }) =>
      report(cli, await reschedule(await cli.open(), id, { at, inputs: input }, cli.user), false),
    );

  define(program, 'cancel', 'cancel 42')
    .option('--no-wait', 'only ask for it')
    .action(async (id, { wait }) => {
      const context = await cli.open();
      const check = await cancel(context, id, cli.user);
      await report(cli, wait ? await awaitCheck(context, id, progress, 30_000) : check, false);
    });
};
