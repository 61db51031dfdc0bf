import { Readable } from 'node:stream';
import { NotFound } from '../../base/problem.ts';
import { isChannel } from '../../definitions/alert/action.ts';
import { cancel, retry } from '../../operations/checks.ts';
import { attachmentFor, history, showAction, showCheck, took } from '../../operations/history.ts';
import { requests } from '../../operations/requests.ts';
import { CHECK_STATUSES, type CheckStatus, isUnfinished } from '../../store/checks.ts';
import { page } from '../layout.tsx';
import { alertPath, Card, Facts, Field, Heading, Older, PAGE_SIZE, Post, Status, Time } from '../parts.tsx';
import { download, sandboxed } from '../security.ts';
import { ActionSetCard, ActionsTable, ChecksTable, pairs, RequestsTable } from '../tables.tsx';
import { MessageView, workflowLink } from '../trace.tsx';
import { formOf, me, pageBefore, routes, type Visit } from '../visit.ts';

const SHOWN = 100;

async function actionOf(c: Visit): ReturnType<typeof showAction> {
  const action = await showAction(c.var.context, c.req.param('action') ?? '');
  if (action.check !== c.req.param('id')) throw new NotFound('That check has no such action.');
  return action;
}

export const checkPages = routes()
  .get('/checks', async (c) => {
    const [alert, from, to] = ['alert', 'from', 'to'].map((name) => c.req.query(name) || undefined);
    const status = CHECK_STATUSES.find((each) => each === c.req.query('status'));
    const checks = await history(c.var.context, {
      alert,
      from,
      to,
      status: status && [status],
      before: pageBefore(c),
      limit: PAGE_SIZE,
    });
    return page(
      c,
      'Checks',
      <>
        <Heading title="Checks" />
        <Card>
          <form class="inline" action="/checks">
            <Field label="Alert" name="alert" value={alert} hint="any" />
            <label class="field">
              <span>Status</span>
              <select name="status">
                <option value="">any</option>
                {CHECK_STATUSES.map((each) => (
                  <option selected={each === status}>{each}</option>
                ))}
              </select>
            </label>
            <Field label="From" name="from" type="date" value={from} />
            <Field label="To" name="to" type="date" value={to} />
            <button type="submit">Filter</button>
          </form>
          <ChecksTable checks={checks} empty="There are no such checks." />
          <Older url={c.req.url} rows={checks} />
        </Card>
      </>,
    );
  })
  .get('/misfires', async (c) => {
    const status: CheckStatus[] = ['misfired', 'skipped'];
    const checks = await history(c.var.context, { status, before: pageBefore(c), limit: PAGE_SIZE });
    return page(
      c,
      'Misfires',
      <>
        <Heading title="Misfires" lead="Due times that did not run, and why." />
        <Card>
          <ChecksTable checks={checks} empty="Every due time has run." />
          <Older url={c.req.url} rows={checks} />
        </Card>
      </>,
    );
  })
  .get('/checks/:id', async (c) => {
    const check = await showCheck(c.var.context, c.req.param('id'), SHOWN);
    const { id, alert, status, ledger } = check;
    const asked = await requests(c.var.context, { check: id, limit: SHOWN });
    if (status === 'running' || (status === 'pending' && !check.run_at)) c.header('Refresh', '2');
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
              ['Found', check.started_at && `${check.exceptions} exceptions, ${check.actions} actions`],
              ['Purged', check.purged_at && <Time at={check.purged_at} />],
              ['Workflow', workflowLink(c, check.workflow_id)],
            ]}
          />
        </Card>
        {check.action_sets
          .filter(({ columns }) => columns.length > 0)
          .map((set) => (
            <ActionSetCard set={set} />
          ))}
        {ledger.length > 0 && (
          <Card
            title="Actions"
            aside={
              check.actions > ledger.length && (
                <span class="muted">
                  {ledger.length} of {check.actions}, those not done first
                </span>
              )
            }
          >
            <ActionsTable actions={ledger} check={id} />
          </Card>
        )}
        {asked.length > 0 && (
          <Card title="Requests">
            <RequestsTable requests={asked} />
          </Card>
        )}
        {check.started.length > 0 && (
          <Card title="It started">
            <ChecksTable checks={check.started} />
          </Card>
        )}
        {check.log.length > 0 && (
          <Card title="Log">
            <ol class="trail">
              {check.log.slice(-200).map(({ at, message }) => (
                <li>
                  <Time at={at} />
                  <span class="text">{message}</span>
                </li>
              ))}
            </ol>
          </Card>
        )}
      </>,
    );
  })
  .get('/checks/:id/actions/:action', async (c) => {
    const { id, name, status, check, error, summary, attempts, finished_at, message, type } = await actionOf(c);
    return page(
      c,
      name,
      <>
        <Heading
          title={
            <>
              {name} <Status of={status} />
            </>
          }
          above={[`/checks/${check}`, `Check ${check}`]}
        >
          {['failed', 'partial', 'aborted'].includes(status) && (
            <Post to={`/checks/${check}/retry`} kind="primary" fields={{ action: id }}>
              Retry this action
            </Post>
          )}
        </Heading>
        {error && <p class="banner bad">{error}</p>}
        <Card>
          <Facts
            of={[
              ['Ended', <Time at={finished_at} />],
              ['Attempts', attempts],
              ['Outcome', !isChannel(type) && summary],
              ['Id', id],
            ]}
          />
        </Card>
        <Card title={isChannel(type) ? 'The message' : 'What it does'}>
          <MessageView of={message} frame={`/checks/${check}/actions/${id}/html`} />
          {message.attachment && (
            <p>
              <a href={`/checks/${check}/actions/${id}/attachment`}>Download its rows</a>
            </p>
          )}
        </Card>
      </>,
    );
  })
  .get('/checks/:id/actions/:action/html', async (c) => sandboxed(c, (await actionOf(c)).message.html ?? ''))
  .get('/checks/:id/actions/:action/attachment', async (c) => {
    const { filename, open } = await attachmentFor(c.var.context, c.req.param('action'));
    return download(c, filename, Readable.toWeb(Readable.from(open())) as ReadableStream);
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
