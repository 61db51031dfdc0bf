// Several requests with one answer. Each is shown whole first, and is judged, looked at again and recorded by itself.

import { NotFound, UsageError } from '../../base/problem.ts';
import type { Question } from '../../operations/answering.ts';
import { respondToEach } from '../../operations/respond.ts';
import { formId } from '../forms.tsx';
import { page } from '../layout.tsx';
import { Blocks, Card, Heading, PAGE_SIZE, Time } from '../parts.tsx';
import { answerIn, ChoiceForms, fieldIn, isUnderWay, Verdict } from '../question.tsx';
import type { Visit } from '../visit.ts';
import { fieldsOf, me, routes } from '../visit.ts';
import { ownQuestion } from './me.tsx';

async function ticked(c: Visit): Promise<Question[]> {
  const ids = [...new Set(c.req.queries('id'))];
  if (ids.length > PAGE_SIZE) throw new UsageError(`At most ${PAGE_SIZE} requests can be answered together.`);
  const questions: Question[] = [];
  try {
    for (const id of ids) questions.push(await ownQuestion(c, id));
  } catch (error) {
    if (!(error instanceof NotFound)) throw error;
    throw new NotFound(
      'One of these is not, or no longer, yours to answer, so none was answered. Tick them again under "For me".',
    );
  }
  return questions;
}

const isWaiting = ({ status, answerable }: Question): boolean => status === 'open' && answerable;

/** The keywords that all of them have, each with the variables that any of them takes. */
function sharedChoices(questions: Question[]): Question['choices'] {
  return (questions[0]?.choices ?? []).flatMap(({ keyword }) => {
    const alike = questions.flatMap(({ choices }) => choices.filter((each) => each.keyword === keyword));
    return alike.length === questions.length
      ? { keyword, variables: Object.assign({}, ...alike.map(({ variables }) => variables)) }
      : [];
  });
}

function pathFor(questions: Question[], sent = false): string {
  return `/me/together?${questions.map(({ id }) => `id=${id}`).join('&')}${sent ? '&sent' : ''}`;
}

function togetherPage(c: Visit, questions: Question[], problems = new Map<string, string>()): Promise<Response> {
  const sent = c.req.query('sent') !== undefined;
  const waiting = questions.filter((each) => isWaiting(each) && (problems.size > 0 ? problems.has(each.id) : !sent));
  const choices = sharedChoices(waiting);
  if (sent && questions.some(isUnderWay)) c.header('Refresh', '2');
  const title = waiting.length > 0 ? `Answer ${waiting.length} at once` : 'Your answers';
  return page(
    c,
    title,
    <>
      <Heading title={title} above={['/me', 'For me']} lead={questions.length === 0 && 'Nothing was ticked.'} />
      {questions.map((question) => (
        <Card
          title={<a href={`/me/requests/${question.id}`}>{question.subject}</a>}
          aside={
            isWaiting(question) && (
              <span class="muted">
                until <Time at={question.deadline} />
              </span>
            )
          }
        >
          <Verdict of={question} problem={problems.get(question.id)} />
          {waiting.includes(question) && <Blocks of={question.blocks} />}
          {isWaiting(question) && question.standing && <p class="text muted">{question.standing}</p>}
          {question.deputyFor && <p class="muted">On behalf of {question.deputyFor}.</p>}
        </Card>
      ))}
      {waiting.length > 0 && (
        <Card title={`One answer for ${waiting.length === 1 ? 'this one' : `these ${waiting.length}`}`}>
          {choices.length > 0 ? (
            <ChoiceForms of={{ choices, zone: waiting[0]?.zone ?? '' }} action={pathFor(waiting)} />
          ) : (
            <p>They have no answer in common. Go back, and tick requests of one kind.</p>
          )}
        </Card>
      )}
    </>,
    problems.size > 0 ? 400 : 200,
  );
}

export const togetherPages = routes()
  .get('/me/together', async (c) => togetherPage(c, await ticked(c)))
  .post('/me/together', async (c) => {
    const questions = await ticked(c);
    const answer = await answerIn(c, { choices: sharedChoices(questions), zone: c.var.zone });
    const problems = await respondToEach(c.var.context, questions, { ...answer, responder: me(c), channel: 'console' });
    const [message] = problems.values();
    if (!message) return c.redirect(pathFor(questions, true), 303);
    const form = formId(pathFor(questions.filter(({ id }) => problems.has(id))), { keyword: answer.keyword });
    c.set('rejected', { form, message, field: fieldIn(message), typed: await fieldsOf(c), status: 400 });
    return togetherPage(c, await ticked(c), problems);
  });
