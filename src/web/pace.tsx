// An alert as its owner sees it.

import type { Child } from 'hono/jsx';
import { counted } from '../base/counted.ts';
import { paceOf } from '../operations/figures.ts';
import type { AwaitedPerson, Durations } from '../store/response-times.ts';
import { ago, linked } from './columns.tsx';
import { listOf } from './list.tsx';
import { Facts, span, Time } from './parts.tsx';
import { seesAll, type Visit } from './visit.ts';

function usually({ count, median, most }: Durations, noun: string): Child {
  if (median === null || most === null) return null;
  return (
    <>
      {span(median)}{' '}
      <span class="muted">
        {count > 1 ? `is the median; nine in ten took at most ${span(most)}. ` : ''}From the latest{' '}
        {counted(count, noun)}.
      </span>
    </>
  );
}

export async function paceView(c: Visit, name: string): Promise<Child> {
  const { open, oldest, answers, awaited } = await paceOf(c.var.context, name);
  const people = await listOf<AwaitedPerson>(c, {
    id: 'awaited',
    items: awaited,
    size: 10,
    columns: [
      linked(
        'Waiting for',
        ({ person }) => person,
        ({ person }) =>
          seesAll(c) ? `/requests?${new URLSearchParams({ status: 'open', alert: name, person })}` : undefined,
      ),
      { name: 'Requests', value: ({ requests }) => requests },
      ago('Since', ({ since }) => since),
      ago('Next deadline', ({ deadline }) => deadline),
    ],
  });
  return (
    <>
      <Facts
        of={[
          ['Oldest open', oldest && <Time at={oldest} relative />],
          ['Stays open', usually(open, 'resolved exception') ?? <span class="muted">None has resolved yet.</span>],
          ['An answer takes', usually(answers, 'answer')],
        ]}
      />
      {people.any && people.view}
    </>
  );
}
