#!/usr/bin/env node
import { CommanderError } from 'commander';
import { UsageError } from '../base/problem.ts';
import { DefinitionError } from '../definitions/yaml/yaml-file.ts';
import { explainError } from '../sources/errors.ts';
import { isOutage } from '../store/database.ts';
import { isTemporalFailure } from '../temporal/connection.ts';
import { progress } from './output.ts';
import { createProgram } from './program.ts';

const { program, cli } = createProgram();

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
  // On one line, since it may end the lines of events that `serve` and `dev` print.
  if (process.exitCode && process.argv.includes('--json'))
    process.stdout.write(`${JSON.stringify({ error: message, mistakes })}\n`);
}
await cli.close();
