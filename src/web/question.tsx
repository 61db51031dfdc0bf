import type { FC } from 'hono/jsx';
import { UsageError } from '../base/problem.ts';
import type { DirectReply } from '../engine/requests/direct-reply.ts';
import { isTime } from '../mail/request-letter.ts';
import type { Question } from '../operations/answering.ts';
import { Ended, respond } from '../operations/respond.ts';
import { ENGLISH } from '../templates/speech.ts';
import { Blocks, Card, Facts, Field } from './parts.tsx';
import { formOf, type Visit } from './visit.ts';

const INPUT_TYPES: Record<string, string> = {
  date: 'date',
  timestamp: 'datetime-local',
  timestamptz: 'datetime-local',
};

/** What went wrong with an answer, and what had been typed. */
export interface Attempt {
  problem: string;
  typed: Record<string, string>;
}

export const isUnderWay = ({ status, carried_out }: Question): boolean => status === 'answered' && carried_out === null;

/** A form for each choice, so that only its own fields are required and Enter cannot pick another. */
export const ChoiceForms: FC<{
  of: Pick<Question, 'choices' | 'zone'> & Partial<Question>;
  action: string;
  typed?: Attempt['typed'];
}> = ({ of: { choices, zone, speech: { say } = ENGLISH }, action, typed }) => (
  <div class="choices">
    {choices.map(({ keyword, variables }, index) => (
      <form method="post" action={action} class="inline">
        <input type="hidden" name="keyword" value={keyword} />
        {Object.entries(variables).map(([name, { type, required, max_length, default: usual }]) => (
          <Field
            label={`${say`${isTime({ type }) ? say`${name} (${zone} time)` : name}, for ${keyword}`}${required ? '' : ` ${say`(optional)`}`}`}
            name={`variable.${name}`}
            type={INPUT_TYPES[type] ?? 'text'}
            value={typed?.[name]}
            hint={usual}
            required={required && usual === undefined}
            maxlength={max_length}
          />
        ))}
        <button type="submit" class={index === 0 ? 'primary' : undefined}>
          {keyword}
        </button>
      </form>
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

export const QuestionCard: FC<{ question: Question; action: string; as?: string; attempt?: Attempt }> = ({
  question,
  action,
  as,
  attempt,
}) => (
  <>
    <Verdict of={question} problem={attempt?.problem} />
    <Card>
      <Blocks of={question.blocks} />
      {question.standing && <p class="text muted">{question.standing}</p>}
      {question.status === 'open' && as && (
        <>
          <ChoiceForms of={question} action={action} typed={attempt?.typed} />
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

/** Nothing, where the answer was taken. */
export async function takeAnswer(
  c: Visit,
  request: string,
  who: Pick<DirectReply, 'responder' | 'channel' | 'operator'>,
): Promise<Attempt | undefined> {
  const form = await formOf(c);
  const typed = form.group('variable');
  try {
    await respond(c.var.context, request, { ...who, keyword: form.get('keyword') ?? '', variables: typed });
    return undefined;
  } catch (error) {
    if (error instanceof Ended)
      return { problem: 'The request had ended already, so your answer was not taken.', typed };
    if (error instanceof UsageError) return { problem: error.message, typed };
    throw error;
  }
}
