import { questionFor } from '../../operations/answering.ts';
import { htmlOfMessage, requests, showRequest, stateOf } from '../../operations/requests.ts';
import { reassign, retryActions, withdraw } from '../../operations/respond.ts';
import { isChosen } from '../../rules/seats.ts';
import { REQUEST_STATUSES } from '../../store/requests.ts';
import { ids } from '../../workflows/contract.ts';
import { page } from '../layout.tsx';
import { alertPath, Card, Facts, Field, Heading, Older, PAGE_SIZE, Post, Status, Tabs, Time } from '../parts.tsx';
import { type Attempt, isUnderWay, QuestionCard, takeAnswer } from '../question.tsx';
import { sandboxed } from '../security.ts';
import { ActionsTable, pairs, RequestsTable } from '../tables.tsx';
import { MessageView, workflowLink } from '../trace.tsx';
import { formOf, me, pageBefore, routes, type Visit } from '../visit.ts';

async function requestPage(c: Visit, id: string, attempt?: Attempt): Promise<Response> {
  const { context } = c.var;
  const [request, question] = await Promise.all([showRequest(context, id), questionFor(context, id, me(c))]);
  const open = request.status === 'open';
  const seats = request.seats.flatMap((seat) => (isChosen(seat) ? seat.person : []));
  const justAnswered =
    request.ended_at &&
    Date.now() - request.ended_at.getTime() < 15_000 &&
    (isUnderWay(question) || request.ledger.some(({ status }) => status === 'pending'));
  if ((justAnswered || request.replies.some(({ outcome }) => outcome === null)) && !attempt) c.header('Refresh', '1');
  return page(
    c,
    request.subject,
    <>
      <Heading
        title={
          <>
            {request.subject} <Status of={stateOf(request)} />
          </>
        }
        above={['/requests', 'Requests']}
      >
        {request.ledger.some(({ status }) => status === 'failed' || status === 'aborted') && (
          <Post to={`/requests/${id}/retry`} kind="primary">
            Retry
          </Post>
        )}
        {open && (
          <Post to={`/requests/${id}/withdraw`} kind="danger">
            Withdraw
          </Post>
        )}
      </Heading>
      <QuestionCard question={question} action={`/requests/${id}/respond`} as={me(c)} attempt={attempt} />
      <div class="columns">
        <Card title={`Request ${id}`}>
          <Facts
            of={[
              [
                'From',
                <>
                  <a href={alertPath(request.alert)}>{request.alert}</a>,{' '}
                  <a href={`/checks/${request.check}`}>check {request.check}</a>
                </>,
              ],
              ['Follows', request.follows && <a href={`/requests/${request.follows}`}>request {request.follows}</a>],
              ['Asked', request.to.join(', ')],
              [
                'Deputies',
                request.seats
                  .flatMap(({ person, deputy_for, lost }) => (deputy_for && !lost ? `${person} for ${deputy_for}` : []))
                  .join(', '),
              ],
              ['May answer too', request.responders.join(', ')],
              ['May not', request.except.join(', ')],
              ['Deadline', <Time at={request.deadline} />],
              ['With', pairs(request.variables ?? {})],
              ['Comment', request.comment && <span class="text">{request.comment}</span>],
              ['Workflow', workflowLink(c, ids.response(id))],
            ]}
          />
          {open && (
            <form method="post" action={`/requests/${id}/reassign`} class="inline">
              <Field label="Ask someone else instead" name="to" type="email" required />
              {seats.length > 1 && (
                <label class="field">
                  <span>In place of</span>
                  <select name="seat">
                    {!request.standing && <option value="">All of them</option>}
                    {seats.map((person) => (
                      <option>{person}</option>
                    ))}
                    {request.standing && !request.sent_at && (
                      <option value="" selected>
                        Nobody: it needs more people
                      </option>
                    )}
                  </select>
                </label>
              )}
              <button type="submit">Reassign</button>
            </form>
          )}
        </Card>
        <Card title="Trail">
          <ol class="trail">
            {request.trail.map(({ at, message, words }) => (
              <li>
                <Time at={at} />
                <span class="text">{message}</span>
                {words && <blockquote class="text">{words}</blockquote>}
              </li>
            ))}
          </ol>
        </Card>
      </div>
      {request.ledger.length > 0 && (
        <Card title="What ran">
          <ActionsTable actions={request.ledger} check={request.check} />
        </Card>
      )}
      {request.messages.length > 0 && (
        <Card title="What was sent">
          {request.messages.map((message) => (
            <details>
              <summary>
                <Time at={message.at} />: {message.kind} to {message.to.join(', ')}
                {!message.accepted && ' (it may not have arrived)'}
              </summary>
              <MessageView of={{ ...message, attachment: message.attachment ?? undefined }} />
              <p>
                <a href={`/requests/${id}/messages/${message.id}`}>As HTML</a>
              </p>
            </details>
          ))}
        </Card>
      )}
      {request.follow_ups.length > 0 && (
        <Card title="Follow-ups">
          <RequestsTable requests={request.follow_ups} />
        </Card>
      )}
    </>,
    attempt ? 400 : 200,
  );
}

