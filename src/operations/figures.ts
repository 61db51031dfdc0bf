import { outboxLag } from '../engine/changes/capture-monitor.ts';
import type { Context } from '../engine/context.ts';
import { now } from '../store/clock.ts';
import { exceptionsOverTime, FIGURES, type Figure, readFigure } from '../store/figures.ts';
import { gateIsOpen } from '../store/maintenance.ts';
import { capturedSources } from '../store/relays.ts';
import {
  type AwaitedPerson,
  type Durations,
  oldestOpen,
  peopleAwaited,
  timesOpen,
  timesToAnswer,
} from '../store/response-times.ts';
import { alertNamed } from './find.ts';

export const CHART_SPANS = 60;

export type Chart = Awaited<ReturnType<typeof exceptionsOverTime>>;

export async function chartOf(context: Context, name: string, days: number): Promise<Chart> {
  return exceptionsOverTime(
    context.store,
    (await alertNamed(context, name)).record.id,
    new Date((await now(context.store)) - days * 86_400_000),
    CHART_SPANS,
  );
}

export interface Pace {
  open: Durations;
  oldest: Date | null;
  answers: Durations;
  awaited: AwaitedPerson[];
}

/** How long its exceptions stay open and its answers take, and who is being waited for. */
export async function paceOf(context: Context, name: string): Promise<Pace> {
  const { store } = context;
  const { id } = (await alertNamed(context, name)).record;
  const [open, oldest, answers, awaited] = await Promise.all([
    timesOpen(store, id),
    oldestOpen(store, id),
    timesToAnswer(store, id),
    peopleAwaited(store, id),
  ]);
  return { open, oldest, answers, awaited };
}

export async function countOpenRequests({ store }: Context): Promise<number> {
  return (await readFigure(store, 'open_requests'))[0]?.value ?? 0;
}

/** From the store, so every process gives the same. */
export async function figures(context: Context): Promise<{ name: string; help: string; values: Figure[] }[]> {
  const { store } = context;
  const all = await Promise.all(
    Object.entries(FIGURES).map(async ([name, [help]]) => ({
      name,
      help: help as string,
      values: await readFigure(store, name as keyof typeof FIGURES),
    })),
  );
  // During maintenance, no query of ours may run in a source.
  const sources = (await gateIsOpen(store)) ? await capturedSources(store) : [];
  const lags = await Promise.all(
    sources.map(async (source) => ({
      labels: { source },
      lag: await outboxLag(context, source).catch(() => undefined),
    })),
  );
  const of = (field: 'seconds' | 'changes'): Figure[] =>
    lags.flatMap(({ labels, lag }) => (lag ? { labels, value: lag[field] } : []));
  return [
    ...all,
    { name: 'outbox_lag_seconds', help: "The age of the oldest change in a source's outbox", values: of('seconds') },
    { name: 'outbox_changes', help: "The changes in a source's outbox", values: of('changes') },
  ];
}
