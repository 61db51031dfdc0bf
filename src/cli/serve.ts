import { once } from 'node:events';
import { pino } from 'pino';
import { UsageError } from '../base/problem.ts';
import { queueName } from '../definitions/alert/action-schema.ts';
import type { Stack } from '../dev/stack.ts';
import type { Context } from '../engine/context.ts';
import { explainError } from '../sources/errors.ts';
import { describeApplied } from './apply.ts';
import { collect, define, type Invocation, type Register, untilStopped } from './invocation.ts';
import { fields, harmless, indent, progress } from './output.ts';

/** One line for a person, or for a program. */
function announce(cli: Invocation, event: object, text: string): void {
  process.stdout.write(`${cli.json ? JSON.stringify(event) : harmless(text)}\n`);
}

function places(
  { settings, local, configuration }: Context,
  { temporal, mailbox, dir }: Stack,
): Record<string, string | undefined> {
  return {
    Environment: configuration.environmentName || undefined,
    'Redirected to': settings.mail.redirect_to,
    'Temporal UI': temporal.uiUrl,
    Temporal: temporal.address,
    Mailbox: mailbox?.dir,
    'Replies (SMTP)': settings.inbound?.smtp,
    Store: settings.store,
    ...Object.fromEntries((local?.sources ?? []).map((name) => [`Source ${name}`, settings.sources[name]?.url])),
    Data: dir,
  };
}

export const register: Register = (program, cli) => {
  define(program, 'serve', 'serve --queue checks --queue reports')
    .option('--queue <name>', 'work only on this queue; may be repeated (default: all)', collect)
    .action(async ({ queue = [] }: { queue?: string[] }) => {
      const wrong = queue.find((name) => !queueName.safeParse(name).success);
      if (wrong !== undefined)
        throw new UsageError(`"${wrong}" is not the name of a queue. For several, repeat --queue.`);
      const stopping = untilStopped();
      const context = await cli.connect();
      // The workers take a second to load, which no other command should pay.
      const { serve } = await import('../workers/serve.ts');
      const serving = await serve(context, {
        queues: queue,
        onFatal(error) {
          context.warn(error, 'a worker has failed, so this process stops');
          process.exitCode = 1;
          stopping.abort();
        },
      });
      announce(
        cli,
        { event: 'ready', queues: serving.queues },
        `Rowbell is ready, on the queues ${serving.queues.join(', ')}.`,
      );
      if (!stopping.signal.aborted) await once(stopping.signal, 'abort');
      context.log.info('finishing the work in hand');
      // With a server gone, a worker would wait for ever to report. Nothing is lost by leaving.
      setTimeout(() => process.exit(), 30_000).unref();
      await serving.stop();
    });

  define(program, 'dev', 'dev')
    .option('--live', 'use the configured mail and sources, and perform every action')
    .option('--fresh', 'throw away the local data first; not with --live')
    .option('--baseline', 'at the start, take present exceptions as known, as `apply --baseline` does')
    .action(async ({ live, fresh, baseline }) => {
      const { signal } = untilStopped();
      const { dev } = await import('../dev/dev.ts');
      const write = (line: string): void => {
        const { msg, error, preview, notice } = JSON.parse(line);
        progress(`${[msg, error, notice].filter(Boolean).join(': ')}${preview ? `:\n${indent(preview)}` : ''}`, true);
      };
      progress('Starting PostgreSQL and Temporal…', true);
      signal.addEventListener('abort', () => progress('Stopping…', true));
      await dev(cli.configuration, {
        live,
        fresh,
        baseline,
        signal,
        log: pino({ level: process.env.ROWBELL_LOG ?? 'info' }, { write }),
        onApplied: (applied) => announce(cli, { event: 'applied', ...applied }, describeApplied(applied)),
        onMail: (mail) =>
          announce(cli, { event: 'mail', ...mail }, `Mail ${mail.id} to ${mail.to.join(', ')}: ${mail.subject}`),
        onError: (error) => progress(cli.redact(explainError(error)), true),
        onReady(context, stack, link) {
          const where = places(context, stack);
          announce(
            cli,
            { event: 'ready', link, places: where },
            `\n${indent(fields(where))}\n\nRowbell is ready. Ctrl-C stops it. Open the console, signed in:\n\n  ${link}\n`,
          );
        },
      });
    });
};
