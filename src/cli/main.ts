#!/usr/bin/env node
import { CommanderError } from 'commander';
import type { Invocation } from './invocation.ts';
import { createProgram } from './program.ts';

let cli: Invocation | undefined;
async function invocation(): Promise<Invocation> {
  cli ??= new (await import('./invocation.ts')).Invocation(program);
  return cli;
}
const { program } = createProgram(invocation);

// A reader such as `head` may leave before the output has ended.
process.stdout.on('error', ({ code, message }: NodeJS.ErrnoException) => {
  if (code === 'EPIPE' || process.exitCode) return;
  process.stderr.write(`The output could not be written: ${message}\n`);
  process.exitCode = 1;
});

try {
  await program.parseAsync();
} catch (error) {
  const isUsage = error instanceof CommanderError;
  if (isUsage) process.exitCode = error.exitCode && 2;
  const failure = isUsage
    ? { error: error.message }
    : await (await import('./failure.ts')).reportFailure(await invocation(), error);
  // On one line, since it may end the lines of events that `serve` and `dev` print.
  if (process.exitCode && process.argv.includes('--json')) process.stdout.write(`${JSON.stringify(failure)}\n`);
}
await cli?.close();
