import pRetry, { type RetryContext } from 'p-retry';
import { UsageError } from '../base/problem.ts';
import { HOUR } from '../base/wall-clock.ts';
import type { Context } from '../engine/context.ts';
import type { Transaction } from '../store/database.ts';
import { erasePerson, needersOfPerson } from '../store/erase-person.ts';
import { eraseRow, needersOfRow } from '../store/erase-row.ts';
import type { Erasure } from '../store/erasures.ts';
import { beginErasure, Eraser, insertErasure, listErasures, noteCounts } from '../store/erasures.ts';
import { Conflict, personNamed } from './find.ts';
import { rowsNamed } from './rows-named.ts';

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

const metChange = (error: unknown): boolean => (error as { code?: string }).code === '40001';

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
  const { rows, unread } =
    alert === undefined ? { rows: [], unread: [] } : await rowsNamed(context, alert, key as string);
  const result: ErasureResult = { id: null, dry_run: dryRun, counts: {}, kept: unread };
  const work = async (tx: Transaction): Promise<void> => {
    await beginErasure(tx);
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
  const again = { retries: 2, minTimeout: 0, shouldRetry: ({ error }: RetryContext) => metChange(error) };
  await pRetry(() => context.store.transaction(work, 'commit', PATIENCE), again).catch((error) => {
    if (metChange(error)) throw new Conflict('Nothing was erased, since some of it keeps changing. Try again later.');
    if (!(error instanceof Undone)) throw error;
  });
  return result;
}

export const erasures = ({ store }: Context): Promise<Erasure[]> => listErasures(store);