export const requestPages = routes()
  .get('/requests', async (c) => {
    const status = REQUEST_STATUSES.find((each) => each === c.req.query('status'));
    const lines = await requests(c.var.context, {
      status: status && [status],
      before: pageBefore(c),
      limit: PAGE_SIZE,
    });
    const tabs = [undefined, ...REQUEST_STATUSES].map((each) => ({
      href: each ? `/requests?status=${each}` : '/requests',
      text: each ?? 'all',
      current: each === status,
    }));
    return page(
      c,
      'Requests',
      <>
        <Heading title="Requests">
          <Tabs label="Status" tabs={tabs} />
        </Heading>
        <Card>
          <RequestsTable requests={lines} empty="There are no such requests." />
          <Older url={c.req.url} rows={lines} />
        </Card>
        <Card title="Export">
          <form method="post" action="/requests/export" class="inline">
            <Field label="Ended from" name="from" type="date" />
            <Field label="To" name="to" type="date" />
            <button type="submit" name="format" value="xlsx">
              Workbook
            </button>
            <button type="submit" name="format" value="csv">
              CSV
            </button>
          </form>
        </Card>
      </>,
    );
  })
  .post('/requests/export', async (c) => {
    const form = await formOf(c);
    const given = ['from', 'to', 'format']
      .filter(form.get)
      .map((name): [string, string] => [name, form.get(name) ?? '']);
    return c.redirect(`/api/export/requests?${new URLSearchParams(given)}`, 303);
  })
  .get('/requests/:id', (c) => requestPage(c, c.req.param('id')))
  .get('/requests/:id/messages/:message', async (c) =>
    sandboxed(c, await htmlOfMessage(c.var.context, c.req.param('id'), c.req.param('message'))),
  )
  .post('/requests/:id/retry', async (c) =>
    c.redirect(`/requests/${(await retryActions(c.var.context, c.req.param('id'), me(c))).id}`, 303),
  )
  .post('/requests/:id/respond', async (c) => {
    const id = c.req.param('id');
    const attempt = await takeAnswer(c, id, { responder: me(c), operator: me(c), channel: 'console' });
    return attempt ? requestPage(c, id, attempt) : c.redirect(`/requests/${id}`, 303);
  })
  .post('/requests/:id/reassign', async (c) => {
    const form = await formOf(c);
    const { id } = await reassign(c.var.context, c.req.param('id'), form.get('to') ?? '', me(c), form.get('seat'));
    return c.redirect(`/requests/${id}`, 303);
  })
  .post('/requests/:id/withdraw', async (c) =>
    c.redirect(`/requests/${(await withdraw(c.var.context, c.req.param('id'), me(c))).id}`, 303),
  );
