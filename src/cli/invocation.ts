import { userInfo } from 'node:os';
import { type Command, InvalidArgumentError } from 'commander';
import { UsageError } from '../base/problem.ts';
import { type Configuration, loadConfiguration } from '../definitions/project/project.ts';
import { readMarker, withMarker } from '../dev/marker.ts';
import type { Context } from '../engine/context.ts';
import { clock, harmless, progress } from './output.ts';

/** One run of the command line: its project, its connections and its way of answering. */
export class Invocation {
  /** The exit code for any error from here on, where the usual ones would do harm. */
  failureCode?: number;
  #configuration?: Configuration;
  #context?: Context;

  constructor(private readonly program: Command) {}

  get dir(): string {
    return this.program.opts().C ?? '.';
  }

  get json(): boolean {
    return this.program.opts().json === true;
  }

  get configuration(): Configuration {
    this.#configuration ??= loadConfiguration(this.dir);
    return this.#configuration;
  }

  /** Who is recorded as having asked. */
  get user(): string {
    return this.configuration.environment.variables.ROWBELL_USER ?? process.env.USER ?? userInfo().username;
  }

  get time(): ReturnType<typeof clock> {
    return clock(this.configuration.settings.timezone);
  }

  /** With the servers of `rowbell dev`, while that runs. */
  async connect(): Promise<Context> {
    const { connect } = await import('../operations/connect.ts');
    if (this.#context) return this.#context;
    const marker = readMarker(this.configuration.dir);
    if (marker && marker.environmentName !== this.configuration.environmentName)
      throw new UsageError(
        `\`rowbell dev\` is running ${marker.environmentName ? `with --env ${marker.environmentName}` : 'without --env'}. Do the same here, or stop it.`,
      );
    if (marker) progress('Using the local servers of `rowbell dev`.', true);
    this.#context = connect(marker ? withMarker(this.configuration, marker) : this.configuration, {
      local: marker?.local,
    });
    return this.#context;
  }

  /** For every command that needs `apply` to have run. */
  async open(): Promise<Context> {
    const context = await this.connect();
    const { isMigrated } = await import('../store/migrate.ts');
    const { requireEnvironment } = await import('../store/environment.ts');
    if (!(await isMigrated(context.store)))
      throw new UsageError('The store is not set up for this version of Rowbell. Run `rowbell apply`.');
    if (!context.local?.preview) await requireEnvironment(context.store, this.configuration.environmentName);
    return context;
  }

  print(value: unknown, text: () => string): void {
    progress('');
    process.stdout.write(`${this.json ? JSON.stringify(value, null, 2) : harmless(text())}\n`);
  }

  redact(text: string): string {
    return (this.#context?.configuration ?? this.#configuration)?.environment.redact(text) ?? text;
  }

  async close(): Promise<void> {
    await this.#context?.close();
  }
}

export type Register = (program: Command, cli: Invocation) => void;

const withExample = (command: Command, example: string): Command =>
  command.addHelpText('after', `\nExample:\n  rowbell ${example}`);

/** One that `commands.ts` lists. */
export function define(program: Command, name: string, example: string): Command {
  return withExample(program.commands.find((each) => each.name() === name) as Command, example);
}

export function command(parent: Command, usage: string, description: string, example: string): Command {
  return withExample(parent.command(usage).description(description), example);
}

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,6}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 to 9999999.');
  return Number(text);
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function collectPair(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Write it as name=value.');
  return { ...earlier, [text.slice(0, at).trim()]: text.slice(at + 1) };
}

/** Aborts on Ctrl-C or SIGTERM. A repeat is ignored, since npm passes on a Ctrl-C that the terminal has sent already. */
export function untilStopped(): AbortController {
  const stopping = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => stopping.abort());
  return stopping;
}
