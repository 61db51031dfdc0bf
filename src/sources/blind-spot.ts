import { parseStatement, type Statement } from '../definitions/alert/statement.ts';
import { bind } from './binds.ts';
import type { Use } from './driver.ts';
import type { Source } from './source.ts';

const SEES_ALL_SESSIONS = "select where pg_has_role('pg_read_all_stats', 'usage')";

/** What the reader's role hides from this query with no error, and the fix. PostgreSQL blanks the sessions of others. */
export async function blindSpot(source: Source, { text, dialect }: Statement, use: Use): Promise<string | undefined> {
  if (dialect !== 'postgres' || !/\bpg_stat_activity\b/i.test(text) || /\b(current|session)_user\b/i.test(text))
    return undefined;
  const { count } = await source.read(use, (session) =>
    session.run(bind(parseStatement(SEES_ALL_SESSIONS, dialect), {})),
  );
  return count
    ? undefined
    : 'pg_stat_activity hides the sessions of other roles from this one. GRANT pg_read_all_stats TO the role of "url", or ask only for "usename = current_user".';
}
