import { holderOfLink, questionFor } from '../../operations/answering.ts';
import { page } from '../layout.tsx';
import { once } from '../once.ts';
import { Card, Heading } from '../parts.tsx';
import { isUnderWay, QuestionCard, takeAnswer } from '../question.tsx';
import { routes, type Visit } from '../visit.ts';

async function answerPage(c: Visit): Promise<Response> {
  const { request, person } = await holderOfLink(c.var.context, c.req.param('secret') ?? '');
  const question = await questionFor(c.var.context, request, person);
  if (isUnderWay(question)) c.header('Refresh', '2');
  const passedOn = !question.answerable;
  return page(
    c,
    question.subject,
    <>
      <Heading title={question.subject} />
      {passedOn ? (
        <Card>
          <p>{question.speech.say`This request is no longer for ${person} to answer.`}</p>
        </Card>
      ) : (
        <QuestionCard question={question} action={c.req.path} as={person} />
      )}
    </>,
    200,
    question.speech.language,
  );
}

/** The link in a request's mail. Scanners open links, so only the POST acts. */
export const answerPages = routes()
  .get('/answer/:secret', (c) => answerPage(c))
  .post('/answer/:secret', once, async (c) => {
    const { request, person } = await holderOfLink(c.var.context, c.req.param('secret'));
    return takeAnswer(c, await questionFor(c.var.context, request, person), c.req.path, {
      responder: person,
      channel: 'link',
    });
  });
