import { NOT_DONE } from '../../engine/checks/retry.ts';
import { questionFor } from '../../operations/answering.ts';
import { EXPORT_FORMATS, exportRequests } from '../../operations/export.ts';
import { htmlOfMessage, type RequestLine, requestsList, showRequest, stateOf } from '../../operations/requests.ts';
import { reassign, retryActions, withdraw } from '../../operations/respond.ts';
import { deputiesInWords, isChosen } from '../../rules/seats.ts';
import { REQUEST_STATUSES } from '../../store/requests.ts';
import { ids } from '../../workflows/contract.ts';
import { ACTIONS, alertColumn, KEY_OF_ACTION, pairs, REQUESTS } from '../columns.tsx';
import { anyOf, Field, Form, ForOperators, Post, Submit } from '../forms.tsx';
import { page } from '../layout.tsx';
import { type ListColumn, listOf } from '../list.tsx';
import { alertPath, Card, exceptionPath, Facts, Heading, Status, Time } from '../parts.tsx';
import { isUnderWay, QuestionCard, takeAnswer } from '../question.tsx';
import { orRejected } from '../refusals.tsx';
import { download, sandboxed } from '../security.ts';
import { MessageView, workflowLink } from '../trace.tsx';
import { formOf, isOperator, me, operatorsOnly, routes, type Visit } from '../visit.ts';

async function requestPage(c: Visit, id: string): Promise<Response> {
  const { context } = c.var;
  const [request, question] = await Promise.all([
    showRequest(context, id),
    questionFor(context, id, me(c), c.var.zone),
  ]);
  const [ledger, followUps] = await Promise.all([
    listOf(c, { id: 'actions', items: request.ledger, columns: ACTIONS.filter((column) => column !== KEY_OF_ACTION) }),
    listOf(c, { id: 'follow-ups', items: request.follow_ups, columns: REQUESTS }),
  ]);
  const open = request.status === 'open';
  const seats = request.seats.flatMap((seat) => (isChosen(seat) ? seat.person : []));
  const justAnswered =
    request.ended_at &&
    Date.now() - request.ended_at.getTime() < 15_000 &&
    (isUnderWay(question) || request.ledger.some(({ status }) => status === 'pending'));
  if (justAnswered || request.replies.some(({ outcome }) => outcome === null)) c.header('Refresh', '1');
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
        <ForOperators>
          {request.ledger.some(({ status }) => NOT_DONE.includes(status)) && (
            <Post to={`/requests/${id}/retry`} kind="primary">
              Retry
            </Post>
          )}
          {open && (
            <a class="button danger" href={`/requests/${id}/withdraw`}>
              Withdraw…
            </a>
          )}
        </ForOperators>
      </Heading>
      <QuestionCard question={question} action={`/requests/${id}/respond`} as={isOperator(c) ? me(c) : undefined} />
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
              [
                'About',
                request.exception && <a href={exceptionPath(request.exception)}>the exception's whole story</a>,
              ],
              ['Follows', request.follows && <a href={`/requests/${request.follows}`}>request {request.follows}</a>],
              ['Asked', request.to.join(', ')],
              ['Deputies', deputiesInWords(request.seats)],
              ['May answer too', request.responders.join(', ')],
              ['May not', request.except.join(', ')],
              ['Deadline', <Time at={request.deadline} />],
              ['With', pairs(request.variables ?? {})],
              ['Comment', request.comment && <span class="text">{request.comment}</span>],
              ['Workflow', workflowLink(c, ids.response(id))],
            ]}
          />
          {open && (
            <ForOperators>
              <Form to={`/requests/${id}/reassign`}>
                <Field label="Ask someone else instead" name="to" type="email" required />
                {seats.length > 1 && (
                  <Field
                    label="In place of"
                    name="seat"
                    options={[
                      ...(request.standing && request.sent_at
                        ? []
                        : [
                            ['', request.standing ? 'Nobody: it needs more people' : 'All of them'] as [string, string],
                          ]),
                      ...seats.map((person): [string, string] => [person, person]),
                    ]}
                  />
                )}
                <Submit>Reassign</Submit>
              </Form>
            </ForOperators>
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
      {request.ledger.length > 0 && <Card title="What ran">{ledger.view}</Card>}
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
      {request.follow_ups.length > 0 && <Card title="Follow-ups">{followUps.view}</Card>}
    </>,
  );
}

