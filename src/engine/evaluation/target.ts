import type { Column, Row, Value } from '../../base/rows.ts';
import type { ActionSet, Alert } from '../../definitions/alert/alert.ts';
import { bindsName } from '../../definitions/alert/statement.ts';
import type { Facts } from '../../rules/payload.ts';
import type { Found } from '../../rules/planner.ts';
import type { AlertRecord } from '../../store/alerts.ts';
import type { CheckRecord } from '../../store/checks.ts';
import type { Sql } from '../../store/database.ts';
import type { Scope } from '../../store/exceptions.ts';
import { checkFacts } from '../checks/facts.ts';
/** One action set of one check. */
export interface EvaluationTarget {
  record: AlertRecord;
  alert: Alert;
  check: CheckRecord;
  set: ActionSet;
  position: number;
  scope: Scope;
}

export type FromChange = Pick<Found, 'extras' | 'changed'>;

export interface RowReader {
  sql: Sql;
  signal?: AbortSignal;
  debug?: (message: string) => void;
  /** Whether it shares the source with other checks, and so gives way when it is slow. */
  shares?: boolean;
  /** It gives way as soon as it is slow. */
  quick?: boolean;
  /** Nothing is kept, so it may take a due time that has not come yet for the present. */
  ahead?: boolean;
  /** Called at least once. */
  onPage(columns: Column[], rows: Row[], change?: FromChange): Promise<void>;
  /** A series that has not lapsed. */
  onAlive?(row: Row, lastSeen: Value): void;
  onFailedChange?(id: string, error: string): void;
}

/** With all that its query is bound with, so that a second look can run it again. */
export function queryFacts({ record, alert, check, set, scope }: EvaluationTarget): Facts['check'] {
  const lastChecked = Math.max((scope.last_checked?.getTime() ?? 0) - alert.lookback, record.applied_at.getTime());
  return {
    ...checkFacts(check, set.name),
    lastChecked: bindsName(alert, 'last_checked') ? lastChecked : undefined,
  };
}
