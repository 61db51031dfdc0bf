import { NotFound } from '../../base/problem.ts';
import { type Question, questionFor } from '../../operations/answering.ts';
import { cancel, pending, reschedule } from '../../operations/checks.ts';
import { requests } from '../../operations/requests.ts';
import { preferencesOf } from '../../operations/subscriptions.ts';
import { page } from '../layout.tsx';
import { Card, Field, Heading, Older, PAGE_SIZE, Post, Table, Time } from '../parts.tsx';
import { type Attempt, isUnderWay, QuestionCard, takeAnswer } from '../question.tsx';
import { formOf, me, pageBefore, routes, type Visit } from '../visit.ts';

/** Someone else's looks exactly like one that does not exist. */
export async function ownQuestion(c: Visit, id = c.req.param('id') ?? ''): Promise<Question> {
  const question = await questionFor(c.var.context, id, me(c));
  if (!question.addressed) throw new NotFound(`There is no request "${id}".`);
  return question;
}

async function ownCheck(c: Visit): Promise<string> {
  const own = (await pending(c.var.context, me(c))).find(({ id }) => id === c.req.param('id'));
  if (!own) throw new NotFound('You have no such pending check.');
  return own.id;
}

async function questionPage(c: Visit, attempt?: Attempt): Promise<Response> {
  const question = await ownQuestion(c);
  if (isUnderWay(question)) c.header('Refresh', '2');
  const card = (
    <QuestionCard
      question={question}
      action={`/me/requests/${question.id}`}
      as={question.answerable ? me(c) : undefined}
      attempt={attempt}
    />
  );
  return page(
    c,
    question.subject,
    <>
      <Heading title={question.subject} above={['/me', 'For me']} />
      {card}
    </>,
    attempt ? 400 : 200,
  );
}

export const myPages = routes()
  .get('/me', async (c) => {
    const { context } = c.var;
    const [open, checks] = await Promise.all([
      requests(context, { status: ['open'], person: me(c), before: pageBefore(c), limit: PAGE_SIZE }),
      pending(context, me(c)),
    ]);
    return page(
      c,
      'For me',
      <>
        <Heading title="For me" />
        <Card title="Waiting for your answer">
          <form method="get" action="/me/together">
            <Table
              empty="Nothing waits for your answer."
              head={['Request', 'Asked', 'Deadline', 'Your vote']}
              rows={open.map(({ id, subject, sent_at, deadline, votes }) => [
                <span class="tick">
                  {open.length > 1 && <input type="checkbox" name="id" value={id} aria-label={`Tick ${subject}`} />}
                  <a href={`/me/requests/${id}`}>{subject}</a>
                </span>,
                <Time at={sent_at} relative />,
                <Time at={deadline} />,
                votes
                  .flatMap(({ person, by, response }) =>
                    person === me(c) || by === me(c) ? `${response}${by ? ` (${by} for ${person})` : ''}` : [],
                  )
                  .join(', '),
              ])}
            />
            {open.length > 1 && (
              <p class="inline">
                <button type="submit">Answer the ticked ones…</button>
                <a href={`/me/together?${open.map(({ id }) => `id=${id}`).join('&')}`}>Answer all {open.length}…</a>
              </p>
            )}
          </form>
          <Older url={c.req.url} rows={open} />
        </Card>
        {checks.slice(0, PAGE_SIZE).map(({ id, alert, run_at, inputs }) => (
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
            <form method="post" action={`/me/checks/${id}`} class="inline">
              <Field label="Run it instead at" name="at" type="datetime-local" />
              {Object.entries(inputs).map(([name, value]) => (
                <Field label={name} name={`input.${name}`} hint={value ?? ''} />
              ))}
              <button type="submit">Change</button>
            </form>
          </Card>
        ))}
      </>,
    );
  })
  .get('/me/requests/:id', (c) => questionPage(c))
  .post('/me/requests/:id', async (c) => {
    const attempt = await takeAnswer(c, (await ownQuestion(c)).id, { responder: me(c), channel: 'console' });
    return attempt ? questionPage(c, attempt) : c.redirect(c.req.path, 303);
  })
  .post('/me/checks/:id', async (c) => {
    const id = await ownCheck(c);
    const form = await formOf(c);
    const at = form.get('at') && `${form.get('at')} ${(await preferencesOf(c.var.context, me(c))).timezone}`;
    await reschedule(c.var.context, id, { at, inputs: form.group('input') }, me(c));
    return c.redirect('/me', 303);
  })
  .post('/me/checks/:id/cancel', async (c) => {
    await cancel(c.var.context, await ownCheck(c), me(c));
    return c.redirect('/me', 303);
  });
