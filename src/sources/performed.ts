import type { Session } from './session.ts';

export const CREATE_PERFORMED =
  'create table rowbell.performed (id uuid primary key, at timestamptz not null default now())';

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
