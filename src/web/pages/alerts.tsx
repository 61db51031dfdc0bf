import type { Child, FC } from 'hono/jsx';
import { counted } from '../../base/counted.ts';
import {
  type AlertDetail,
  type AlertLine,
  alertLines,
  pauseOrResume,
  showAlert,
  silence,
  statesOf,
  unsilence,
} from '../../operations/alerts.ts';
import { type OpenRow, openLists } from '../../operations/exceptions.ts';
import { chartOf } from '../../operations/figures.ts';
import { historyList } from '../../operations/history.ts';
import { ExceptionsChart } from '../chart.tsx';
import { ALERTS, AlertState, ago, CHECKS, pairs, reasonColumn, valueColumns } from '../columns.tsx';
import { anyOf, Field, Form, ForOperators, Post, Submit } from '../forms.tsx';
import { page } from '../layout.tsx';
import { type ListColumn, linkWith, listOf } from '../list.tsx';
import { paceView } from '../pace.tsx';
import { alertPath, Card, Facts, Heading, Tabs, Time } from '../parts.tsx';
import { formOf, localPath, me, routes } from '../visit.ts';
import { TryForm } from './preview.tsx';

const RANGES = { 1: 'Day', 7: 'Week', 30: 'Month', 365: 'Year' };
const STATES = ['firing', 'failing', 'active', 'paused', 'silenced', 'disabled'];

export const mentions = ({ name, description }: AlertLine, text: string): boolean =>
  `${name}\n${description ?? ''}`.toLowerCase().includes(text.toLowerCase());

function isIn(alert: AlertLine, state: string): boolean {
  const live = alert.state !== 'disabled';
  return [...statesOf(alert), live && alert.open > 0 && 'firing', live && alert.failing_since && 'failing'].includes(
    state,
  );
}

const silenceColumns = (alert: string): ListColumn<AlertDetail['silences'][number]>[] => [
  { name: 'Silenced', value: ({ key }) => key ?? 'All' },
  { name: 'Until', value: ({ until }) => until },
  { name: 'By', value: ({ actor }) => actor },
  {
    name: '',
    cell: ({ id }) => (
      <ForOperators>
        <Post to={`${alertPath(alert)}/unsilence`} fields={{ id: String(id) }}>
          End
        </Post>
      </ForOperators>
    ),
  },
];

const SilenceCard: FC<{ alert: AlertDetail; list: Child }> = ({ alert, list }) => (
  <Card title="Silence">
    <ForOperators>
      <Form to={`${alertPath(alert.name)}/silence`}>
        <Field label="For" name="for" value="2h" required />
        {alert.key.length > 0 && <Field label={`Only ${alert.key.join(', ')}`} name="key" hint="all" />}
        <Submit>Silence</Submit>
      </Form>
    </ForOperators>
    {alert.silences.length > 0 ? (
      list
    ) : (
      <p class="muted">Under a silence, checks go on. What is still there afterwards is reported then.</p>
    )}
  </Card>
);

