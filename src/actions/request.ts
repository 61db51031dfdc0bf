// The copies of a request's mail, as they are sent and as a preview shows them.

import { expandLists } from '../base/addresses.ts';
import type { RequestAction } from '../definitions/alert/action.ts';
import { letterSubject } from '../mail/layout.ts';
import { howToAnswer, type ReplyPath } from '../mail/request-letter.ts';
import type { Block, Letter } from '../rules/letter.ts';
import type { DefinedPayload } from '../rules/payload.ts';
import { type Seat, type Seating, seatsFor } from '../rules/seats.ts';
import { showTime } from '../templates/formats.ts';
import { bare, type Draft, renderAddresses } from './email.ts';
import type { Job } from './job.ts';

/** Only the file may name a whole domain: a row's value never widens who can answer. */
function peopleNamed(entries: string[], job: Job): { people: string[]; bad: string[] } {
  const expanded = expandLists(entries, job.alert.lists);
  const patterns = expanded.filter((entry) => /^\*@[^{]+$/.test(entry));
  const { good, bad } = renderAddresses(
    expanded.filter((entry) => !patterns.includes(entry)),
    job,
  );
  const addresses = bare(good).filter((address) => !address.startsWith('*@'));
  return { people: [...patterns.map((each) => each.toLowerCase()), ...addresses], bad };
}

type Seated = Pick<Seat, 'person' | 'role'>;

/** Who is asked, who else may answer, and who may not. */
export function seatingOf(job: Job<RequestAction>, draft: Draft): Omit<Seating, 'seats'> & { seats: Seated[] } {
  const except = peopleNamed(job.action.responses.except, job);
  if (except.bad.length > 0)
    throw new Error(`"except" gives "${except.bad[0]}", which is not an address, so it would keep nobody out`);
  const rules = { responders: peopleNamed(job.action.responses.responders, job).people, excepted: except.people };
  return { ...rules, seats: seatsFor({ to: bare(draft.to), cc: bare(draft.cc), bcc: bare(draft.bcc) }, rules) };
}

/** Those of the mail's recipients who never had a seat. A blind copy is named to nobody. */
export function copiedTo(draft: Draft, seats: Seated[]): Record<'open' | 'blind', string[]> {
  const others = (addresses: string[]): string[] =>
    addresses.filter((address) => !seats.some(({ person }) => person === address));
  return { open: others(bare([...draft.to, ...(draft.cc ?? [])])), blind: others(bare(draft.bcc)) };
}

export const askedOpenly = (seats: Seated[]): string[] =>
  seats.flatMap(({ person, role }) => (role === 'to' || role === 'cc' ? person : []));

export interface SeatCopy {
  request: string;
  path: ReplyPath;
  deadline: number;
  /** The reader's own. */
  zone: string;
  again?: DefinedPayload['again'];
  /** A seat's mail names nobody else in its headers, since reply-all would hand them the token. */
  others?: { asked: string[]; copied: string[] };
  link?: string;
}

const withRequest = ({ footer }: Letter, request: string): string | undefined =>
  footer?.replace(/\.$/, `, request ${request}.`);

const INTROS = {
  reminder: 'This request is still waiting for an answer.',
  reassigned: 'This request has been passed on to you.',
};

/** Adds to a request's own mail what is needed to answer it. */
export function addAnswerOptions(letter: Letter, { responses }: RequestAction, copy: SeatCopy): Letter {
  const { again, others, link, zone } = copy;
  const named = [
    others?.asked.length && `Also asked: ${others.asked.join(', ')}. The first answer decides.`,
    others?.copied.length && `Copied: ${others.copied.join(', ')}.`,
  ];
  const notes = [again && INTROS[again], named.filter(Boolean).join(' ')];
  const blocks: Block[] = [
    ...letter.blocks,
    ...notes.flatMap((note) => (note ? { note } : [])),
    ...howToAnswer(responses.choices, letterSubject(letter), copy.path, zone),
    { note: `Please answer by ${showTime(copy.deadline, zone, false)}.` },
    ...(link ? [{ link: { label: 'Answer on the web', href: link } }] : []),
  ];
  return {
    subject: again === 'reminder' ? `Reminder: ${letter.subject}` : letter.subject,
    blocks,
    footer: withRequest(letter, copy.request),
  };
}

/** For those who are only to know. It has no token. */
export function plainCopy(letter: Letter, request: string, asked: string[]): Letter {
  const note = `This is a copy, and takes no answer.${asked.length > 0 ? ` Asked: ${asked.join(', ')}.` : ''}`;
  return { ...letter, blocks: [...letter.blocks, { note }], footer: withRequest(letter, request) };
}
