import type { Sql } from './database.ts';

export interface Person {
  locale: string | null;
  timezone: string | null;
}

export async function personOf(sql: Sql, address: string): Promise<Person> {
  return (
    (await sql.one<Person>('select locale, timezone from rowbell.people where address = $1', [address])) ?? {
      locale: null,
      timezone: null,
    }
  );
}

export async function putPerson(sql: Sql, address: string, { locale, timezone }: Partial<Person>): Promise<void> {
  await sql.run(
    `insert into rowbell.people values ($1, $2, $3)
     on conflict (address) do update set locale = coalesce($2, people.locale), timezone = coalesce($3, people.timezone)`,
    [address, locale, timezone],
  );
}
