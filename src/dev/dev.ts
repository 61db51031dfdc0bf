import { once } from 'node:events';
import PQueue from 'p-queue';
import type { Logger } from 'pino';
import { UsageError } from '../base/problem.ts';
import { type Configuration, loadConfiguration } from '../definitions/project/project.ts';
import { consoleUrl } from '../definitions/project/settings.ts';
import type { Context } from '../engine/context.ts';
import { admins } from '../engine/notices.ts';
import { type Applied, apply } from '../operations/apply.ts';
import { connect } from '../operations/connect.ts';
import { validate } from '../operations/validate.ts';
import { newSecret } from '../rules/secrets.ts';
import { type Serving, serve } from '../workers/serve.ts';
import { localMailbox } from './answer.ts';
import type { ArrivedMail } from './mailbox.ts';
import { readMarker, removeMarker, withMarker, writeMarker } from './marker.ts';
import { type Stack, startStack } from './stack.ts';
import { standIns } from './stand-ins.ts';
import { ProjectWatcher } from './watch.ts';

export interface DevOptions {
  live?: boolean;
  fresh?: boolean;
  /** Until the first apply that works. */
  baseline?: boolean;
  log: Logger;
  /** Stops it. */
  signal: AbortSignal;
  onApplied(applied: Applied): void;
  onReady(context: Context, stack: Stack, link: string): void;
  onMail(mail: ArrivedMail): void;
  onError(error: unknown): void;
}

/** The local stack, `apply` on every save, and `serve`, until the signal comes. */
export async function dev(first: Configuration, options: DevOptions): Promise<void> {
  const { dir } = first;
  const { signal, onError } = options;
  let { baseline } = options;
  const other = readMarker(dir);
  if (other) throw new UsageError(`rowbell dev is running for this project already, as process ${other.pid}.`);
  validate(first);
  const stack = await startStack(dir, options, options.onMail);
  const secret = newSecret(18);
  const turns = new PQueue({ concurrency: 1 });
  let running: { context: Context; serving?: Serving } | undefined;

  const halt = async (): Promise<void> => {
    await running?.serving?.stop();
    await running?.context.close();
    running = undefined;
  };
  const load = async (restart: boolean): Promise<void> => {
    if (signal.aborted) return;
    if (restart || !running?.serving) {
      const configuration = loadConfiguration(dir);
      watcher.follow(configuration);
      await halt();
      const marker = await standIns(stack, configuration);
      writeMarker(dir, marker);
      running = { context: connect(withMarker(configuration, marker), { local: marker.local, log: options.log }) };
    } else watcher.follow(running.context.configuration);
    // A mistake in one file must not stop the alerts that were applied before.
    await apply(running.context, { baseline, claim: options.live ? undefined : 'same' }).then(
      (applied) => {
        baseline = false;
        options.onApplied(applied);
      },
      (error) => {
        onError(error);
        onError(new UsageError('The files are not in force. Fix that, and save one to try again.'));
      },
    );
    if (running.serving || signal.aborted) return;
    const { context } = running;
    const mailbox = stack.mailbox && localMailbox(stack.mailbox.dir, context.settings.inbound?.smtp);
    running.serving = await serve(context, {
      dev: { secret, mailbox, operator: admins(context)[0] ?? 'dev@localhost' },
      onFatal: onError,
    });
    options.onReady(context, stack, `${consoleUrl(context.settings)}/dev/${secret}`);
  };

  const reload = (restart: boolean): Promise<void> =>
    load(restart).catch((error) => {
      onError(error);
      if (!running?.serving)
        onError(new UsageError('Nothing is being checked or sent. Fix that, and save rowbell.yaml to start again.'));
    });

  const watcher = new ProjectWatcher((settings) => void turns.add(() => reload(settings)));
  try {
    await turns.add(() => load(true));
    if (!signal.aborted) await once(signal, 'abort');
  } finally {
    await turns.onIdle();
    watcher.close();
    removeMarker(dir);
    await halt();
    await stack.stop();
  }
}
