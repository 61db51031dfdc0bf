import { type Applied, apply } from '../operations/apply.ts';
import { command, type Register } from './invocation.ts';
import { counted, indent, paragraphs, progress, table } from './output.ts';

export function describeApplied({ alerts, sql }: Applied): string {
  const changed = alerts.filter(({ change }) => change !== 'unchanged');
  const lines = changed.map(({ name, change, keys, exceptions, note, baseline }) => {
    const found =
      exceptions === undefined ? note : `${counted(exceptions, 'exception')} now${baseline ? ', taken as known' : ''}`;
    return [change, name, [keys.join(', '), found].filter(Boolean).join('; ')];
  });
  return paragraphs(
    lines.length > 0 && table([], lines),
    ...Object.entries(sql).map(
      ([source, statements]) =>
        `In the source ${source}:\n${indent(statements.map((statement) => `${statement.split('\n')[0]?.slice(0, 110)}`).join('\n'))}`,
    ),
    `${changed.length} changed, ${alerts.length - changed.length} unchanged.`,
  );
}

export const applyCommands: Register = (program, cli) => {
  command(program, 'apply', 'check the files against the sources, and put them in force', 'apply --baseline')
    .option('--dry-run', 'only show the difference')
    .option('--baseline', 'take the present exceptions as known, for new alerts and those whose query or key changed')
    .option('--reset', 'forget the state of dropped or re-keyed alerts')
    .action(async (options) => {
      const applied = await apply(cli.connect(), { ...options, progress });
      cli.print(applied, () => describeApplied(applied) + (options.dryRun ? ' Nothing was applied.' : ''));
    });
};
