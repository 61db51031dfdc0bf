import { createRequire } from 'node:module';
import { Command } from 'commander';
import { alertCommands } from './alerts.ts';
import { applyCommands } from './apply.ts';
import { checkCommands } from './check.ts';
import { delegationCommands } from './delegations.ts';
import { historyCommands } from './history.ts';
import { Invocation } from './invocation.ts';
import { mailboxCommands } from './mailbox.ts';
import { maintenanceCommands } from './maintenance.ts';
import { projectCommands } from './project.ts';
import { recordCommands } from './records.ts';
import { requestCommands } from './requests.ts';
import { serveCommands } from './serve.ts';
import { subscriptionCommands } from './subscriptions.ts';
import { testCommands } from './test.ts';
import { tokenCommands } from './tokens.ts';

export function createProgram(): { program: Command; cli: Invocation } {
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
  const cli = new Invocation(program);
  for (const register of [
    projectCommands,
    testCommands,
    applyCommands,
    serveCommands,
    checkCommands,
    alertCommands,
    historyCommands,
    requestCommands,
    delegationCommands,
    recordCommands,
    subscriptionCommands,
    maintenanceCommands,
    tokenCommands,
    mailboxCommands,
  ])
    register(program, cli);

  return { program, cli };
}
