import { UsageError } from '../base/problem.ts';
import { HOUR } from '../base/wall-clock.ts';
import type { Context } from '../engine/context.ts';
import { splitKey } from '../rules/keys.ts';
import { silencedKey } from '../rules/silences.ts';
import { type AlertRecord, revisionIds } from '../store/alerts.ts';
import type { Transaction } from '../store/database.ts';
import { lock } from '../store/database.ts';
import { erasePerson, needersOfPerson } from '../store/erase-person.ts';
import { eraseRow, needersOfRow, rowsWith } from '../store/erase-row.ts';
import type { Erasure } from '../store/erasures.ts';
import { Eraser, insertErasure, listErasures, noteCounts } from '../store/erasures.ts';
import type { ExceptionRef } from '../store/exception-lists.ts';
import { scopesOf } from '../store/exceptions.ts';
import { alertsEverNamed, Conflict, personNamed } from './find.ts';
export interface ErasureResult {
  /** Null where nothing was erased. */
  id: string | null;
  dry_run: boolean;
  counts: Erasure['counts'];
  /** What had to stay, and what to do about it. */
  kept: string[];
}

export interface ErasureWish {
  address?: string;
  alert?: string;
  key?: string;
  dryRun?: boolean;
}

/** It reads every table. */
const PATIENCE = HOUR;

/** What `typed` says of these columns. Nothing, where it is no key of theirs. A bare value speaks only of today's key. */
function valuesOf(typed: string, key: string[], isCurrent: boolean): Record<string, string> | undefined {
  if (key.length === 0) {
    const [, column = '', value] = /^([^=]+)=(.*)$/s.exec(typed) ?? [];
    return value === undefined ? undefined : { [column.trim()]: value };
  }
  if (!isCurrent && !key.every((name) => typed.includes(`${name}=`))) return undefined;
  try {
    return Object.fromEntries(splitKey(typed, key).map((value, index) => [key[index], value]));
  } catch {
    return undefined;
  }
}

/** By its values as well as its hash, since what was stored under an earlier key has another. */
async function rowsIn(context: Context, record: AlertRecord, typed: string): Promise<ExceptionRef[] | undefined> {
  const { store } = context;
  const alert = await context.revision(record.revision_id);
  const readings = new Map<string, Record<string, string>>();
  for (const id of await revisionIds(store, record.id))
    for (const key of Object.values((await context.revision(id)).keys)) {
      const values = valuesOf(typed, key, id === record.revision_id);
      if (values) readings.set(JSON.stringify(values), values);
    }
  if (readings.size === 0) return undefined;
  const refs = (await scopesOf(store, record.id)).flatMap(({ id, action_set, columns }) => {
    const key = silencedKey({ key: typed }, id, alert.keys[action_set] ?? [], columns, alert.timezone);
    return key ? { scope: id, key } : [];
  });
  for (const values of readings.values()) refs.push(...(await rowsWith(store, record.id, values)));
  return refs;
}

async function rowsNamed(context: Context, name: string, typed: string): Promise<ExceptionRef[]> {
  const records = await alertsEverNamed(context, name);
  const found = await Promise.all(records.map((record) => rowsIn(context, record, typed)));
  if (found.some(Boolean)) return found.flatMap((refs) => refs ?? []);
  const [key = []] = Object.values((await context.revision((records[0] as AlertRecord).revision_id)).keys);
  throw new UsageError(
    key.length > 0
      ? `Give the key as ${key.map((column) => `${column}=…`).join(',')}.`
      : `${name} has no "key", so name its row as COLUMN=VALUE.`,
  );
}

function refuseIfNeeded(needers: string[]): void {
  if (needers.length === 0) return;
  const more = needers.length > 10 ? `, and ${needers.length - 10} more` : '';
  throw new Conflict(
    `Nothing was erased, since this still needs it: ${needers.slice(0, 10).join(', ')}${more}. Wait until that has ended, or end it with \`rowbell withdraw\` or \`rowbell cancel\`.`,
  );
}

/** Thrown to roll back. */
class Undone extends Error {}

export async function erase(
  context: Context,
  { address, alert, key, dryRun = false }: ErasureWish,
  by: string,
): Promise<ErasureResult> {
  if ((alert === undefined) !== (key === undefined) || (address === undefined) === (alert === undefined))
    throw new UsageError('Give either an address, or an alert and a key.');
  const person = address === undefined ? undefined : personNamed(address);
  const rows = alert === undefined ? [] : await rowsNamed(context, alert, key as string);
  const result: ErasureResult = { id: null, dry_run: dryRun, counts: {}, kept: [] };
  const work = async (tx: Transaction): Promise<void> => {
    await lock(tx, 'erasure');
    refuseIfNeeded(await (person ? needersOfPerson(tx, person) : needersOfRow(tx, rows)));
    const id = await insertErasure(tx, by, alert ?? null);
    const eraser = new Eraser(tx);
    if (person) result.kept = await erasePerson(eraser, person, id);
    else await eraseRow(eraser, alert as string, rows, id);
    result.counts = eraser.counts;
    if (dryRun || Object.keys(eraser.counts).length === 0) throw new Undone();
    await noteCounts(tx, id, eraser.counts);
    result.id = id;
  };
  await context.store.transaction(work, 'commit', PATIENCE).catch((error) => {
    if (!(error instanceof Undone)) throw error;
  });
  return result;
}

export const erasures = ({ store }: Context): Promise<Erasure[]> => listErasures(store);
