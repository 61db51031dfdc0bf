import { UsageError } from '../base/problem.ts';
import type { Sql } from './database.ts';

const named = (name: string): string => (name ? `the environment "${name}"` : 'the settings without an environment');

/** Throws where the store belongs to another environment. */
export async function requireEnvironment(sql: Sql, name: string): Promise<void> {
  // As JSON, so that it reads a store of any format. One from before environments belongs to none of them.
  const { owner = null } =
    (await sql.one<{ owner: string | null }>(
      "select coalesce(to_jsonb(i) ->> 'environment', (select '' from rowbell.alerts limit 1)) as owner from rowbell.installation i",
    )) ?? {};
  if (owner === null || owner === name) return;
  throw new UsageError(
    `This store belongs to ${named(owner)}, and this is ${named(name)}. ${owner ? `Pass --env ${owner}` : 'Leave out --env and ROWBELL_ENV'}, or give each its own "store". If it is a copy of that store, run \`rowbell apply --claim copy\`. To rename an installation, stop each serve and run \`rowbell apply --claim same\`.`,
  );
}

/** The first to come keeps it, unless another takes it by force. A copy gets a new `id`, and so loses its hold on namespace and triggers. */
export async function claimEnvironment(sql: Sql, name: string, force = false, id?: string): Promise<void> {
  await sql.run(
    'update rowbell.installation set environment = $1, id = coalesce($3, id) where environment is null or $2',
    [name, force, id],
  );
  await requireEnvironment(sql, name);
}
