import { unsetIn } from '../../definitions/alert/alert.ts';
import { unsetMessage } from '../../definitions/yaml/environment.ts';
import { queryBindsOf } from '../../rules/facts.ts';
import { CheckFailure } from '../../rules/failures.ts';
import { bind } from '../../sources/binds.ts';
import type { Context } from '../context.ts';
import { readChanges } from './event-rows.ts';
import { readLapses } from './lapse-rows.ts';
import type { Reading, Subject } from './target.ts';
import { queryFacts } from './target.ts';

/** Streams the rows that a check finds. */
export async function readRows(context: Context, subject: Subject, reading: Reading): Promise<void> {
  const { signal, debug, shares } = reading;
  const { alert, set } = subject;
  const { query, source } = alert;
  if (!query || !source) return reading.onPage([], []);
  const unset = unsetIn(alert, [query.text, alert.inputs, set.inputs]);
  if (unset) throw new CheckFailure(unsetMessage(unset));
  const use = {
    timezone: alert.timezone,
    timeout: alert.timeout,
    signal,
    debug,
    label: shares ? `${alert.name} ${set.name}` : undefined,
  };
  const binds = queryBindsOf(alert, queryFacts(subject));
  if (alert.event) return readChanges(context, subject, reading, use, binds);
  const run = (onPage: Reading['onPage']): Promise<void> =>
    context.source(source).read(use, async (session) => {
      for await (const { columns, rows } of session.stream(bind(query, binds))) await onPage(columns, rows);
    });
  return alert.lapse ? readLapses(subject, reading, run) : run(reading.onPage);
}
