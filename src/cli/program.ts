import { createRequire } from 'node:module';
import { Command } from 'commander';
import { COMMANDS, type Module } from './commands.ts';
import type { Invocation } from './invocation.ts';

/** `load` gives a command its options and its action. Parsing does that for the one that is named. */
export function createProgram(invocation: () => Promise<Invocation>): {
  program: Command;
  load(command: Command): Promise<void>;
} {
  const program = new Command('rowbell')
    .description('SQL alerts that get an answer')
    .version(createRequire(import.meta.url)('../../package.json').version)
    .option('-C <dir>', 'the project folder (default: this one)')
    .option('--env <name>', 'one of the environments of rowbell.yaml (default: ROWBELL_ENV)')
    .on('option:env', (name: string) => Object.assign(process.env, { ROWBELL_ENV: name }))
    .option('--json', 'only JSON on standard output')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('after', '\nExample:\n  rowbell init && rowbell dev')
    .exitOverride();
  const modules = new Map<Command, Module>();
  for (const [group, commands] of Object.entries(COMMANDS))
    for (const [usage, description, module] of commands)
      modules.set(program.command(usage).description(description).helpGroup(group), module);

  const loaded = new Set<Module>();
  async function load(command: Command): Promise<void> {
    const module = modules.get(command);
    if (!module || loaded.has(module)) return;
    loaded.add(module);
    (await module()).register(program, await invocation());
  }
  program.hook('preSubcommand', (_, command) => load(command));
  // Commander's own would show a command before it is loaded.
  program.command('help [command]', { hidden: true }).action(async (name?: string) => {
    await program.parseAsync(name ? [name, '--help'] : ['--help'], { from: 'user' });
  });
  return { program, load };
}