export const alertPages = routes()
  .get('/alerts', async (c) => {
    const [name = '', state, owner] = ['name', 'state', 'owner'].map((each) => c.req.query(each)?.trim() || undefined);
    const all = await alertLines(c.var.context, false);
    const { view } = await listOf(c, {
      id: 'alerts',
      items: all.filter(
        (alert) => mentions(alert, name) && (!state || isIn(alert, state)) && (!owner || alert.owner.includes(owner)),
      ),
      columns: ALERTS,
      empty:
        all.length > 0 ? 'There are no such alerts.' : 'No alert has been applied. Alerts are files: see rowbell new.',
    });
    return page(
      c,
      'Alerts',
      <>
        <Heading title="Alerts" />
        <Card>
          <Form to="/alerts" get>
            <Field label="Name" name="name" value={name} hint="any" />
            <Field label="State" name="state" value={state} options={anyOf(STATES)} />
            <Field
              label="Owner"
              name="owner"
              value={owner}
              options={anyOf([...new Set(all.flatMap((alert) => alert.owner))].sort())}
            />
            <Submit>Filter</Submit>
          </Form>
          {view}
        </Card>
      </>,
    );
  })
  .get('/alerts/:name', async (c) => {
    const { context } = c.var;
    const name = c.req.param('name');
    const days = Object.keys(RANGES).find((each) => each === c.req.query('days')) ?? '7';
    const alert = await showAlert(context, name);
    const lists = (await openLists(context, name)).map(async (scope) => ({
      scope,
      list: await listOf<OpenRow>(c, {
        id: `exceptions-${scope.scope}`,
        items: scope.rows,
        total: scope.count,
        size: 25,
        columns: [
          ...valueColumns(scope.columns, scope.scope),
          ago('First seen', ({ first_seen }) => first_seen, 'first_seen'),
          reasonColumn(),
        ],
      }),
    }));
    const [silences, open, chart, pace, checks] = await Promise.all([
      listOf(c, { id: 'silences', items: alert.silences, columns: silenceColumns(name), size: 5 }),
      Promise.all(lists),
      chartOf(context, name, Number(days)),
      paceView(c, name),
      historyList(context, { alert: name }).then((items) =>
        listOf(c, {
          id: 'checks',
          items,
          size: 10,
          empty: 'It has not been checked yet.',
          columns: CHECKS.filter((column) => column.name !== 'Alert'),
        }),
      ),
    ]);
    const tabs = Object.entries(RANGES).map(([each, text]) => ({
      href: linkWith(c, { days: each }, 'chart'),
      text,
      current: each === days,
    }));
    return page(
      c,
      name,
      <>
        <Heading
          title={
            <>
              {name} <AlertState of={alert} />
            </>
          }
          above={['/alerts', 'Alerts']}
          lead={alert.description}
        >
          <ForOperators>
            <Post to={`${alertPath(name)}/${alert.paused ? 'resume' : 'pause'}`}>
              {alert.paused ? 'Resume' : 'Pause'}
            </Post>
          </ForOperators>
        </Heading>
        {c.req.query('unfound') !== undefined && (
          <p class="banner" role="status">
            No check has found the key that you have just silenced. If it is mistyped, that silences nothing.
          </p>
        )}
        {alert.failure && (
          <p class="banner bad">
            Failing since <Time at={alert.failing_since} />:{' '}
            <a href={`/checks/${alert.failure.id}`}>{alert.failure.error}</a>
          </p>
        )}
        <div class="columns">
          <ForOperators>
            <Card title={alert.event ? 'Try a change' : 'Try it'}>
              <TryForm alert={alert} inputs={(await formOf(c)).group('input')} />
              <p class="muted">A preview runs the query and shows the messages. It sends and changes nothing.</p>
            </Card>
          </ForOperators>
          <SilenceCard alert={alert} list={silences.view} />
        </div>
        {open.map(({ scope, list }) => (
          <Card
            title={counted(scope.count, 'open exception') + (pairs(scope.inputs) && ' under other inputs')}
            aside={
              <span class="muted">
                {[scope.action_set, pairs(scope.inputs), ''].join(' ')}as of <Time at={scope.checked} />
              </span>
            }
          >
            {list.view}
          </Card>
        ))}
        {open.length === 0 && alert.open > 0 && (
          <p class="banner">
            It last found {counted(alert.open, 'exception')}. It remembers none, so they are under its checks.
          </p>
        )}
        <div class="columns">
          <Card title="How long things take">{pace}</Card>
          <div id="chart" class="fill">
            <Card title="Exceptions over time" aside={<Tabs label="Range" tabs={tabs} />}>
              <ExceptionsChart chart={chart} />
            </Card>
          </div>
        </div>
        <Card title="Checks">{checks.view}</Card>
        <div class="columns">
          <Card title="About">
            <Facts
              of={[
                ['When', alert.schedule],
                [
                  'Next',
                  alert.next.length > 0 &&
                    alert.next.map((at) => (
                      <div>
                        <Time at={at} />
                      </div>
                    )),
                ],
                ['Checked', <Time at={alert.last_checked} relative />],
                ['Owner', alert.owner.join(', ')],
                ['Source', alert.source],
                ['Key', alert.key.join(', ')],
                ['Queue', alert.queue],
              ]}
            />
          </Card>
          {alert.query && (
            <Card title="Query">
              <pre>{alert.query}</pre>
            </Card>
          )}
        </div>
      </>,
    );
  })
  .post('/alerts/:name/silence', async (c) => {
    const form = await formOf(c);
    const { warning } = await silence(
      c.var.context,
      c.req.param('name'),
      { key: form.get('key'), duration: form.get('for') ?? '' },
      me(c),
    );
    return c.redirect(alertPath(c.req.param('name')) + (warning ? '?unfound' : ''), 303);
  })
  .post('/alerts/:name/unsilence', async (c) => {
    const form = await formOf(c);
    await unsilence(c.var.context, c.req.param('name'), form.get('id') ?? '');
    return c.redirect(localPath(form.get('back')?.split('?')[0]) ?? alertPath(c.req.param('name')), 303);
  });

for (const kind of ['pause', 'resume'] as const) {
  alertPages.post(`/alerts/:name/${kind}`, async (c) => {
    await pauseOrResume(c.var.context, kind, { alert: c.req.param('name') }, me(c));
    return c.redirect(alertPath(c.req.param('name')), 303);
  });
}