export const requestPages = routes()
  .get('/requests', async (c) => {
    const status = REQUEST_STATUSES.find((each) => each === c.req.query('status'));
    const [alert, person] = ['alert', 'person'].map((name) => c.req.query(name)?.trim() || undefined);
    const [first, ...rest] = REQUESTS as [ListColumn<RequestLine>];
    const { view } = await listOf(c, {
      id: 'requests',
      items: requestsList(c.var.context, { status: status && [status], alert, person }),
      columns: [first, alertColumn(), ...rest],
      empty: 'There are no such requests.',
    });
    const { get } = await formOf(c);
    const wish = {
      alert,
      from: get('from'),
      to: get('to'),
      format: EXPORT_FORMATS.find((each) => each === get('format')),
    };
    const file =
      wish.format &&
      (await orRejected(c, '/requests#export', () =>
        exportRequests(c.var.context, { ...wish, format: wish.format ?? 'csv' }),
      ));
    if (file) return download(c, `requests.${wish.format}`, file);
    return page(
      c,
      'Requests',
      <>
        <Heading title="Requests" />
        <Card>
          <Form to="/requests" get>
            <Field label="Status" name="status" value={status} options={anyOf(REQUEST_STATUSES)} />
            <Field label="Alert" name="alert" value={alert} hint="any" />
            <Field label="Person" name="person" value={person} hint="anyone" />
            <Submit>Filter</Submit>
          </Form>
          {view}
        </Card>
        <Card
          title="Export for an auditor"
          aside={
            <span class="muted">
              A line for each person who was asked. Days are those of {c.var.context.settings.timezone}.
            </span>
          }
        >
          <Form to="/requests#export" fields={alert ? { alert } : {}} get>
            <Field label="Ended from" name="from" type="date" />
            <Field label="To" name="to" type="date" />
            <button type="submit" name="format" value="xlsx">
              Workbook
            </button>
            <button type="submit" name="format" value="csv">
              CSV
            </button>
          </Form>
        </Card>
      </>,
    );
  })
  .get('/requests/:id/withdraw', operatorsOnly, async (c) => {
    const { id, subject, status, to } = await showRequest(c.var.context, c.req.param('id'));
    if (status !== 'open' && !c.var.rejected) return c.redirect(`/requests/${id}`);
    return page(
      c,
      'Withdraw',
      <>
        <Heading title="Withdraw this request?" above={[`/requests/${id}`, subject]} />
        <Card>
          <p>
            “{subject}” ends, and nothing runs. No answer from {to.join(', ')} will count. This cannot be undone.
          </p>
          <div class="actions">
            <Post to={`/requests/${id}/withdraw`} kind="danger">
              Withdraw it
            </Post>
            <a class="button" href={`/requests/${id}`}>
              Keep it
            </a>
          </div>
        </Card>
      </>,
    );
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
    const question = await questionFor(c.var.context, id, me(c), c.var.zone);
    return takeAnswer(c, question, `/requests/${id}`, { responder: me(c), operator: me(c), channel: 'console' });
  })
  .post('/requests/:id/reassign', async (c) => {
    const form = await formOf(c);
    const { id } = await reassign(c.var.context, c.req.param('id'), form.get('to') ?? '', me(c), form.get('seat'));
    return c.redirect(`/requests/${id}`, 303);
  })
  .post('/requests/:id/withdraw', async (c) =>
    c.redirect(`/requests/${(await withdraw(c.var.context, c.req.param('id'), me(c))).id}`, 303),
  );
