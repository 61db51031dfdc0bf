import { type Column, type Typed, typedRow, type Value } from '../base/rows.ts';
import type { Recheck, RequestAction } from '../definitions/alert/action.ts';
import type { Alert } from '../definitions/alert/alert.ts';
import { columnsAtStake } from '../definitions/alert/recheck.ts';
import { isSameValue } from './keys.ts';
import type { Facts } from './payload.ts';

export interface Changed {
  column: string;
  was: Value;
  now: Value;
}

/** What a second look found, where the row is not as it was. */
export interface Outdated {
  /** None where the row is gone. */
  changes: Changed[];
  /** The row as it is now, where it is still there. */
  row?: Value[];
}

/** Intervals are ages, which grow while a request waits. */
export function comparable(columns: Column[], recheck: Recheck | null): string[] {
  return columns.flatMap(({ name, type }) => (type === 'interval' || recheck?.ignore.includes(name) ? [] : name));
}

export function changesIn(names: string[], then: Record<string, Typed>, now: Record<string, Typed>): Changed[] {
  return names.flatMap((column) => {
    const [before, after] = [then[column], now[column]];
    if (!before || !after || isSameValue(before.type, before.value, after.value)) return [];
    return { column, was: before.value, now: after.value };
  });
}

/** A request that has not ended, or whose outcome a query could not see. */
export interface OpenAsk {
  key: string;
  /** Which of its action set's requests it is, or follows from. */
  ask: number;
  /** Whether a check with other inputs made it. */
  elsewhere: boolean;
  facts: Pick<Facts, 'columns' | 'row'>;
}

/** Which of these requests a row has already. Under other inputs its key may mean another row, so the values must agree too. */
export function waitingAsks(
  alert: Alert,
  requests: RequestAction[],
  open: OpenAsk[],
  { columns, row = [] }: OpenAsk['facts'],
): number[] {
  const isAboutRow = ({ ask, elsewhere, facts }: OpenAsk): boolean => {
    const request = requests[ask];
    if (!elsewhere || !request) return !elsewhere;
    const { recheck, choices } = request.responses;
    const atStake = columnsAtStake(
      alert,
      request,
      choices.flatMap(({ actions }) => actions),
      comparable(columns, recheck),
    );
    return changesIn(atStake, typedRow(facts.columns, facts.row ?? []), typedRow(columns, row)).length === 0;
  };
  return open.filter(isAboutRow).map(({ ask }) => ask);
}
