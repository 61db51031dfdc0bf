import { setTimeout as pause } from 'node:timers/promises';
import type { Sql } from '../../store/database.ts';
import { takeMailTurn } from '../../store/leases.ts';

/** Mail books its turn no further ahead than this, so that a notice never has many before it. */
const PATIENCE = 1500;

export const PACED = 'waiting for mail.rate';

/** Waits for a turn under `mail.rate`. Where that is further off than `patience`, says instead when to ask again. */
export async function awaitMailTurn(
  store: Sql,
  rate: number | undefined,
  signal: AbortSignal,
  patience = PATIENCE,
): Promise<{ askAgainIn: number } | undefined> {
  if (!rate) return undefined;
  const { taken, wait } = await takeMailTurn(store, rate, patience);
  return taken ? pause(wait, undefined, { signal }) : { askAgainIn: wait - 1000 };
}
