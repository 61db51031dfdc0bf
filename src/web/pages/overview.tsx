import { alertLines } from '../../operations/alerts.ts';
import { countOpenRequests } from '../../operations/figures.ts';
import { history } from '../../operations/history.ts';
import { requests } from '../../operations/requests.ts';
import { page } from '../layout.tsx';
import { alertPath, Card, Heading, Table, Time } from '../parts.tsx';
import { ChecksTable, RequestsTable } from '../tables.tsx';
import { routes } from '../visit.ts';

export const overviewPages = routes().get('/', async (c) => {
  const { context } = c.var;
  const [alerts, open, waiting, unfinished] = await Promise.all([
    alertLines(context, false),
    requests(context, { status: ['open'], limit: 10 }),
    countOpenRequests(context),
    history(context, { status: ['pending', 'running', 'delivering'], limit: 10 }),
  ]);
  const failing = alerts.filter(({ failing_since, state }) => failing_since && state !== 'disabled');
  // A change is over once it is handled, and nothing would resolve it.
  const firing = alerts.filter(
    ({ last_check, state, event }) => last_check?.exceptions && state !== 'disabled' && !event,
  );
  const tiles = [
    [
      'Failing',
      failing.length,
      failing.length > 0 ? 'bad' : 'good',
      failing.length > 0 ? '#failing' : '/checks?status=failed',
    ],
    ['Firing', firing.length, firing.length > 0 ? 'warn' : '', '#firing'],
    ['Awaiting an answer', waiting, waiting > 0 ? 'busy' : '', '/requests?status=open'],
    ['Alerts', alerts.length, '', '/alerts'],
  ] as const;
  return page(
    c,
    'Overview',
    <>
      <Heading title="Overview" />
      <div class="tiles">
        {tiles.map(([label, count, tone, href]) => (
          <a class={`tile ${tone}`} href={href}>
            <strong>{count}</strong>
            {label}
          </a>
        ))}
      </div>
      {failing.length > 0 && (
        <div id="failing">
          <Card title="Failing">
            <Table
              head={['Alert', 'Since', 'Cause']}
              rows={failing.map((alert) => [
                <a href={alertPath(alert.name)}>{alert.name}</a>,
                <Time at={alert.failing_since} relative />,
                <a href={`/checks/${alert.last_check?.id}`}>
                  {alert.last_check?.error?.slice(0, 200) ?? 'Its last check'}
                </a>,
              ])}
            />
          </Card>
        </div>
      )}
      <Card
        title="Awaiting an answer"
        aside={waiting > open.length && <a href="/requests?status=open">All {waiting}</a>}
      >
        <RequestsTable requests={open} empty="Nobody is being waited for." />
      </Card>
      <div id="firing">
        <Card title="Firing">
          <Table
            empty="No alert's last check found an exception."
            head={['Alert', 'What it finds', 'Exceptions', 'Checked']}
            rows={firing.map((alert) => [
              <a href={alertPath(alert.name)}>{alert.name}</a>,
              alert.description,
              alert.last_check?.exceptions,
              <Time at={alert.last_checked} relative />,
            ])}
          />
        </Card>
      </div>
      {unfinished.length > 0 && (
        <Card title="Checks under way">
          <ChecksTable checks={unfinished} />
        </Card>
      )}
    </>,
  );
});
