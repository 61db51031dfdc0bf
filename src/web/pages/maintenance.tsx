import type { Child, FC } from 'hono/jsx';
import { counted } from '../../base/counted.ts';
import { Conflict } from '../../operations/find.ts';
import {
  type AbortedCheck,
  awaitQuiet,
  endMaintenance,
  lastVerification,
  type MaintenanceStatus,
  maintenanceStatus,
  maintenanceWindow,
  startMaintenance,
  verify,
} from '../../operations/maintenance.ts';
import { type PlanLine, unplan } from '../../operations/plans.ts';
import type { Finding } from '../../workflows/contract.ts';
import { linked, status as statusColumn } from '../columns.tsx';
import { Field, Form, ForOperators, Post, Submit } from '../forms.tsx';
import { page } from '../layout.tsx';
import { type ListColumn, listOf } from '../list.tsx';
import { Card, Facts, Heading, Time } from '../parts.tsx';
import { formOf, inOwnZone, me, routes } from '../visit.ts';

const Stopped: FC<{ busy?: string[] | null }> = ({ busy }) =>
  busy?.length === 0 ? (
    <p class="banner good" role="status">
      No query of ours runs in a source, and no command is alive.
    </p>
  ) : (
    <div class="banner bad row">
      <p role="status">It is not certain that all has stopped: {busy?.join('; ') ?? 'nobody has looked yet'}.</p>
      <ForOperators>
        <Post to="/maintenance/look">Look again</Post>
      </ForOperators>
    </div>
  );

const ABORTED: ListColumn<AbortedCheck>[] = [
  linked(
    'Aborted check',
    ({ id, alert }) => `#${id} ${alert}`,
    ({ id }) => `/checks/${id}`,
  ),
  { name: 'Actor', value: ({ actor }) => actor ?? 'schedule' },
  { name: 'Due', value: ({ scheduled_for }) => scheduled_for },
  { name: 'Actions done', value: ({ done }) => done },
  {
    name: 'Left',
    value: ({ left, unevaluated }) =>
      [left > 0 && counted(left, 'action'), unevaluated.length > 0 && 'its query'].filter(Boolean).join(', '),
  },
  {
    name: '',
    cell: ({ id }) => (
      <ForOperators>
        <label class="tick">
          <input type="checkbox" name="drop" value={id} /> Leave out
        </label>
      </ForOperators>
    ),
  },
];

const PLANNED: ListColumn<PlanLine>[] = [
  { name: 'At', value: ({ at }) => at },
  { name: 'By', value: ({ actor }) => actor },
  {
    name: '',
    cell: ({ id }) => (
      <ForOperators>
        <Post to={`/maintenance/plans/${id}/cancel`}>Call off</Post>
      </ForOperators>
    ),
  },
];

const detailOf = ({ detail, fix }: Finding): string => [detail, fix].filter(Boolean).join('. ');

const FINDINGS: ListColumn<Finding>[] = [
  { name: 'Through', value: ({ name }) => name },
  statusColumn('Outcome', ({ ok }) => (ok ? 'succeeded' : 'failed')),
  { name: 'Detail', value: detailOf, cell: detailOf },
];

const WindowCard: FC<{ of: MaintenanceStatus; aborted: Child }> = ({
  of: { started_at, actor, reason, grace_until, expected_end, running },
  aborted,
}) => (
  <Card title="This window">
    <Facts
      of={[
        ['Since', <Time at={started_at} />],
        ['By', actor],
        ['Reason', reason],
        ['Grace until', <Time at={grace_until} />],
        ['Expected to end', expected_end && <Time at={expected_end} />],
        ['Still running', counted(running, 'check')],
      ]}
    />
    <Form to="/maintenance/end" class="stack" fields={{ since: String(started_at?.getTime()) }}>
      {aborted}
      <ForOperators>
        <p>
          <Submit kind="primary">End maintenance and resume</Submit>
        </p>
      </ForOperators>
    </Form>
  </Card>
);

export const maintenancePages = routes()
  .get('/maintenance', async (c) => {
    const [status, verified] = await Promise.all([maintenanceStatus(c.var.context), lastVerification(c.var.context)]);
    const [aborted, planned, findings] = await Promise.all([
      // On one page, since a tick would be lost on the way to the next.
      listOf(c, {
        id: 'aborted',
        items: status.aborted,
        columns: ABORTED,
        empty: 'No check was aborted.',
        size: status.aborted.length,
      }),
      listOf(c, { id: 'planned', items: status.planned, columns: PLANNED }),
      listOf(c, { id: 'verified', items: verified?.findings ?? [], columns: FINDINGS }),
    ]);
    return page(
      c,
      'Maintenance',
      <>
        <Heading title="Maintenance" lead={status.active ? undefined : 'No window is open.'}>
          <ForOperators>
            <Post to="/maintenance/verify">Verify that work can run</Post>
          </ForOperators>
        </Heading>
        {status.active ? (
          <>
            <Stopped busy={status.busy} />
            <WindowCard of={status} aborted={aborted.view} />
          </>
        ) : (
          <ForOperators>
            <Card title="Start a window">
              <Form to="/maintenance/start">
                <Field label="Reason" name="reason" />
                <Field label="Grace" name="grace" value="30s" required />
                <Field label="Expected to last" name="for" hint="2h" />
                <Field label="At (empty for now)" name="at" type="datetime-local" />
                <Submit kind="danger">Start</Submit>
              </Form>
              <p class="muted">
                New work is held at once. Checks that outlast the grace are aborted, and resume when you end it. The
                page answers when all has stopped.
              </p>
            </Card>
          </ForOperators>
        )}
        {planned.any && <Card title="Planned">{planned.view}</Card>}
        {verified && (
          <Card title="Last verified" aside={<Time at={new Date(verified.at)} />}>
            {findings.view}
          </Card>
        )}
      </>,
    );
  })
  .post('/maintenance/start', async (c) => {
    const { get } = await formOf(c);
    await startMaintenance(
      c.var.context,
      { grace: get('grace'), reason: get('reason'), for: get('for'), at: inOwnZone(c, get('at')) },
      me(c),
    );
    return c.redirect('/maintenance', 303);
  })
  .post('/maintenance/look', async (c) => {
    await awaitQuiet(c.var.context, await maintenanceWindow(c.var.context));
    return c.redirect('/maintenance', 303);
  })
  .post('/maintenance/verify', async (c) => {
    await verify(c.var.context);
    return c.redirect('/maintenance', 303);
  })
  .post('/maintenance/end', async (c) => {
    const form = await formOf(c);
    const window = await maintenanceWindow(c.var.context);
    if (window && form.get('since') !== String(window.started_at.getTime()))
      throw new Conflict('That window has ended, and this is another one. It was left as it is.');
    await endMaintenance(c.var.context, form.all('drop'), me(c));
    return c.redirect('/maintenance', 303);
  })
  .post('/maintenance/plans/:id/cancel', async (c) => {
    await unplan(c.var.context, c.req.param('id'));
    return c.redirect('/maintenance', 303);
  });
