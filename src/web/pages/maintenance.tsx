import type { Child } from 'hono/jsx';
import { endMaintenance, maintenanceStatus, startMaintenance, verify } from '../../operations/maintenance.ts';
import { unplan } from '../../operations/plans.ts';
import { page } from '../layout.tsx';
import { Card, Facts, Field, Heading, Post, Status, Table, Time } from '../parts.tsx';
import { formOf, me, routes, type Visit } from '../visit.ts';

async function maintenancePage(c: Visit, news?: Child): Promise<Response> {
  const { active, started_at, grace_until, expected_end, reason, actor, running, aborted, planned } =
    await maintenanceStatus(c.var.context);
  const rows = aborted.map((check) => [
    <a href={`/checks/${check.id}`}>
      #{check.id} {check.alert}
    </a>,
    check.actor ?? 'schedule',
    <Time at={check.scheduled_for} />,
    check.done,
    [check.left > 0 && `${check.left} actions`, check.unevaluated.length > 0 && 'its query'].filter(Boolean).join(', '),
    <label class="tick">
      <input type="checkbox" name="drop" value={check.id} /> Leave out
    </label>,
  ]);
  return page(
    c,
    'Maintenance',
    <>
      <Heading title="Maintenance" lead="A stop in known time, and an exact resumption.">
        <Post to="/maintenance/verify">Verify that work can run</Post>
      </Heading>
      {news}
      {active ? (
        <Card title="This window">
          <Facts
            of={[
              ['Since', <Time at={started_at} />],
              ['By', actor],
              ['Reason', reason],
              ['Grace until', <Time at={grace_until} />],
              ['Expected to end', expected_end && <Time at={expected_end} />],
              ['Still running', `${running} checks`],
            ]}
          />
          <form method="post" action="/maintenance/end">
            <Table
              head={['Aborted check', 'Actor', 'Due', 'Actions done', 'Left', '']}
              rows={rows}
              empty="No check was aborted."
            />
            <p>
              <button type="submit" class="primary">
                End maintenance and resume
              </button>
            </p>
          </form>
        </Card>
      ) : (
        <Card title="Start a window">
          <form method="post" action="/maintenance/start" class="inline">
            <Field label="Reason" name="reason" />
            <Field label="Grace" name="grace" value="30s" required />
            <Field label="Expected to last" name="for" hint="2h" />
            <Field label={`At (${c.var.context.settings.timezone}; empty for now)`} name="at" type="datetime-local" />
            <button type="submit" class="danger">
              Start
            </button>
          </form>
          <p class="muted">
            New work is held at once. Checks that outlast the grace are aborted, and resume when you end it. The page
            answers when all has stopped.
          </p>
        </Card>
      )}
      {planned.length > 0 && (
        <Card title="Planned">
          <Table
            head={['At', 'By', '']}
            rows={planned.map(({ id, at, actor: by }) => [
              <Time at={at} />,
              by,
              <Post to={`/maintenance/plans/${id}/cancel`}>Call off</Post>,
            ])}
          />
        </Card>
      )}
    </>,
  );
}

export const maintenancePages = routes()
  .get('/maintenance', (c) => maintenancePage(c))
  .post('/maintenance/start', async (c) => {
    const form = await formOf(c);
    const { quiet, busy } = await startMaintenance(
      c.var.context,
      { grace: form.get('grace'), reason: form.get('reason'), for: form.get('for'), at: form.get('at') },
      me(c),
    );
    if (form.get('at')) return c.redirect('/maintenance', 303);
    return maintenancePage(
      c,
      <p class={`banner ${quiet ? 'good' : 'bad'}`} role="status">
        {quiet
          ? 'No query of ours runs in a source, and no command is alive.'
          : `It is not certain that all has stopped: ${busy.join('; ')}.`}
      </p>,
    );
  })
  .post('/maintenance/verify', async (c) => {
    const rows = (await verify(c.var.context)).findings.map(({ name, ok, detail, fix }) => [
      name,
      <Status of={ok ? 'succeeded' : 'failed'} />,
      [detail, fix].filter(Boolean).join('. '),
    ]);
    return maintenancePage(
      c,
      <Card title="The canary">
        <Table head={['Through', 'Outcome', 'Detail']} rows={rows} />
      </Card>,
    );
  })
  .post('/maintenance/end', async (c) => {
    await endMaintenance(c.var.context, (await formOf(c)).all('drop'), me(c));
    return c.redirect('/maintenance', 303);
  })
  .post('/maintenance/plans/:id/cancel', async (c) => {
    await unplan(c.var.context, c.req.param('id'));
    return c.redirect('/maintenance', 303);
  });
