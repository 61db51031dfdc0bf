import type { Session } from './session.ts';

export const CREATE_SCHEMA = 'create schema rowbell';
export const CREATE_PERFORMED =
  'create table rowbell.performed (id uuid primary key, at timestamptz not null default now())';

/** The statements that a source still needs before SQL actions can run in it. */
export async function performedSetUp(session: Session): Promise<string[]> {
  const [found] = await session.rows<{ schema: string | null; table: string | null }>(
    `select n.oid as schema, c.oid as "table" from (select) one left join pg_namespace n on n.nspname = 'rowbell'
     left join pg_class c on c.relnamespace = n.oid and c.relname = 'performed'`,
  );
  return [...(found?.schema ? [] : [CREATE_SCHEMA]), ...(found?.table ? [] : [CREATE_PERFORMED])];
}

/** False where the action has taken effect before. A second attempt waits here until the first has ended. */
export async function markPerformed(session: Session, id: string): Promise<boolean> {
  return (
    (await session.rows('insert into rowbell.performed (id) values ($1) on conflict do nothing returning 1', [id]))
      .length > 0
  );
}

export async function forgetPerformed(session: Session, ids: string[]): Promise<void> {
  await session.rows('delete from rowbell.performed where id = any($1)', [ids]);
}
