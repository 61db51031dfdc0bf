import pRetry, { type Options } from 'p-retry';
import { UsageError } from '../base/problem.ts';
import { OWN_WORK } from './driver.ts';
import { isLockConflict, isPermissionDenied } from './errors.ts';
import type { Source } from './source.ts';

const WHILE_LOCKED: Options = {
  retries: Number.POSITIVE_INFINITY,
  maxRetryTime: 60_000,
  factor: 1,
  minTimeout: 350,
  randomize: true,
  shouldRetry: ({ error }) => isLockConflict(error),
};

export async function runSteps(source: Source, steps: string[][], command = 'apply'): Promise<void> {
  const run = (step: string[]): Promise<void> =>
    source.write({ ...OWN_WORK, ddl: true }, async (session) => {
      for (const statement of [source.ddl.shortLockWait, ...step]) await session.script(statement);
      await session.commit();
    });
  try {
    for (const step of steps) await pRetry(() => run(step), WHILE_LOCKED);
  } catch (error) {
    if (isPermissionDenied(error))
      throw new UsageError(
        `${(error as Error).message}. Let a DBA run what \`rowbell ${command} --print-sql\` prints, or ${source.ddl.permissions}`,
      );
    if (!isLockConflict(error)) throw error;
    throw new Error('a long transaction has kept the table locked for a minute. Try again when it has ended.');
  }
}
