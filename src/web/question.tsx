import type { FC } from 'hono/jsx';
import { UsageError } from '../base/problem.ts';
import type { DirectReply } from '../engine/requests/direct-reply.ts';
import { isTime } from '../mail/request-letter.ts';
import type { Question } from '../operations/answering.ts';
import { FieldError } from '../operations/find.ts';
import { Ended, respond } from '../operations/respond.ts';
import { ENGLISH } from '../templates/speech.ts';
import { Field, Form } from './forms.tsx';
import { Blocks, Card, Facts } from './parts.tsx';
import { formOf, type Visit } from './visit.ts';

const INPUT_TYPES: Record<string, string> = {
  date: 'date',
  timestamp: 'datetime-local',
  timestamptz: 'datetime-local',
};

export const isUnderWay = ({ status, carried_out }: Question): boolean => status === 'answered' && carried_out === null;

/** A form for each choice, so that only its own fields are required and Enter cannot pick another. */
export const ChoiceForms: FC<{
  of: Pick<Question, 'choices' | 'zone'> & Partial<Question>;
  action: string;
}> = ({ of: { choices, zone, speech: { say } = ENGLISH }, action }) => (
  <div class="choices">
    {choices.map(({ keyword, variables }, index) => (
      <Form to={action} fields={{ keyword }}>
        {Object.entries(variables).map(([name, { type, required, max_length, default: usual }]) => (
          <Field
            label={`${say`${isTime({ type }) ? say`${name} (${zone} time)` : name}, for ${keyword}`}${required ? '' : ` ${say`(optional)`}`}`}
            name={`variable.${name}`}
            type={INPUT_TYPES[type] ?? 'text'}
            hint={usual}
            required={required && usual === undefined}
            maxlength={max_length}
          />
        ))}
        <button type="submit" class={index === 0 ? 'primary' : undefined}>
          {keyword}
        </button>
      </Form>
    ))}
  </div>
);

/** How it ended, or what became of this person's answer. */
export const Verdict: FC<{ of: Question; problem?: string }> = ({ of: question, problem }) => (
  <>
    {question.ending && (
      <p class={`banner ${question.carried_out === null ? '' : question.carried_out ? 'good' : 'bad'}`} role="status">
        {question.ending}
        {isUnderWay(question) && ` ${question.speech.say`It is being carried out.`}`}
        {question.carried_out && ` ${question.speech.say`It was carried out.`}`}
      </p>
    )}
    {question.status === 'open' && question.voted && (
      <p class="banner good" role="status">
        {question.speech.say`Your vote ${question.voted} is recorded.`}{' '}
        {question.speech.say`You can change it while the request is open.`}
      </p>
    )}
    {problem && (
      <p class="banner bad" role="alert">
        {question.speech.retell(problem)}
      </p>
    )}
  </>
);

export const QuestionCard: FC<{ question: Question; action: string; as?: string }> = ({ question, action, as }) => (
  <>
    <Verdict of={question} />
    <Card>
      <Blocks of={question.blocks} />
      {question.standing && <p class="text muted">{question.standing}</p>}
      {question.status === 'open' && as && (
        <>
          <ChoiceForms of={question} action={action} />
          <p class="muted">
            {question.deputyFor
              ? question.speech.say`You answer as ${as}, on behalf of ${question.deputyFor}.`
              : question.speech.say`You answer as ${as}.`}{' '}
            {question.deadline &&
              question.speech.say`Please answer by ${question.speech.time(question.deadline, question.zone)}.`}
          </p>
        </>
      )}
      {!(question.status === 'open' && as) && (
        <Facts
          of={[
            [question.speech.say`Choices`, question.choices.map(({ keyword }) => keyword).join(', ')],
            [
              question.speech.say`Deadline`,
              question.deadline && question.speech.time(question.deadline, question.zone),
            ],
          ]}
        />
      )}
    </Card>
  </>
);

/** A time was typed in the zone that the form named. */
export async function answerIn(
  c: Visit,
  { choices, zone }: Pick<Question, 'choices' | 'zone'>,
): Promise<Pick<DirectReply, 'keyword' | 'variables'>> {
  const form = await formOf(c);
  const keyword = form.get('keyword') ?? '';
  const declared = choices.find((choice) => choice.keyword === keyword)?.variables ?? {};
  const variables = Object.entries(form.group('variable')).map(([name, value]) => [
    name,
    INPUT_TYPES[declared[name]?.type ?? ''] === 'datetime-local' && /T[\d:]+$/.test(value) && c.var.visitor
      ? `${value} ${zone}`
      : value,
  ]);
  return { keyword, variables: Object.fromEntries(variables) };
}

/** The variable that a problem is about, as a form names it. */
export const fieldIn = (problem: string): string => `variable.${/"([^"]+)"/.exec(problem)?.[1]}`;

/** A refusal is shown on the page at `back`. */
export async function takeAnswer(
  c: Visit,
  question: Question,
  back: string,
  who: Pick<DirectReply, 'responder' | 'channel' | 'operator'>,
): Promise<Response> {
  c.set('back', back);
  try {
    await respond(c.var.context, question.id, { ...who, ...(await answerIn(c, question)) });
    return c.redirect(back, 303);
  } catch (error) {
    if (!(error instanceof Ended || error instanceof UsageError)) throw error;
    const problem =
      error instanceof Ended ? 'The request had ended already, so your answer was not taken.' : error.message;
    throw new FieldError(fieldIn(problem), question.speech.retell(problem));
  }
}
