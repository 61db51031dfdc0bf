import { counted } from '../base/counted.ts';
import { describeMistake } from '../definitions/yaml/yaml-file.ts';
import { init, newAlert, recipes, writeSchemas } from '../operations/scaffold.ts';
import { next, whenInWords } from '../operations/timetable.ts';
import { lacking, validate } from '../operations/validate.ts';
import { daysRemoved } from '../rules/calendar/index.ts';
import { define, type Register, wholeNumber } from './invocation.ts';
import { clock, paragraphs, table } from './output.ts';

/** The commands that need no server. */
export const register: Register = (program, cli) => {
  define(program, 'init', '-C my-alerts init').action(() => {
    const files = init(cli.dir);
    const rowbell = cli.dir === '.' ? 'rowbell' : `rowbell -C ${cli.dir}`;
    cli.print({ files }, () => `Wrote ${files.join(', ')}.\nNext: ${rowbell} dev to watch it run, or ${rowbell} test`);
  });

  define(program, 'new', 'new locks --from blocked-locks')
    .option('--from <recipe>', `one of: ${recipes().join(', ')}`)
    .option('--source <name>', 'the source to query (default: the first)')
    .option('--schedule <name>', 'copy this schedule from rowbell.yaml')
    .action((name, options) => {
      const file = newAlert(cli.configuration, name, options);
      cli.print({ file }, () => `Wrote ${file}.\nTo try it: rowbell check ${name} --dry-run`);
    });

  define(program, 'schema', 'schema').action(() => {
    const files = writeSchemas(cli.configuration.dir);
    cli.print({ files }, () => `Wrote ${files.join(', ')}.`);
  });

  define(program, 'validate', 'validate').action(() => {
    const project = validate(cli.configuration);
    const alerts = project.alerts.map(({ alert }) => ({ name: alert.name, schedule: whenInWords(alert) }));
    const warnings = lacking(project).map(describeMistake);
    const calendars = Object.entries(project.calendars).map(([name, calendar]) => ({
      name,
      days_removed: daysRemoved(calendar, project.settings.timezone, Date.now()),
    }));
    const width = Math.max(...alerts.map(({ name }) => name.length)) + 2;
    cli.print({ valid: true, alerts, calendars, warnings }, () =>
      paragraphs(
        alerts.map(({ name, schedule }) => name.padEnd(width) + schedule).join('\n'),
        calendars
          .map(
            ({ name, days_removed }) =>
              `The calendar ${name} removes ${counted(days_removed, 'business day')} in the next year.`,
          )
          .join('\n'),
        warnings.join('\n'),
        `${counted(alerts.length, 'alert')}, and no mistakes.`,
      ),
    );
  });

  define(program, 'next', 'next late-orders --from 2027-03-27 --count 10')
    .option('--from <time>', 'list those after this (default: now)')
    .option('--count <n>', 'how many', wholeNumber, 5)
    .action((name, { from, count }) => {
      const { words, timezone, times } = next(cli.configuration, name, from, count);
      const instants = times.map((time) => time.toISOString().replace('.000Z', 'Z'));
      const day = new Intl.DateTimeFormat('en', { weekday: 'short', timeZone: timezone });
      cli.print(instants, () =>
        paragraphs(
          `${name}: ${words}`,
          times.length === 0
            ? 'No due time lies ahead.'
            : table(
                ['instant', `in ${timezone}`],
                times.map((time, index) => [instants[index], `${day.format(time)} ${clock(timezone)(time)}`]),
              ),
        ),
      );
    });
};
