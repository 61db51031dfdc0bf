import { DateTime } from 'luxon';
import { counted } from '../../base/counted.ts';
import { NotFound } from '../../base/problem.ts';
import { alertsOwnedBy } from '../../operations/access.ts';
import { type AlertLine, alertLines, showAlert } from '../../operations/alerts.ts';
import { type Question, questionFor } from '../../operations/answering.ts';
import { cancel, pending, reschedule } from '../../operations/checks.ts';
import { type RequestLine, requestsList, stateOf } from '../../operations/requests.ts';
import { ALERTS, AlertState, ago, linked, pairs } from '../columns.tsx';
import { Field, Form, Post, Submit } from '../forms.tsx';
import { page } from '../layout.tsx';
import { type ListColumn, listOf } from '../list.tsx';
import { paceView } from '../pace.tsx';
import { alertPath, Card, Heading, Status, Time } from '../parts.tsx';
import { isUnderWay, QuestionCard, takeAnswer } from '../question.tsx';
import { formOf, inOwnZone, me, routes, seesAll, type Visit } from '../visit.ts';

/** Someone else's looks exactly like one that does not exist. */
export async function ownQuestion(c: Visit, id = c.req.param('id') ?? ''): Promise<Question> {
  const question = await questionFor(c.var.context, id, me(c), c.var.zone);
  if (!question.addressed) throw new NotFound(`There is no request "${id}".`);
  return question;
}

async function ownCheck(c: Visit): Promise<string> {
  const own = (await pending(c.var.context, me(c))).find(({ id }) => id === c.req.param('id'));
  if (!own) throw new NotFound('You have no such pending check.');
  return own.id;
}

async function questionPage(c: Visit): Promise<Response> {
  const question = await ownQuestion(c);
  if (isUnderWay(question)) c.header('Refresh', '2');
  const card = (
    <QuestionCard
      question={question}
      action={`/me/requests/${question.id}`}
      as={question.answerable ? me(c) : undefined}
    />
  );
  return page(
    c,
    question.subject,
    <>
      <Heading title={question.subject} above={['/me', 'For me']} />
      {card}
    </>,
  );
}

export const OWN_REQUEST = linked<RequestLine>(
  'Request',
  ({ subject }) => subject,
  ({ id }) => `/me/requests/${id}`,
  'subject',
);

const votesOf = ({ votes }: RequestLine, person: string): RequestLine['votes'] =>
  votes.filter((vote) => vote.person === person || vote.by === person);

const voteColumn = (name: string, person: string): ListColumn<RequestLine> => ({
  name,
  value: (request) =>
    votesOf(request, person)
      .map((vote) => `${vote.response}${vote.by ? ` (${vote.by} for ${vote.person})` : ''}`)
      .join(', '),
});

const inZone = (text: string, from: string | undefined, zone: string): string =>
  text.replace(/\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)?/g, (instant) =>
    DateTime.fromISO(instant, { zone: from }).setZone(zone).toFormat('d LLL yyyy, HH:mm', { locale: 'en' }),
  );

function outcomeOf({ status, response, carried_out, note }: RequestLine): string {
  if (status !== 'answered')
    return [status === 'open' ? 'Not decided yet' : `It was ${status}`, note].filter(Boolean).join(': ');
  return [`${response} ${carried_out === null ? 'is being' : carried_out ? 'was' : 'was not'} carried out`, note]
    .filter(Boolean)
    .join(': ');
}

