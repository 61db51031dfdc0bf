import pg from 'pg';
import { UsageError } from '../definitions/problem.ts';
import type { Project } from '../definitions/project.ts';
import type { Context } from '../engine/context.ts';
import { performedSetUp } from '../sources/performed.ts';

/** Creates what SQL actions need in each source. Returns the statements, by source. */
export async function setUpSources(
  context: Context,
  { alerts }: Project,
  dryRun: boolean,
): Promise<Record<string, string[]>> {
  const writing = alerts.filter(({ alert }) => [...alert.actions.values()].some(({ type }) => type === 'sql'));
  const statements: Record<string, string[]> = {};
  for (const name of new Set(writing.map(({ alert }) => alert.source as string))) {
    await context.source(name).write({ timezone: 'UTC', timeout: 60_000 }, async (session) => {
      const needed = await performedSetUp(session);
      if (needed.length > 0) statements[name] = needed;
      if (dryRun || !context.mayWrite(name)) return;
      try {
        for (const statement of needed) await session.rows(statement);
      } catch (error) {
        if (!(error instanceof pg.DatabaseError) || error.code !== '42501') throw error;
        throw new UsageError(
          `The source "${name}" needs a table for SQL actions: ${error.message}. A DBA can allow it: CREATE SCHEMA rowbell AUTHORIZATION the_role_of_write_url;`,
        );
      }
      await session.commit();
    });
  }
  return statements;
}
