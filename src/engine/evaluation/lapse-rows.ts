import { take } from '../../base/iterables.ts';
import { type Column, type Row, sizeOfRow } from '../../base/rows.ts';
import { mergeSpans } from '../../base/spans.ts';
import { formatDuration } from '../../base/time.ts';
import { dueTimes, excludedSpans } from '../../rules/calendar/index.ts';
import { indexesOf } from '../../rules/failures.ts';
import { hasLapsed, type LapseContext, readLastSeen, readPeriod } from '../../rules/lapses.ts';
import { lastScheduledStart } from '../../store/checks.ts';
import { now } from '../../store/clock.ts';
import type { Sql } from '../../store/database.ts';
import { maintenanceSpans } from '../../store/maintenance.ts';
import { Spool } from './spool.ts';
import type { EvaluationTarget, RowReader } from './target.ts';

const LOOK_BACK = 400 * 86_400_000;

export function lapseColumns(columns: Column[]): Column[] {
  return [...columns, { name: 'record_count', type: 'integer' }, { name: 'silent_for', type: 'interval' }];
}

async function lapseContextOf(
  sql: Sql,
  { alert, check, scope }: EvaluationTarget,
  hasPeriod: boolean,
  largestPeriod: number,
  time: number,
): Promise<LapseContext> {
  const { schedule, lapse } = alert;
  const [next = 0, after = 0] = schedule ? take(dueTimes(schedule, time), 2) : [];
  return {
    now: time,
    since: lapse?.since ?? (hasPeriod ? 'period' : 'last-check'),
    minPeriod: lapse?.min_period ?? 0,
    largestPeriod,
    // Checks that catch up run seconds apart, which is no time for data to have come.
    lastCheck:
      check.cause === 'schedule'
        ? await lastScheduledStart(sql, check, scope.id, new Date(time - (after - next) / 2))
        : undefined,
    pace: Math.max(0, after - next),
    excused: mergeSpans([
      ...(await maintenanceSpans(sql, time - LOOK_BACK)),
      ...(schedule ? excludedSpans(schedule, time - LOOK_BACK, time) : []),
    ]),
  };
}

/** Turns the series that `query` reads into the rows of those that have lapsed. */
export async function readLapses(
  target: EvaluationTarget,
  reader: RowReader,
  query: (onPage: RowReader['onPage']) => Promise<void>,
): Promise<void> {
  const { alert, check } = target;
  const began = await now(reader.sql);
  // All must be read before any is judged, since the largest period may be the measure.
  const series = new Spool<Row>();
  let columns: Column[] = [];
  let period = -1;
  let largest = 0;
  try {
    await query(async (read, rows) => {
      columns = read;
      period = read.findIndex(({ name }) => name === 'period');
      for (const row of rows) largest = Math.max(largest, readPeriod(row[period] ?? null));
      await series.add(
        rows,
        rows.reduce((sum, row) => sum + sizeOfRow(row), 0),
      );
    });
    const [seen = 0] = indexesOf(
      ['last_seen'],
      columns.map(({ name }) => name),
    );
    const judging = await lapseContextOf(
      reader.sql,
      target,
      period >= 0,
      largest,
      check.cause === 'manual' ? check.scheduled_for.getTime() : began,
    );
    const extended = lapseColumns(columns);
    await reader.onPage(extended, []);
    for await (const page of series.pages((page) => page)) {
      const lapsed: Row[] = [];
      for (const row of page) {
        const lastSeen = readLastSeen(row[seen] ?? null, alert.timezone);
        if (!hasLapsed(lastSeen, readPeriod(row[period] ?? null), judging)) reader.onAlive?.(row, row[seen] ?? null);
        else
          lapsed.push([
            ...row,
            '0',
            lastSeen === null ? null : formatDuration(Math.round((judging.now - lastSeen) / 1000) * 1000),
          ]);
      }
      await reader.onPage(extended, lapsed);
    }
  } finally {
    await series.close();
  }
}
