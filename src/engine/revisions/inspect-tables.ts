import { type Path, Problem, suggest } from '../../base/problem.ts';
import type { Alert } from '../../definitions/alert/alert.ts';
import { OPERATIONS } from '../../definitions/alert/alert-schema.ts';
import { rowColumnsUsed } from '../../definitions/alert/event.ts';
import type { Project } from '../../definitions/project/project.ts';
import { shownColumns } from '../../definitions/project/watch.ts';
import { DefinitionError, type Mistake } from '../../definitions/yaml/yaml-file.ts';
import { functionName } from '../../sources/capture.ts';
import { OWN_WORK } from '../../sources/driver.ts';
import { type Table, typesOf, type Watching } from '../../sources/tables.ts';
import type { WatchRecord } from '../../store/watches.ts';
import type { Context } from '../context.ts';

/** Throws a `Problem` at `path` where no trigger could be put on the table. */
function capturable(
  context: Context,
  source: string,
  written: string,
  watching: Watching,
  path: Path,
  needsPermission: boolean,
): Promise<Table> {
  return context.source(source).write(OWN_WORK, async (session) => {
    const table = await session.catalog.findTable(written);
    if (!table)
      throw new Problem(
        path,
        `there is no table "${written}". ${suggest(written, await session.catalog.tableNames())}`,
      );
    if (!['r', 'p'].includes(table.kind))
      throw new Problem(
        path,
        `${table.name} is not a table, so its changes cannot be captured. Name the table under it.`,
      );
    const why = await session.catalog.whyUncapturable(table, watching);
    if (why) throw new Problem(path, why);
    const grant =
      needsPermission && context.mayWrite(source) ? await session.catalog.missingGrant(table, 'TRIGGER') : undefined;
    const names = OPERATIONS.map((operation) => functionName(table.name, operation));
    // A DBA may have made the triggers for a role that could not.
    if (grant && !(await session.own.presence()).functions.some(({ name }) => names.includes(name))) {
      throw new Problem(
        path,
        `the source's role may not put a trigger on this table. Its owner can allow it: ${grant} Or let a DBA run what \`rowbell apply --print-sql\` prints.`,
      );
    }
    return table;
  });
}

function checkColumns(table: Table, used: { column: string; path: Path }[]): void {
  const missing = used.find(({ column }) => !Object.hasOwn(table.columns, column));
  if (missing)
    throw new Problem(
      missing.path,
      `${table.name} has no column "${missing.column}". ${suggest(missing.column, Object.keys(table.columns))}`,
    );
}

export async function eventTable(context: Context, alert: Alert, needsPermission: boolean): Promise<Table> {
  const table = await capturable(
    context,
    alert.source as string,
    alert.event?.table as string,
    { operations: alert.event?.on ?? [], only: alert.event?.columns },
    ['event', 'table'],
    needsPermission,
  );
  checkColumns(table, rowColumnsUsed(alert));
  return table;
}

export async function inspectWatches(
  context: Context,
  { settings, file }: Project,
  needsPermission: boolean,
): Promise<WatchRecord[]> {
  const records: WatchRecord[] = [];
  const mistakes: Mistake[] = [];
  const sources = Object.keys(settings.sources);
  for (const [name, watch] of Object.entries(settings.watches)) {
    try {
      const source = watch.source ?? (sources.length === 1 ? (sources[0] as string) : '');
      if (!sources.includes(source))
        throw new Problem(['source'], `"source" must name a source. ${suggest(source, sources)}`);
      const table = await capturable(
        context,
        source,
        watch.table,
        { operations: ['update', 'delete'], only: watch.columns },
        ['table'],
        needsPermission,
      );
      if (table.primaryKey.length === 0)
        throw new Problem(
          ['table'],
          `${table.name} has no primary key, so a row cannot be told from another. Add one: ALTER TABLE ${table.name} ADD PRIMARY KEY (…);`,
        );
      const grant = await context
        .source(source)
        .read(OWN_WORK, (session) => session.catalog.missingGrant(table, 'SELECT'));
      if (grant)
        throw new Problem(['table'], `the source's role may not read this table. Its owner can allow it: ${grant}`);
      const at = (key: string, columns: string[]): { column: string; path: Path }[] =>
        columns.map((column) => ({ column, path: [key] }));
      checkColumns(table, [
        ...at('columns', watch.columns),
        ...at('title', shownColumns({ title: watch.title })),
        ...at('link', shownColumns({ link: watch.link })),
        ...at('formats', Object.keys(watch.formats)),
        ...at('labels', Object.values(watch.labels).flatMap(Object.keys)),
      ]);
      const definition = (file.value as { watches: Record<string, unknown> }).watches[name];
      records.push({
        name,
        source,
        relation: table.name,
        key_columns: table.primaryKey,
        types: typesOf(table),
        definition,
      });
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      mistakes.push(file.mistake(['watches', name, ...error.path], error.message));
    }
  }
  if (mistakes.length > 0) throw new DefinitionError(mistakes);
  return records;
}
