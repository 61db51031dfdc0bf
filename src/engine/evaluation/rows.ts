import { unsetIn } from '../../definitions/alert/alert.ts';
import { textsOf } from '../../definitions/alert/statement.ts';
import { unsetMessage } from '../../definitions/yaml/environment.ts';
import { queryBindsOf } from '../../rules/facts.ts';
import { CheckFailure } from '../../rules/failures.ts';
import { bind } from '../../sources/binds.ts';
import type { Context } from '../context.ts';
import { inQuerySession } from '../query.ts';
import { readChanges } from './event-rows.ts';
import { readLapses } from './lapse-rows.ts';
import type { EvaluationTarget, RowReader } from './target.ts';
import { queryFacts } from './target.ts';

/** Streams the rows that a check finds. */
export async function readRows(context: Context, target: EvaluationTarget, reader: RowReader): Promise<void> {
  const { signal, debug, shares, quick } = reader;
  const { alert, set } = target;
  const { query, source } = alert;
  if (!query || !source) return reader.onPage([], []);
  const unset = unsetIn(alert, [textsOf(alert), alert.inputs, set.inputs]);
  if (unset) throw new CheckFailure(unsetMessage(unset));
  const use = {
    timezone: alert.timezone,
    timeout: alert.timeout,
    signal,
    debug,
    quick,
    label: shares ? `${alert.name} ${set.name}` : undefined,
  };
  const binds = queryBindsOf(alert, queryFacts(target));
  if (alert.event) return readChanges(context, target, reader, use, binds);
  const run = (onPage: RowReader['onPage']): Promise<void> =>
    inQuerySession(context, alert, { ...use, binds }, async (session) => {
      for await (const { columns, rows } of session.stream(bind(query, binds))) await onPage(columns, rows);
    });
  return alert.lapse ? readLapses(target, reader, run) : run(reader.onPage);
}
