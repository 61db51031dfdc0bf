import { delegate, delegations, undelegate } from '../operations/delegations.ts';
import type { Register } from './invocation.ts';
import { define } from './invocation.ts';
import { table } from './output.ts';
export const register: Register = (program, cli) => {
  define(program, 'delegate', 'delegate ann@example.com --to raj@example.com --until 2027-08-20')
    .requiredOption('--to <deputy>', 'who is asked too, and answers on their behalf')
    .option('--from <time>', 'when it begins (default: now)')
    .requiredOption('--until <time>', 'when it ends; a date includes its day')
    .action(async (person, wish) => {
      const line = await delegate(await cli.open(), person, wish, cli.user);
      cli.print(
        line,
        () =>
          `${line.deputy} is the deputy of ${line.person} from ${cli.time(line.from)} until ${cli.time(line.until)}. Both are told.`,
      );
    });

  define(program, 'delegations', 'delegations').action(async () => {
    const lines = await delegations(await cli.open());
    const rows = lines.map(({ person, deputy, from, until, actor }) => [
      person,
      deputy,
      cli.time(from),
      cli.time(until),
      actor,
    ]);
    cli.print(lines, () =>
      rows.length > 0 ? table(['person', 'deputy', 'from', 'until', 'set by'], rows) : 'Nobody has a deputy.',
    );
  });

  define(program, 'undelegate', 'undelegate ann@example.com').action(async (person) => {
    const line = await undelegate(await cli.open(), person, cli.user);
    cli.print(line, () => `${line.deputy} is no longer the deputy of ${line.person}.`);
  });
};