export const myPages = routes()
  .get('/me/decisions', async (c) => {
    const { view } = await listOf(c, {
      id: 'decisions',
      items: requestsList(c.var.context, { voter: me(c) }),
      empty: 'You have answered nothing yet.',
      columns: [
        OWN_REQUEST,
        voteColumn('Your answer', me(c)),
        {
          name: 'Reason',
          value: (request) =>
            votesOf(request, me(c))
              .flatMap(({ variables, comment }) => [inZone(pairs(variables), request.timezone, c.var.zone), comment])
              .filter(Boolean)
              .join('; '),
        },
        {
          name: 'Given',
          sort: 'ended',
          value: (request) => new Date(votesOf(request, me(c))[0]?.at ?? request.ended_at ?? 0),
        },
        {
          name: 'Outcome',
          sort: 'status',
          value: outcomeOf,
          cell: (request) => (
            <>
              <Status of={stateOf(request)} /> <span class="muted reason">{outcomeOf(request)}.</span>
            </>
          ),
        },
      ],
    });
    return page(
      c,
      'Decisions',
      <>
        <Heading title="Your decisions" />
        <Card>{view}</Card>
      </>,
    );
  })
  .get('/me/alerts/:name', async (c) => {
    const name = c.req.param('name');
    if (!(await alertsOwnedBy(c.var.context, me(c))).includes(name)) throw new NotFound(`You own no alert "${name}".`);
    const alert = await showAlert(c.var.context, name);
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
          above={['/me', 'For me']}
          lead={alert.description}
        />
        <Card title={alert.event ? 'How long things take' : counted(alert.open, 'open exception')}>
          {await paceView(c, name)}
        </Card>
      </>,
    );
  })
  .get('/me', async (c) => {
    const { context } = c.var;
    const [checks, names] = await Promise.all([pending(context, me(c)), alertsOwnedBy(context, me(c))]);
    const [open, owned] = await Promise.all([
      listOf<RequestLine>(c, {
        id: 'waiting',
        items: requestsList(context, { status: ['open'], answerer: me(c) }),
        empty: 'Nothing waits for your answer.',
        columns: [
          {
            ...OWN_REQUEST,
            cell: ({ id, subject }) => (
              <span class="tick">
                <input type="checkbox" name="id" value={id} aria-label={`Tick ${subject}`} />
                <a href={`/me/requests/${id}`}>{subject}</a>
              </span>
            ),
          },
          ago('Asked', ({ sent_at }) => sent_at, 'sent'),
          { name: 'Deadline', sort: 'deadline', value: ({ deadline }) => deadline },
          voteColumn('Your vote', me(c)),
        ],
      }),
      listOf<AlertLine>(c, {
        id: 'alerts',
        items: names.length > 0 ? (await alertLines(context, false)).filter(({ name }) => names.includes(name)) : [],
        size: 10,
        columns: [
          linked(
            'Alert',
            ({ name }) => name,
            ({ name }) => `${seesAll(c) ? '' : '/me'}${alertPath(name)}`,
          ),
          ...ALERTS.filter(({ name }) => /State|Open|Checked/.test(name)),
        ],
      }),
    ]);
    return page(
      c,
      'For me',
      <>
        <Heading title="For me" />
        <Card title="Waiting for your answer">
          <Form to="/me/together" class="stack" get>
            {open.view}
            {open.shown.length > 0 && (
              <p class="actions">
                <Submit>Answer the ticked ones…</Submit>
                {open.shown.length > 1 && (
                  <a class="button" href={`/me/together?${open.shown.map(({ id }) => `id=${id}`).join('&')}`}>
                    Answer these {open.shown.length}…
                  </a>
                )}
              </p>
            )}
          </Form>
        </Card>
        {owned.any && <Card title="Alerts that you own">{owned.view}</Card>}
        {checks.map(({ id, alert, run_at, inputs }) => (
          <Card
            title={
              <>
                Your check of {alert}{' '}
                {run_at ? (
                  <>
                    runs <Time at={run_at} />
                  </>
                ) : (
                  'is about to run'
                )}
              </>
            }
            aside={
              <Post to={`/me/checks/${id}/cancel`} kind="danger">
                Cancel
              </Post>
            }
          >
            <Form to={`/me/checks/${id}`}>
              <Field label="Run it instead at" name="at" type="datetime-local" />
              {Object.entries(inputs).map(([name, value]) => (
                <Field label={name} name={`input.${name}`} hint={value ?? ''} />
              ))}
              <Submit>Change</Submit>
            </Form>
          </Card>
        ))}
      </>,
    );
  })
  .get('/me/requests/:id', (c) => questionPage(c))
  .post('/me/requests/:id', async (c) =>
    takeAnswer(c, await ownQuestion(c), c.req.path, { responder: me(c), channel: 'console' }),
  )
  .post('/me/checks/:id', async (c) => {
    const id = await ownCheck(c);
    const form = await formOf(c);
    const at = inOwnZone(c, form.get('at'));
    await reschedule(c.var.context, id, { at, inputs: form.group('input') }, me(c));
    return c.redirect('/me', 303);
  })
  .post('/me/checks/:id/cancel', async (c) => {
    await cancel(c.var.context, await ownCheck(c), me(c));
    return c.redirect('/me', 303);
  });
