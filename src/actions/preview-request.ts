import type { Typed } from '../base/rows.ts';
import { arrayLiteral } from '../base/types.ts';
import type { Action, RequestAction } from '../definitions/alert/action.ts';
import { responseNames } from '../definitions/alert/action.ts';
import { consoleUrl, type Settings } from '../definitions/project/settings.ts';
import { MASK, replyPath } from '../mail/request-letter.ts';
import { addDuration } from '../rules/calendar/index.ts';
import { localsOf } from '../rules/facts.ts';
import { standing, whyUnsendable } from '../rules/votes.ts';
import { speechFor } from '../templates/speech.ts';
import type { Job } from './job.ts';
import { localised } from './job.ts';
import type { Draft } from './message.ts';
import { addAnswerOptions, askedOpenly, copiedTo, seatingOf } from './request.ts';

/** The copy of the first person who would be asked. */
export function firstCopy(
  job: Job<RequestAction>,
  draft: Draft,
  settings: Settings,
): { draft: Draft; asked: string[]; lacking?: string } {
  const { alert, action } = job;
  const seating = seatingOf(job, draft);
  const { seats, rooms } = seating;
  const { open, blind } = copiedTo(draft, seats);
  const letter = addAnswerOptions(draft.letter, action, {
    request: MASK,
    ...(action.type === 'slack'
      ? { buttons: job.id }
      : { path: settings.inbound ? replyPath(settings.inbound, MASK, MASK) : { reference: MASK, replyTo: MASK } }),
    standing: standing(seating, speechFor(alert.locale)),
    deadline: addDuration(job.facts.check.scheduledFor, action.responses.within, alert),
    zone: alert.timezone,
    others: { asked: askedOpenly(seats).filter((person) => person !== seats[0]?.person), copied: open },
    link: action.responses.link ? `${consoleUrl(settings) ?? ''}/answer/${MASK}` : undefined,
  });
  const asked = seats.map(({ person }) => person);
  const [to = [], cc, bcc] = [
    [...rooms, ...seats.flatMap(({ person, role }) => (role === 'member' ? [] : person))],
    open,
    blind,
  ].map((people) => people.map((address) => ({ name: '', address })));
  return { draft: { ...draft, letter, to, cc, bcc }, asked, lacking: whyUnsendable(seating) };
}

/** What each ending would perform, with a stand-in for all that only a reply can give. */
export function endingsOf(job: Job<RequestAction>, responder: string): { when: string; jobs: Job[] }[] {
  const { alert, action, facts } = job;
  const jobsOf = (actions: Action[], given: Record<string, string | undefined>): Job[] =>
    actions.map((next) => {
      const extras = { ...facts.extras };
      for (const [name, type] of Object.entries({ ...responseNames(next, alert.inputs), ...next.extras })) {
        // A template could not format a stand-in as a number or a date.
        const standIn: Typed = { type: next.type === 'sql' ? type : 'text', value: `<${name}>` };
        if (name in given) extras[name] = given[name] === undefined ? standIn : { type, value: given[name] };
        else extras[name] ??= standIn;
      }
      const own = { ...facts, extras };
      const spoken = localised(alert, next, own);
      return { ...job, alert: spoken, action: next, facts: own, locals: localsOf(spoken, own) };
    });
  const { choices, invalid, noResponse } = action.responses;
  const previous_responder = facts.extras?.responder?.value ?? undefined;
  return [
    ...choices.map(({ keyword, variables, actions }) => ({
      when: `On ${keyword}`,
      jobs: jobsOf(actions, {
        ...Object.fromEntries(Object.keys(variables).map((name) => [name, undefined])),
        ...(!Object.hasOwn(variables, 'responders') && { responders: arrayLiteral([responder]) }),
        responder,
        previous_responder,
        response: keyword,
      }),
    })),
    ...(invalid ? [{ when: 'On an invalid reply', jobs: jobsOf(invalid, { responder }) }] : []),
    { when: 'With no response', jobs: jobsOf(noResponse, {}) },
  ];
}
