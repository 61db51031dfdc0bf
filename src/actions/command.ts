import { fork } from 'node:child_process';
import { once } from 'node:events';
import { formatDuration } from '../base/time.ts';
import type { CommandAction } from '../definitions/alert/action.ts';
import { render } from '../templates/render.ts';
import type { ActionDeps, Job, Outcome } from './job.ts';

const KEPT_OUTPUT = 2000;

/** The rest of Rowbell's environment holds its passwords. */
const INHERITED = ['PATH', 'HOME', 'USER', 'LANG', 'LC_ALL', 'TZ', 'TMPDIR'];

export function draftCommand({ alert, action, locals }: Job<CommandAction>): string[] {
  return action.command.map((argument, at) => {
    const value = render(argument, locals, 'exact', alert);
    // A mark before each output shows whether the dash is a value's or the file's.
    const beginsWithValue = (): boolean =>
      /^\s*\0/.test(render(argument.replaceAll('{{', '\0{{'), locals, 'exact', alert));
    if (/^-(?![\d.]+$)./s.test(value) && !action.command.slice(0, at).includes('--') && beginsWithValue())
      throw new Error(
        `the value of ${argument} begins with a dash, so the program could take it for an option. Put "--" before it, or write --name=${argument}`,
      );
    return value;
  });
}

export async function performCommand(job: Job<CommandAction>, { dir, signal }: ActionDeps): Promise<Outcome> {
  const { alert, action, locals } = job;
  const env = {
    ...Object.fromEntries(INHERITED.map((name) => [name, process.env[name]])),
    ...Object.fromEntries(
      Object.entries(action.env).map(([name, value]) => [name, render(value, locals, 'exact', alert)]),
    ),
    ROWBELL_IDEMPOTENCY_KEY: job.id,
    ROWBELL_ALERT: alert.name,
    ROWBELL_CHECK: job.facts.check.id,
  };
  const command = draftCommand(job);
  signal.throwIfAborted();
  const keeper = fork(new URL('./command-keeper.js', import.meta.url), {
    cwd: dir,
    env: {},
    execArgv: [],
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  let output = '';
  for (const stream of [keeper.stdout, keeper.stderr]) {
    stream?.setEncoding('utf8').on('data', (text: string) => {
      output = (output + text).slice(-KEPT_OUTPUT);
    });
  }
  let ending: { problem?: string } | undefined;
  keeper.on('message', (message: { problem?: string }) => {
    ending = message;
  });
  keeper.send({ command, env });

  const pulse = setInterval(() => keeper.connected && keeper.send('alive', () => {}), 1000);

  const timer = AbortSignal.timeout(action.timeout);
  const stop = AbortSignal.any([signal, timer]);
  const kill = (): void => {
    if (keeper.connected) keeper.disconnect();
  };
  stop.addEventListener('abort', kill);
  const closed = once(keeper, 'close');
  await once(keeper, 'exit').finally(() => clearInterval(pulse));
  stop.removeEventListener('abort', kill);
  // A daemon that left the group may hold the pipes open for ever.
  await Promise.race([closed, once(AbortSignal.timeout(500), 'abort')]);

  const said = output.trim();
  if (ending && !ending.problem) return { status: 'done', result: { summary: said || 'exit 0' } };
  if (!ending && !timer.aborted) return { status: 'pending', error: 'it was stopped before it had ended' };
  const problem = ending?.problem ?? `ran longer than its timeout of ${formatDuration(action.timeout)}, and was killed`;
  const error = `${command[0]} ${problem}${said && `: ${said}`}`;
  return { status: 'failed', error, ...(!ending && { result: { killed: true } }) };
}
