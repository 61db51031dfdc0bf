// Finds what is stored of one row, under every key that an alert of that name has had.

import { UsageError } from '../base/problem.ts';
import type { Alert } from '../definitions/alert/alert.ts';
import type { Context } from '../engine/context.ts';
import { keyInWords, splitKey } from '../rules/keys.ts';
import { silencedKey } from '../rules/silences.ts';
import { type AlertRecord, revisionIds } from '../store/alerts.ts';
import { isOutage } from '../store/database.ts';
import { rowsWith } from '../store/erase-row.ts';
import type { ExceptionRef } from '../store/exception-lists.ts';
import { scopesOf } from '../store/exceptions.ts';
import { alertsEverNamed } from './find.ts';

type Values = Record<string, string>;

interface Past {
  record: AlertRecord;
  last?: Alert;
  keys: string[][];
}

const distinct = <T>(items: T[]): T[] => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];

/** What `typed` says of these columns. Nothing, where it is no key of theirs. */
function valuesOf(typed: string, key: string[]): Values | undefined {
  if (key.length === 0) {
    const [, column = '', value] = /^([^=]+)=(.*)$/s.exec(typed) ?? [];
    return value === undefined ? undefined : { [column.trim()]: value };
  }
  try {
    return Object.fromEntries(splitKey(typed, key).map((value, index) => [key[index], value]));
  } catch {
    return undefined;
  }
}

async function pastOf(context: Context, record: AlertRecord, unread: string[]): Promise<Past> {
  const past: Past = { record, keys: [] };
  for (const id of await revisionIds(context.store, record.id)) {
    try {
      const alert = await context.revision(id);
      past.keys = distinct([...past.keys, ...Object.values(alert.keys)]);
      if (id === record.revision_id) past.last = alert;
    } catch (error) {
      if (isOutage(error)) throw error;
      unread.push(
        `what only the key of revision ${id} would find, since that cannot be read: ${context.explain(error)}`,
      );
    }
  }
  return past;
}

/** By its values as well as its hash, since what was stored under an earlier key has another. */
async function rowsIn({ store }: Context, { record, last, keys }: Past, values: Values): Promise<ExceptionRef[]> {
  const columns = Object.keys(values);
  const isCovered = (key: string[]): boolean => key.every((name) => columns.includes(name));
  const refs = (await scopesOf(store, record.id)).flatMap((scope) => {
    const key = last?.keys[scope.action_set] ?? [];
    if (!last || key.length !== columns.length || !isCovered(key)) return [];
    const hash = silencedKey({ key: keyInWords(key, values) }, scope.id, key, scope.columns, last.timezone);
    return hash ? { scope: scope.id, key: hash } : [];
  });
  for (const key of keys.filter(isCovered))
    refs.push(...(await rowsWith(store, record.id, values, key.length > 0 ? key : columns)));
  return refs;
}

/** `unread` says where it could not look. */
export async function rowsNamed(
  context: Context,
  name: string,
  typed: string,
): Promise<{ rows: ExceptionRef[]; unread: string[] }> {
  const unread: string[] = [];
  const pasts = await Promise.all((await alertsEverNamed(context, name)).map((each) => pastOf(context, each, unread)));
  // A bare value speaks only of the latest key.
  const latest = Object.values(pasts[0]?.last?.keys ?? {});
  const named = pasts.flatMap(({ keys }) => keys).filter((key) => key.every((column) => typed.includes(`${column}=`)));
  const readings = distinct(
    [...latest, ...named].map((key) => valuesOf(typed, key)).filter((values) => values !== undefined),
  );
  if (readings.length === 0)
    throw new UsageError(
      latest[0]?.length
        ? `Give the key as ${latest[0].map((column) => `${column}=…`).join(',')}.`
        : `${name} has no "key", so name its row as COLUMN=VALUE.`,
    );
  const rows: ExceptionRef[] = [];
  for (const past of pasts) for (const values of readings) rows.push(...(await rowsIn(context, past, values)));
  return { rows, unread };
}
