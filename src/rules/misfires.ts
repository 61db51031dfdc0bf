import type { Schedule } from '../definitions/schedule/schedule.ts';

/** Up to this many misfires in a row get a line each in history. More share one. */
const MAX_SINGLE_LINES = 100;

export interface Missed {
  reason: 'paused' | 'misfired' | 'covered';
  from: number;
  through: number;
  count: number;
}

export interface Account {
  missed: Missed[];
  /** The due time to check now. */
  run?: number;
  /** The last due time that this accounts for. */
  through?: number;
  /** Whether later due times are owed already. */
  more: boolean;
  /** How many due times were later than the threshold, said once the last of them is accounted for. */
  misfires: number;
}

/** Decides what becomes of the due times that have not been accounted for, given oldest first. */
export function accountFor(
  owed: Iterable<number>,
  now: number,
  policy: Schedule['misfire'],
  pauses: readonly [number, number][],
): Account {
  const account: Account = { missed: [], more: false, misfires: 0 };
  const isLate = (time: number): boolean => now - time > policy.threshold;
  const miss = (time: number, reason: Missed['reason']): void => {
    const last = account.missed.at(-1);
    const single = reason !== 'paused' && account.missed.length < MAX_SINGLE_LINES;
    if (last?.reason === reason && !single) Object.assign(last, { through: time, count: last.count + 1 });
    else account.missed.push({ reason, from: time, through: time, count: 1 });
  };

  for (const time of owed) {
    const covering = policy.strategy === 'once' && account.misfires > 0;
    if (account.run !== undefined && !covering) {
      // Under `all`, the misfire is told, and the alert paused, only when the backlog has been worked off.
      return { ...account, more: true, misfires: policy.strategy === 'all' && isLate(time) ? 0 : account.misfires };
    }
    account.through = time;
    if (pauses.some(([from, to]) => time > from && time <= to)) {
      miss(time, 'paused');
      continue;
    }
    if (isLate(time)) account.misfires++;
    if (isLate(time) && policy.strategy === 'skip') {
      miss(time, 'misfired');
      continue;
    }
    if (account.run !== undefined) miss(account.run, 'covered');
    account.run = time;
  }
  return account;
}
