// A baseline gives every row that the store has never seen one verdict, so those need no judging each.

import { type Row, sizeOfRow } from '../../base/rows.ts';
import { digest } from '../../rules/keys.ts';
import type { AlikeRows } from '../../store/exceptions.ts';
import type { Spooled } from './gather.ts';
import type { EvaluationTarget } from './target.ts';

export const takesAllAlike = ({ alert, check, set }: EvaluationTarget): boolean =>
  check.baseline && !alert.event && set.remembers && alert.when_changed.length === 0;

export function packed(page: Spooled[]): AlikeRows {
  const rows = page.map(([, row]) => row as Row);
  const hashes = Buffer.allocUnsafe(page.length * 32);
  for (const [at, [key, row]] of page.entries()) {
    hashes.write(key, at * 32, 'hex');
    hashes.write(digest(row as Row), at * 32 + 16, 'latin1');
  }
  return { hashes, rows: JSON.stringify(rows), sizes: `{${rows.map(sizeOfRow)}}` };
}
