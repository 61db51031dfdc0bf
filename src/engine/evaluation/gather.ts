import { randomUUID } from 'node:crypto';
import { type Column, type Row, sizeOfRow, type Value } from '../../base/rows.ts';
import { CheckFailure, OverLimit } from '../../rules/failures.ts';
import { Fingerprints } from '../../rules/fingerprints.ts';
import { dueBefore } from '../../rules/judge.ts';
import { type Digest, digest, keyHasher, toHex } from '../../rules/keys.ts';
import { announcesResolved, Planner, requestsOf } from '../../rules/planner.ts';
import { undeliveredOf } from '../../store/actions.ts';
import { now } from '../../store/clock.ts';
import { fingerprintsOf } from '../../store/exceptions.ts';
import { owedAsks } from '../../store/requests.ts';
import type { Context } from '../context.ts';
import { readRows } from './rows.ts';
import { Spool } from './spool.ts';
import { type EvaluationTarget, type FromChange, queryFacts, type RowReader } from './target.ts';

/** The source failed, or the query did. Unlike a failure of the store, this counts against `retries`. */
export class QueryFailure extends Error {}

/** A key in hex, a row, and its change if it came from one. A change that gave no row has none. */
export type Spooled = [key: string, row: Row | null, change?: FromChange];

export interface Gathered {
  columns: Column[];
  rows: number;
  queriedAt: number;
  dueTime: number;
  /** Rows that the planner has to judge. Known ones are only marked in `known`. */
  spool: Spool<Spooled>;
  known: Fingerprints;
  /** The actions that were pending when the query began. */
  pending: string[];
  planner: Planner;
  /** For a lapse: by key, when each open series that has not lapsed was last seen. */
  alive: Map<string, Value>;
  /** By id, the changes that the query failed on. */
  failedChanges: Map<string, string>;
}

/** Runs the query and sifts its rows. It writes nothing, and the caller closes the spool. */
export async function gather(
  context: Context,
  target: EvaluationTarget,
  reader: Omit<RowReader, 'onPage'>,
): Promise<Gathered> {
  const { alert, check, set, position, scope } = target;
  const { sql } = reader;
  const queriedAt = await now(sql);
  const dueTime = Math.min(check.scheduled_for.getTime(), reader.ahead ? Number.POSITIVE_INFINITY : queriedAt);
  const undelivered = await undeliveredOf(sql, scope.id);
  const pending = [...undelivered].filter(([, waiting]) => waiting).map(([id]) => id);
  const due = set.repeat.map((gap) => dueBefore(dueTime, gap, alert.timezone));
  // An exception resolves with its last row, so then a change to the row is worth a write.
  const followsRows = alert.when_changed.length > 0 || announcesResolved(set);
  const known = new Fingerprints(
    set.remembers
      ? await fingerprintsOf(sql, scope, due, [...undelivered.keys()], alert.when_changed, followsRows)
      : Buffer.alloc(0),
    followsRows,
  );
  const keys = alert.when_changed.length > 0 ? new Set<Digest>() : undefined;
  const owed = set.remembers && requestsOf(set).length > 0 ? await owedAsks(sql, scope.id) : undefined;
  const spool = new Spool<Spooled>();
  let begun: { columns: Column[]; planner: Planner; keyOf: (row: Row) => Digest } | undefined;
  let count = 0;

  async function onPage(columns: Column[], rows: Row[], change?: FromChange): Promise<void> {
    begun ??= {
      columns,
      keyOf: keyHasher(set.key, columns),
      planner: new Planner({
        alert,
        set,
        position,
        columns,
        check: queryFacts(target),
        allowance: alert.limits.actions - check.actions + check.resolutions,
        newId: randomUUID,
      }),
    };
    count += rows.length;
    if (count > alert.limits.rows) {
      throw new OverLimit(
        `the query returned more than ${alert.limits.rows} rows, so nothing was sent. Narrow it, or raise "limits: {rows: …}".`,
      );
    }
    const { planner, keyOf } = begun;
    const unsettled: Spooled[] = [];
    for (const row of rows) {
      const key = keyOf(row);
      if (keys?.has(key))
        throw new CheckFailure(
          `two rows have the same ${set.key.join(', ')}, so "when_changed" cannot tell which has changed. Nothing was sent. Add a column to "key", or give one row for each.`,
        );
      keys?.add(key);
      planner.see(row);
      if (!known.see(key, followsRows ? digest(row) : undefined) || (owed?.size && owed.has(toHex(key))))
        unsettled.push(change ? [toHex(key), row, change] : [toHex(key), row]);
    }
    if (change && rows.length === 0 && planner.announcesNothingFound) unsettled.push(['', null, change]);
    const ofChange = sizeOfRow(Object.values(change?.extras ?? {}).map(({ value }) => value));
    await spool.add(
      unsettled,
      unsettled.reduce((sum, [, row]) => sum + sizeOfRow(row ?? []) + ofChange, 0),
    );
  }

  const alive = new Map<string, Value>();
  const onAlive = (row: Row, lastSeen: Value): void => {
    const key = begun?.keyOf(row) as Digest;
    if (known.has(key)) alive.set(toHex(key), lastSeen);
  };
  const failedChanges = new Map<string, string>();
  try {
    await readRows(context, target, {
      ...reader,
      onPage,
      onAlive,
      onFailedChange: (id, error) => failedChanges.set(id, error),
    });
  } catch (cause) {
    await spool.close();
    throw cause instanceof CheckFailure ? cause : new QueryFailure(context.explain(cause), { cause });
  }
  const { columns, planner } = begun as NonNullable<typeof begun>;
  return { columns, planner, rows: count, queriedAt, dueTime, spool, known, pending, alive, failedChanges };
}
