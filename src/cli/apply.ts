import { Option } from 'commander';
import { counted } from '../base/counted.ts';
import type { Context } from '../engine/context.ts';
import { type Applied, apply } from '../operations/apply.ts';
import { uninstall } from '../operations/uninstall.ts';
import { define, type Register } from './invocation.ts';
import { indent, paragraphs, progress, table } from './output.ts';

function script(context: Context, sql: Applied['sql']): string {
  const parts = Object.entries(sql).map(
    ([source, statements]) => `-- In the source ${source}.\n${context.source(source).ddl.script(statements)}`,
  );
  return parts.join('\n\n') || '-- There is nothing to run.';
}

export function describeApplied({ alerts, watches, sql, untouched }: Applied): string {
  const lines = [
    ...alerts.map(({ name, change, keys, exceptions, note, baseline }) => {
      const found = exceptions === undefined ? note : `${counted(exceptions, 'exception')} now`;
      return [change, name, [keys.join(', '), found, baseline && 'taken as known'].filter(Boolean).join('; ')];
    }),
    ...watches.map(({ name, change }) => [change, name, 'a watch']),
  ];
  const changed = lines.filter(([change]) => change !== 'unchanged');
  const brief = (statement: string): string[] =>
    /^(?:create|drop)(?: or replace)? \w+ [^\s(]+(?: after \w+ on .+?(?= for each))?/.exec(statement) ?? [];
  const heading = (source: string): string =>
    untouched?.includes(source)
      ? `Not run, since dev only reads ${source}${sql[source]?.some((each) => /\btrigger\b/.test(each)) ? '. Until it is, no change there is seen' : ''}:`
      : `For the source ${source}:`;
  return paragraphs(
    changed.length > 0 && table([], changed),
    ...Object.entries(sql).map(
      ([source, statements]) => `${heading(source)}\n${indent(statements.flatMap(brief).join('\n'))}`,
    ),
    `${changed.length} changed, ${lines.length - changed.length} unchanged.`,
  );
}

export const register: Register = (program, cli) => {
  define(program, 'apply', 'apply --baseline')
    .option('--dry-run', 'only show the difference')
    .option('--baseline', 'take present exceptions as known, for new alerts and those whose query or key changed')
    .option('--reset', 'forget the state of dropped or re-keyed alerts and watches')
    .addOption(
      new Option(
        '--claim <what>',
        "take over another environment's store: a copy of it, or the same installation",
      ).choices(['copy', 'same']),
    )
    .option('--print-sql', 'only print what the sources need, for a DBA to run')
    .action(async (options) => {
      const context = await cli.connect();
      const applied = await apply(context, { ...options, progress });
      cli.print(applied, () =>
        options.printSql
          ? script(context, applied.sql)
          : describeApplied(applied) + (options.dryRun ? ' Nothing was applied.' : ''),
      );
    });

  define(program, 'uninstall', 'uninstall shop')
    .option('--force', "even changes that have not been relayed, or another store's triggers")
    .option('--print-sql', 'only print the statements, for a DBA to run')
    .action(async (source, options) => {
      const context = await cli.connect();
      // It works without the store, which is left alone unless it is this environment's.
      const migrated = await cli.open().then(Boolean, () => false);
      const sql = await uninstall(context, source, { ...options, migrated });
      const done = `Nothing of Rowbell's is left in ${source}. Event alerts, watches and SQL actions on it need \`rowbell apply\` to work again.`;
      cli.print({ sql }, () =>
        options.printSql || !context.mayWrite(source) ? script(context, sql.length > 0 ? { [source]: sql } : {}) : done,
      );
    });
};
