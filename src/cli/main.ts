#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { UsageError } from '../definitions/problem.ts';
import { DefinitionError } from '../definitions/yaml-file.ts';
import { explainError } from '../sources/session.ts';
import { isOutage } from '../store/database.ts';
import { isTemporalFailure } from '../temporal/connection.ts';
import { alertCommands } from './alerts.ts';
import { applyCommands } from './apply.ts';
import { checkCommands } from './check.ts';
import { historyCommands } from './history.ts';
import { Invocation } from './invocation.ts';
import { mailboxCommands } from './mailbox.ts';
import { maintenanceCommands } from './maintenance.ts';
import { progress } from './output.ts';
import { projectCommands } from './project.ts';
import { requestCommands } from './requests.ts';
import { serveCommands } from './serve.ts';
import { subscriptionCommands } from './subscriptions.ts';
import { tokenCommands } from './tokens.ts';

const program = new Command('rowbell')
  .description('SQL alerts that get an answer')
  .version(createRequire(import.meta.url)('../../package.json').version)
  .option('-C <dir>', 'the project folder (default: this one)')
  .option('--json', 'only JSON on standard output')
  .configureHelp({ showGlobalOptions: true })
  .addHelpText('after', '\nExample:\n  rowbell init && rowbell dev')
  .exitOverride();
const cli = new Invocation(program);
for (const register of [
  projectCommands,
  applyCommands,
  serveCommands,
  checkCommands,
  alertCommands,
  historyCommands,
  requestCommands,
  subscriptionCommands,
  maintenanceCommands,
  tokenCommands,
  mailboxCommands,
])
  register(program, cli);

function describe(error: unknown): string {
  if (error instanceof UsageError) return error.message;
  const { cause } = error as Error;
  if (isTemporalFailure(error))
    return `Temporal cannot be used: ${explainError(cause ?? error)}\n\`rowbell doctor\` tries every connection.`;
  if (isOutage(error))
    return `A database cannot be reached: ${explainError(error)}\n\`rowbell doctor\` tries every connection.`;
  return explainError(error);
}

// A reader such as `head` may leave before the output has ended.
process.stdout.on('error', () => {});

try {
  await program.parseAsync();
} catch (error) {
  const commander = error instanceof CommanderError;
  process.exitCode = commander ? error.exitCode && 2 : (cli.failureCode ?? (error instanceof UsageError ? 2 : 1));
  const message = cli.redact(commander ? error.message : describe(error));
  if (!commander) progress(message, true);
  const mistakes =
    error instanceof DefinitionError
      ? error.mistakes.map((each) => ({ ...each, message: cli.redact(each.message) }))
      : undefined;
  if (process.exitCode && process.argv.includes('--json'))
    process.stdout.write(`${JSON.stringify({ error: message, mistakes }, null, 2)}\n`);
}
await cli.close();
