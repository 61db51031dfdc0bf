import { type AlertLine, alertLines } from '../../operations/alerts.ts';
import { countOpenRequests } from '../../operations/figures.ts';
import { historyList } from '../../operations/history.ts';
import { requestsList } from '../../operations/requests.ts';
import { ALERTS, ago, CHECKS, linked, REQUESTS } from '../columns.tsx';
import { page } from '../layout.tsx';
import { listOf } from '../list.tsx';
import { alertPath, Card, Heading } from '../parts.tsx';
import { routes } from '../visit.ts';

export const overviewPages = routes().get('/', async (c) => {
  const { context } = c.var;
  const [all, waiting] = await Promise.all([alertLines(context, false), countOpenRequests(context)]);
  const alerts = all.filter(({ state }) => state !== 'disabled');
  const failing = alerts.filter(({ failing_since }) => failing_since);
  const firing = alerts.filter(({ open }) => open > 0).sort((a, b) => b.open - a.open);
  const size = 10;
  const [failures, fires, asked, unfinished] = await Promise.all([
    listOf<AlertLine>(c, {
      id: 'failing',
      items: failing,
      size,
      columns: [
        linked(
          'Alert',
          ({ name }) => name,
          ({ name }) => alertPath(name),
        ),
        ago('Since', ({ failing_since }) => failing_since),
        linked(
          'Cause',
          ({ failure }) => failure?.error ?? '',
          ({ failure }) => failure && `/checks/${failure.id}`,
        ),
      ],
    }),
    listOf(c, {
      id: 'firing',
      items: firing,
      size,
      empty: 'No exception is open.',
      columns: ALERTS.filter(({ name }) => !/When|Next/.test(name)),
    }),
    listOf(c, {
      id: 'requests',
      items: requestsList(context, { status: ['open'] }),
      size,
      total: waiting,
      empty: 'Nobody is being waited for.',
      columns: REQUESTS.filter(({ name }) => !/Status|Outcome/.test(name)),
    }),
    listOf(c, {
      id: 'checks',
      items: await historyList(context, { status: ['pending', 'running', 'delivering'] }),
      size,
      columns: CHECKS,
    }),
  ]);
  const tiles = [
    ['Failing', failing.length, failing.length > 0 ? 'bad' : 'good', '/alerts?state=failing'],
    ['Firing', firing.length, firing.length > 0 ? 'warn' : '', '/alerts?state=firing'],
    ['Awaiting an answer', waiting, waiting > 0 ? 'busy' : '', '/requests?status=open'],
    ['Alerts', all.length, '', '/alerts'],
  ] as const;
  return page(
    c,
    'Overview',
    <>
      <Heading title="Overview" />
      <div class="tiles">
        {tiles.map(([label, count, tone, href]) => (
          <a class={`tile ${tone}`} href={href}>
            <strong>{count.toLocaleString('en')}</strong>
            {label}
          </a>
        ))}
      </div>
      {failures.any && <Card title="Failing">{failures.view}</Card>}
      <Card title="Firing">{fires.view}</Card>
      <Card title="Awaiting an answer">{asked.view}</Card>
      {unfinished.any && <Card title="Checks under way">{unfinished.view}</Card>}
    </>,
  );
});
