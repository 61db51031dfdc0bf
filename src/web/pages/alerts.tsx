import type { FC } from 'hono/jsx';
import { type AlertDetail, alertLines, pauseOrResume, showAlert, silence } from '../../operations/alerts.ts';
import { submitCheck } from '../../operations/checks.ts';
import { dryRunApplied } from '../../operations/dry-run.ts';
import { chartOf } from '../../operations/figures.ts';
import { history } from '../../operations/history.ts';
import { openExceptions } from '../../operations/why.ts';
import { REASONS } from '../../rules/judge.ts';
import { ExceptionsChart } from '../chart.tsx';
import { page } from '../layout.tsx';
import { alertPath, brief, Card, Facts, Field, Heading, Post, Status, Table, Tabs, Time } from '../parts.tsx';
import { ActionSetCard, AlertState, ChecksTable, pairs } from '../tables.tsx';
import { MessageView } from '../trace.tsx';
import { formOf, me, routes } from '../visit.ts';

const RANGES = { 1: 'Day', 7: 'Week', 30: 'Month', 365: 'Year' };

const Controls: FC<{ alert: AlertDetail }> = ({ alert }) => (
  <div class="columns">
    <Card title={alert.event ? 'Try a change' : 'Check now'}>
      <form method="post" action={`${alertPath(alert.name)}/${alert.event ? 'preview' : 'check'}`} class="inline">
        {alert.inputs.map(({ name, type, hint, required }) => (
          <Field label={`${name} (${type})`} name={`input.${name}`} hint={hint} required={required} />
        ))}
        {!alert.event && alert.state !== 'disabled' && (
          <button type="submit" class="primary">
            Check now
          </button>
        )}
        <button type="submit" formaction={`${alertPath(alert.name)}/preview`}>
          Preview
        </button>
      </form>
      <p class="muted">A preview runs the query and shows the messages. It sends and changes nothing.</p>
    </Card>
    <Card title="Silence">
      <form method="post" action={`${alertPath(alert.name)}/silence`} class="inline">
        <Field label="For" name="for" value="2h" required />
        {alert.key.length > 0 && <Field label={`Only ${alert.key.join(', ')}`} name="key" hint="all" />}
        <button type="submit">Silence</button>
      </form>
      {alert.silences.map(({ key, until, actor }) => (
        <div class="row">
          <span>
            {key ?? 'All'} until <Time at={until} />
            {actor && `, by ${actor}`}
          </span>
          <Post to={`${alertPath(alert.name)}/silence`} fields={{ for: '0', key: key ?? '' }}>
            End
          </Post>
        </div>
      ))}
      {alert.silences.length === 0 && (
        <p class="muted">Checks go on. What is still there afterwards is reported then.</p>
      )}
    </Card>
  </div>
);

export const alertPages = routes()
  .get('/alerts', async (c) => {
    const rows = (await alertLines(c.var.context, false)).map((alert) => [
      <>
        <a href={alertPath(alert.name)}>{alert.name}</a>
        <div class="muted">{alert.description}</div>
      </>,
      <AlertState of={alert} />,
      alert.schedule,
      <Time at={alert.last_checked} relative />,
      alert.last_check?.exceptions,
      <Time at={alert.next[0]} relative />,
    ]);
    return page(
      c,
      'Alerts',
      <>
        <Heading title="Alerts" />
        <Card>
          <Table
            head={['Alert', 'State', 'When', 'Checked', 'Exceptions', 'Next']}
            rows={rows}
            empty="No alert has been applied. Alerts are files: see rowbell new."
          />
        </Card>
      </>,
    );
  })
  .get('/alerts/:name', async (c) => {
    const { context } = c.var;
    const name = c.req.param('name');
    const days = Object.keys(RANGES).find((each) => each === c.req.query('days')) ?? '7';
    const alert = await showAlert(context, name);
    const [chart, open, checks] = await Promise.all([
      chartOf(context, name, Number(days)),
      openExceptions(context, name, 100),
      history(context, { alert: name, limit: 10 }),
    ]);
    const tabs = Object.entries(RANGES).map(([each, text]) => ({
      href: `?days=${each}`,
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
          <Post to={`${alertPath(name)}/${alert.paused ? 'resume' : 'pause'}`}>
            {alert.paused ? 'Resume' : 'Pause'}
          </Post>
        </Heading>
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
          <Card title="Exceptions over time" aside={<Tabs label="Range" tabs={tabs} />}>
            <ExceptionsChart chart={chart} />
          </Card>
        </div>
        {open.map((scope) => (
          <Card
            title={`Open exceptions: ${scope.count}`}
            aside={<span class="muted">{[scope.action_set, pairs(scope.inputs)].filter(Boolean).join(' · ')}</span>}
          >
            <Table
              head={[...scope.columns, 'First seen', 'Reason']}
              rows={scope.rows.map((row) => [
                ...scope.columns.map((column) => brief(row.values[column])),
                <Time at={row.first_seen} relative />,
                <Status of={row.reason} title={REASONS[row.reason]} />,
              ])}
            />
          </Card>
        ))}
        <Controls alert={alert} />
        {alert.query && (
          <Card title="Query">
            <pre>{alert.query}</pre>
          </Card>
        )}
        <Card title="Latest checks" aside={<a href={`/checks?alert=${encodeURIComponent(name)}`}>All</a>}>
          <ChecksTable checks={checks} empty="It has not been checked yet." />
        </Card>
      </>,
    );
  })
  .post('/alerts/:name/check', async (c) => {
    const { id } = await submitCheck(
      c.var.context,
      c.req.param('name'),
      { inputs: (await formOf(c)).group('input') },
      me(c),
    );
    return c.redirect(`/checks/${id}`, 303);
  })
  .post('/alerts/:name/preview', async (c) => {
    const name = c.req.param('name');
    const { action_sets, messages, exceptions, actions } = await dryRunApplied(
      c.var.context,
      name,
      { inputs: (await formOf(c)).group('input') },
      20,
    );
    return page(
      c,
      `Preview of ${name}`,
      <>
        <Heading
          title="Preview"
          above={[alertPath(name), name]}
          lead={`Exceptions: ${exceptions}. Actions: ${actions}. Nothing was sent or changed.`}
        />
        {action_sets.map((set) => (
          <ActionSetCard set={set} />
        ))}
        {messages.map((message) => (
          <Card title={message.name}>
            <MessageView of={message} />
          </Card>
        ))}
      </>,
    );
  })
  .post('/alerts/:name/silence', async (c) => {
    const form = await formOf(c);
    await silence(c.var.context, c.req.param('name'), { key: form.get('key'), duration: form.get('for') ?? '' }, me(c));
    return c.redirect(alertPath(c.req.param('name')), 303);
  });

for (const kind of ['pause', 'resume'] as const) {
  alertPages.post(`/alerts/:name/${kind}`, async (c) => {
    await pauseOrResume(c.var.context, kind, { alert: c.req.param('name') }, me(c));
    return c.redirect(alertPath(c.req.param('name')), 303);
  });
}
