import { stream } from '../operations/stream.ts';
import { subscribe, subscriptions, unsubscribe } from '../operations/subscriptions.ts';
import { define, type Register, wholeNumber } from './invocation.ts';
import { indent, table } from './output.ts';

const commaList = (text: string): string[] => text.split(',').flatMap((item) => item.trim() || []);

export const register: Register = (program, cli) => {
  define(program, 'subscribe', 'subscribe orders 4711 --user ann@example.com --columns status --email')
    .requiredOption('--user <address>', 'who subscribes')
    .option('--columns <a,b>', 'only these (default: all that the watch lists)', commaList)
    .option('--email', 'mail each change too')
    .option('--locale <locale>', "the person's language and formats, such as de-DE")
    .option('--timezone <zone>', "the person's time zone")
    .action(async (watch, key, options) => {
      const line = await subscribe(await cli.open(), watch, key, options);
      cli.print(
        line,
        () =>
          `${line.user} follows ${line.columns?.join(', ') ?? 'all columns'} of ${watch} ${key}${line.email ? ', by mail too' : ''}.`,
      );
    });

  define(program, 'unsubscribe', 'unsubscribe orders 4711 --user ann@example.com')
    .requiredOption('--user <address>', 'whose subscription')
    .action(async (watch, key, { user }) => {
      await unsubscribe(await cli.open(), watch, key, user);
      cli.print({ watch, key, user }, () => `${user} no longer follows ${watch} ${key}.`);
    });

  define(program, 'subscriptions', 'subscriptions --user ann@example.com')
    .option('--user <address>', "only this person's")
    .option('--limit <n>', 'the most to list', wholeNumber, 1000)
    .action(async ({ user, limit }) => {
      const lines = await subscriptions(await cli.open(), user, limit);
      const rows = lines.map((line) => [
        line.watch,
        line.key,
        line.user,
        line.columns?.join(', ') ?? 'all',
        line.email ? 'yes' : 'no',
      ]);
      cli.print(lines, () =>
        rows.length > 0 ? table(['watch', 'key', 'user', 'columns', 'mail'], rows) : 'There are no such subscriptions.',
      );
    });

  define(program, 'stream', 'stream --user ann@example.com')
    .requiredOption('--user <address>', 'whose stream')
    .option('--limit <n>', 'the most to list (default: 50, or 10000 with --json)', wholeNumber)
    .action(async ({ user, limit = cli.json ? 10_000 : 50 }) => {
      const lines = await stream(await cli.open(), user, { limit });
      const shown = lines.map(({ at, headline, lines: details, link }) =>
        `${cli.time(at)}  ${headline}\n${indent([...details, link ?? ''].join('\n'))}`.trimEnd(),
      );
      cli.print(lines, () => shown.join('\n\n') || 'The stream is empty.');
    });
};
