// Where an alert's query runs: in its source, or, with `with`, in the store over the results of its parts.

import { UsageError } from '../base/problem.ts';
import type { Typed } from '../base/rows.ts';
import type { Alert } from '../definitions/alert/alert.ts';
import { bind } from '../sources/binds.ts';
import type { Page, Session, Use } from '../sources/driver.ts';
import type { Context } from './context.ts';

/** The part of `with` that an error came from. */
export const partOf = (error: unknown): string | undefined => (error as { part?: string }).part;

async function* upTo(most: number, pages: AsyncIterable<Page>): AsyncGenerator<Page> {
  let count = 0;
  for await (const page of pages) {
    count += page.rows.length;
    if (count > most)
      throw new UsageError(`it returned more than ${most} rows. Narrow it, or raise "limits: {rows: …}"`);
    yield page;
  }
}

interface PartsUse {
  binds: Record<string, Typed>;
  /** They are only described, and their tables have no rows. */
  empty?: boolean;
  /** An open session by its source, in which that source's parts are read. */
  within?: Record<string, Session>;
}

export function inQuerySession<T>(
  { sources }: Context,
  alert: Alert,
  { binds, empty, within = {}, label, ...use }: Use & PartsUse,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const parts = alert.with;
  if (!parts) return sources.get(alert.source as string).read({ ...use, label }, work);
  return sources.joiner.join(
    use,
    async (load, signal) => {
      for (const [name, { source, query }] of Object.entries(parts)) {
        const bound = bind(query, binds);
        const read = async (session: Session): Promise<void> =>
          load(
            name,
            query.dialect,
            empty
              ? [{ columns: await session.describe(bound), rows: [] }]
              : upTo(alert.limits.rows, session.stream(bound)),
          );
        const open = within[source];
        await (open
          ? open.readOnly(() => read(open))
          : sources.get(source).read({ ...use, signal, label: label && `${label} ${name}` }, read)
        ).catch((error) => {
          throw Object.assign(error, {
            part: name,
            message: empty ? error.message : `with.${name}, in ${source}: ${error.message || error.code}`,
          });
        });
      }
    },
    work,
  );
}
