import { alertLines, pauseOrResume, silence, statesOf } from '../operations/alerts.ts';
import { plans, unplan } from '../operations/plans.ts';
import { type Why, why } from '../operations/why.ts';
import { describeActions } from './history.ts';
import { define, type Invocation, type Register } from './invocation.ts';
import { fields, indent, pairs, paragraphs, table } from './output.ts';

function describeWhy(cli: Invocation, answer: Why): string {
  const {
    action_set,
    inputs,
    status,
    explanation,
    row,
    first_seen,
    reports,
    reported_at,
    due_again_at,
    actions,
    checks,
  } = answer;
  const changes = answer.when_changed && `when ${answer.when_changed.join(' or ')} changes`;
  return paragraphs(
    fields({
      'Action set': action_set,
      Inputs: pairs(inputs),
      Status: status,
      Why: explanation,
      Row: row && pairs(row),
      'First seen': cli.time(first_seen),
      Reports: reports,
      'Reported for': cli.time(reported_at),
      'Due again':
        status === 'open' && reports && !due_again_at
          ? `only if it goes away and returns${changes ? `, or ${changes}` : ''}`
          : [cli.time(due_again_at), changes].filter(Boolean).join(', or '),
      Silenced: answer.silences
        .map(({ until, by, snoozed }) => `until ${cli.time(until)}, ${snoozed ? 'snoozed ' : ''}by ${by}`)
        .join('; '),
    }),
    actions.length > 0 && `Its last report:\n${indent(describeActions(cli, actions))}`,
    checks.length > 0 &&
      table(
        ['check', 'at', 'what happened'],
        checks.map((each) => [each.check, cli.time(each.at), each.explanation]),
      ),
  );
}

export const register: Register = (program, cli) => {
  define(program, 'alerts', 'alerts').action(async () => {
    const alerts = await alertLines(await cli.open(), true);
    const rows = alerts.map((line) => [
      line.name,
      statesOf(line).join(', '),
      cli.time(line.last_checked),
      line.open,
      line.next.map(cli.time).join(', '),
    ]);
    cli.print(alerts, () =>
      rows.length > 0
        ? table(['alert', 'state', 'last checked', 'exceptions', `next (${cli.configuration.settings.timezone})`], rows)
        : 'No alert has been applied.',
    );
  });

  for (const kind of ['pause', 'resume'] as const) {
    define(program, kind, `${kind} --all --at "2027-01-31 22:00"`)
      .option('--all', kind === 'pause' ? 'every alert' : 'every alert that --all paused')
      .option('--at <time>', 'do it later')
      .action(async (alert, options) => {
        const result = await pauseOrResume(await cli.open(), kind, { alert, ...options }, cli.user);
        const names = result.alerts.join(', ');
        cli.print(result, () => {
          if (result.at)
            return `${names || 'All alerts'} will be ${kind}d at ${cli.time(result.at)}. To call that off: rowbell unplan ${result.plan}`;
          return names ? `${kind === 'pause' ? 'Paused' : 'Resumed'} ${names}.` : `There was nothing to ${kind}.`;
        });
      });
  }

  define(program, 'plans', 'plans').action(async () => {
    const planned = await plans(await cli.open());
    cli.print(planned, () =>
      planned.length > 0
        ? table(
            ['plan', 'at', 'what', 'actor'],
            planned.map(({ id, at, what, actor }) => [id, cli.time(at), what, actor]),
          )
        : 'Nothing is planned.',
    );
  });

  define(program, 'unplan', 'unplan 3').action(async (id) => {
    await unplan(await cli.open(), id);
    cli.print({ id }, () => `Plan ${id} is called off.`);
  });

  define(program, 'silence', 'silence late-orders --key 10248 --for 2h')
    .requiredOption('--for <duration>', 'how long; 0 ends a silence')
    .option('--key <key>', 'only this exception')
    .action(async (name, options) => {
      const made = await silence(await cli.open(), name, { key: options.key, duration: options.for }, cli.user);
      const what = made.key === null ? name : `${made.key} of ${name}`;
      cli.print(made, () =>
        made.until > new Date()
          ? `${what} is silenced until ${cli.time(made.until)}.${made.warning ? `\n${made.warning}` : ''}`
          : `${what} is no longer silenced.`,
      );
    });

  define(program, 'why', 'why late-orders 10248').action(async (name, key) => {
    const answers = await why(await cli.open(), name, key);
    cli.print(
      answers,
      () => answers.map((answer) => describeWhy(cli, answer)).join('\n\n') || `No check of ${name} has succeeded yet.`,
    );
  });
};
