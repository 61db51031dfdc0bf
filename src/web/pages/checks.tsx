import { counted } from '../../base/counted.ts';
import { listsOfCheck } from '../../operations/check-lists.ts';
import { cancel, retry } from '../../operations/checks.ts';
import { checkNumbered } from '../../operations/find.ts';
import { historyList, took } from '../../operations/history.ts';
import { describeCounts } from '../../rules/judge.ts';
import { CHECK_STATUSES, isUnfinished } from '../../store/checks.ts';
import { ACTIONS, CHECKS, pairs, REQUESTS, reasonColumn, valueColumns } from '../columns.tsx';
import { anyOf, Field, Form, ForOperators, Post, Submit } from '../forms.tsx';
import { page } from '../layout.tsx';
import { listOf } from '../list.tsx';
import { alertPath, Card, Facts, Heading, Status, Time } from '../parts.tsx';
import { orRejected } from '../refusals.tsx';
import { workflowLink } from '../trace.tsx';
import { formOf, me, routes } from '../visit.ts';

export const checkPages = routes()
  .get('/checks', async (c) => {
    const [alert, from, to] = ['alert', 'from', 'to'].map((name) => c.req.query(name)?.trim() || undefined);
    const status = CHECK_STATUSES.find((each) => each === c.req.query('status'));
    const items = await orRejected(
      c,
      '/checks',
      () => historyList(c.var.context, { alert, from, to, zone: c.var.zone, status: status && [status] }),
      'alert',
    );
    const checks =
      items && (await listOf(c, { id: 'checks', items, columns: CHECKS, empty: 'There are no such checks.' }));
    return page(
      c,
      'Checks',
      <>
        <Heading title="Checks" />
        <Card>
          <Form to="/checks" get>
            <Field label="Alert" name="alert" value={alert} hint="any" />
            <Field label="Status" name="status" value={status} options={anyOf(CHECK_STATUSES)} />
            <Field label="From" name="from" type="date" value={from} />
            <Field label="To" name="to" type="date" value={to} />
            <Submit>Filter</Submit>
          </Form>
          {checks?.view}
        </Card>
      </>,
    );
  })
  .get('/misfires', async (c) => {
    const items = await historyList(c.var.context, { status: ['misfired', 'skipped'] });
    const columns = CHECKS.filter(({ name }) => !/Took|Exceptions|Actions/.test(name));
    const { view } = await listOf(c, { id: 'misfires', items, columns, empty: 'Every due time has run.' });
    return page(
      c,
      'Misfires',
      <>
        <Heading title="Misfires" lead="Due times that did not run, and why." />
        <Card>{view}</Card>
      </>,
    );
  })
  .get('/checks/:id', async (c) => {
    const check = await checkNumbered(c.var.context, c.req.param('id'));
    const { id, alert, status } = check;
    const lists = await listsOfCheck(c.var.context, id);
    const rows = lists.sets
      .filter(({ columns }) => columns.length > 0)
      .map(async (set) => ({
        set,
        list: await listOf(c, {
          id: `rows-${set.position + 1}`,
          items: set.rows,
          columns: [
            ...valueColumns(
              set.columns.map(({ name }) => name),
              set.scope_id,
            ),
            reasonColumn(),
          ],
          empty:
            set.exceptions > 0
              ? 'All that it found was known already. Only rows that were acted on or held back are kept.'
              : 'The query found nothing.',
        }),
      }));
    const [sets, actions, asked, started, log] = await Promise.all([
      Promise.all(rows),
      listOf(c, { id: 'actions', items: lists.actions, columns: ACTIONS }),
      listOf(c, { id: 'requests', items: lists.requests, columns: REQUESTS }),
      listOf(c, { id: 'started', items: lists.started, columns: CHECKS }),
      listOf(c, {
        id: 'log',
        items: lists.log,
        columns: [
          { name: 'At', sort: 'at', value: ({ at }) => at },
          {
            name: 'What happened',
            value: ({ message }) => message,
            cell: ({ message }) => <span class="text">{message}</span>,
          },
        ],
      }),
    ]);
    if (isUnfinished(check) && !(status === 'pending' && check.run_at))
      c.header('Refresh', status === 'delivering' ? '5' : '2');
    return page(
      c,
      `Check ${id}`,
      <>
        <Heading
          title={
            <>
              Check {id} <Status of={status} />
            </>
          }
          above={[alertPath(alert), alert]}
        >
          <ForOperators>
            {['failed', 'aborted', 'misfired'].includes(status) && !check.purged_at && check.due_times === 1 && (
              <Post to={`/checks/${id}/retry`} kind="primary">
                Retry
              </Post>
            )}
            {isUnfinished(check) && (
              <Post to={`/checks/${id}/cancel`} kind="danger">
                Cancel
              </Post>
            )}
          </ForOperators>
        </Heading>
        {check.error && <p class={`banner ${status === 'failed' ? 'bad' : ''}`}>{check.error}</p>}
        <Card>
          <Facts
            of={[
              [
                'Due',
                <>
                  <Time at={check.scheduled_for} />
                  {check.covers_through && (
                    <>
                      {' '}
                      to <Time at={check.covers_through} />
                    </>
                  )}
                </>,
              ],
              ['Runs at', status === 'pending' && check.run_at && <Time at={check.run_at} />],
              ['Started', check.started_at && <Time at={check.started_at} />],
              ['Took', took(check)],
              ['Actor', check.actor ?? check.cause],
              ['Submitted by', check.submitted_by !== check.actor && check.submitted_by],
              ['Started by', check.parent_id && <a href={`/checks/${check.parent_id}`}>check {check.parent_id}</a>],
              ['Inputs', pairs(check.inputs)],
              [
                'Found',
                check.started_at && `${counted(check.exceptions, 'exception')}, ${counted(check.actions, 'action')}`,
              ],
              ['Purged', check.purged_at && <Time at={check.purged_at} />],
              ['Workflow', workflowLink(c, check.workflow_id)],
            ]}
          />
        </Card>
        {sets.map(({ set, list }) => (
          <Card
            title={set.action_set ? `Action set ${set.action_set}` : 'Rows'}
            aside={
              <span class="muted">{[pairs(set.inputs), describeCounts(set.counts)].filter(Boolean).join(' · ')}</span>
            }
          >
            {list.view}
          </Card>
        ))}
        {actions.any && <Card title="Actions">{actions.view}</Card>}
        {asked.any && <Card title="Requests">{asked.view}</Card>}
        {started.any && <Card title="It started">{started.view}</Card>}
        {log.any && <Card title="Log">{log.view}</Card>}
      </>,
    );
  })
  .post('/checks/:id/retry', async (c) =>
    c.redirect(
      `/checks/${(await retry(c.var.context, c.req.param('id'), me(c), (await formOf(c)).get('action'))).id}`,
      303,
    ),
  )
  .post('/checks/:id/cancel', async (c) =>
    c.redirect(`/checks/${(await cancel(c.var.context, c.req.param('id'), me(c))).id}`, 303),
  );
