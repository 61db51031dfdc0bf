// The copies of a request's message, as they are sent and as a preview shows them.

import { expandLists } from '../base/addresses.ts';
import { letterSubject } from '../channels/text.ts';
import type { RequestAction } from '../definitions/alert/action.ts';
import { isRoom } from '../definitions/alert/action.ts';
import { howToAnswer, type ReplyPath } from '../mail/request-letter.ts';
import type { Block, Letter } from '../rules/letter.ts';
import type { DefinedPayload } from '../rules/payload.ts';
import { type Seat, seatsFor } from '../rules/seats.ts';
import type { Voting } from '../rules/votes.ts';
import { quorumOf } from '../rules/votes.ts';
import { speechFor } from '../templates/speech.ts';
import type { Job } from './job.ts';
import { bare, type Draft, renderAddresses } from './message.ts';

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

/** Who is asked, who else may answer, who may not, and how many it takes. */
export function seatingOf(job: Job<RequestAction>, draft: Draft): Voting {
  const except = peopleNamed(job.action.responses.except, job);
  if (except.bad.length > 0)
    throw new Error(`"except" gives "${except.bad[0]}", which is not an address, so it would keep nobody out`);
  const rules = { responders: peopleNamed(job.action.responses.responders, job).people, excepted: except.people };
  const rooms = bare(draft.to).filter(isRoom);
  const to = bare(draft.to).filter((each) => !isRoom(each));
  const member = rooms.length > 0 ? rules.responders : [];
  const unasked = {
    action_id: job.id,
    asked: false,
    lost: false,
    vote: null,
    deputy_for: null,
    channel: draft.channel,
  };
  const seats = seatsFor(
    { to, cc: bare(draft.cc), bcc: bare(draft.bcc), member },
    rules,
    job.action.responses.choices.some(({ needs }) => needs !== 1),
  ).map((seat) => ({
    id: '',
    ...unasked,
    ...seat,
  }));
  const { message, responses } = job.action;
  const named = expandLists([...message.to, ...(rooms.length > 0 ? responses.responders : [])], job.alert.lists);
  const vacant = (entries: string[]): number =>
    entries
      .filter((entry) => !isRoom(entry) && !entry.startsWith('*@'))
      .map((entry) => renderAddresses([entry], job))
      .reduce((sum, { good, bad }) => sum + (bad.length || Number(good.length === 0)), 0);
  const all = responses.choices.some(({ needs }) => needs === 'all') ? seats.length + vacant(named) : 0;
  return { ...rules, seats, rooms, quorum: quorumOf(responses.choices, all) };
}

/** Those of the mail's recipients who never had a seat. A blind copy is named to nobody. */
export function copiedTo(draft: Draft, seats: Seated[]): Record<'open' | 'blind', string[]> {
  const others = (addresses: string[]): string[] =>
    addresses.filter((address) => !isRoom(address) && !seats.some(({ person }) => person === address));
  return { open: others(bare([...draft.to, ...(draft.cc ?? [])])), blind: others(bare(draft.bcc)) };
}

export const askedOpenly = (seats: Seated[]): string[] =>
  seats.flatMap(({ person, role }) => (role === 'to' || role === 'cc' || role === 'member' ? person : []));

export interface SeatCopy {
  request: string;
  /** Where a reply goes, or the id that buttons carry. With neither, only the link answers it. */
  path?: ReplyPath;
  buttons?: string;
  deadline: number;
  /** The reader's own. */
  zone: string;
  again?: DefinedPayload['again'];
  /** A seat's mail names nobody else in its headers, since reply-all would hand them the token. */
  others?: { asked: string[]; copied: string[] };
  link?: string;
  /** How it stands, where one answer does not decide. */
  standing?: string;
  deputyFor?: string | null;
}

/** Only Rowbell's own footer names the request. */
function footerOf({ footer, locale = 'en' }: Letter, { message }: RequestAction, request: string): string | undefined {
  const { say } = speechFor(locale);
  return typeof message.footer === 'string' ? footer : footer?.replace(/\.$/, `, ${say`request ${request}`}.`);
}

/** Adds to a request's own message what is needed to answer it. */
export function addAnswerOptions(letter: Letter, action: RequestAction, copy: SeatCopy): Letter {
  const { again, others, link, zone, path, buttons, standing, deputyFor } = copy;
  const { choices } = action.responses;
  const speech = speechFor(letter.locale ?? 'en');
  const { say } = speech;
  const named = [
    others?.asked.length && say`Also asked: ${others.asked.join(', ')}.`,
    others?.asked.length && !standing && say`The first answer decides.`,
    others?.copied.length && say`Copied: ${others.copied.join(', ')}.`,
  ];
  const notes = [
    again === 'reminder' && say`This request is still waiting for an answer.`,
    again === 'reassigned' && say`This request has been passed on to you.`,
    deputyFor && say`You are asked as the deputy of ${deputyFor}, and answer on their behalf.`,
    named.filter(Boolean).join(' '),
    standing,
  ];
  const blocks: Block[] = [
    ...letter.blocks,
    ...notes.flatMap((note) => (note ? { note } : [])),
    ...(path ? howToAnswer(choices, letterSubject(letter), path, speech, zone) : []),
    ...(buttons ? [{ choices: { request: buttons, keywords: choices.map(({ keyword }) => keyword) } }] : []),
    { note: say`Please answer by ${speech.time(copy.deadline, zone)}.` },
    ...(link ? [{ link: { label: say`Answer on the web`, href: link } }] : []),
  ];
  return {
    ...letter,
    subject: again === 'reminder' ? say`Reminder: ${letter.subject}` : letter.subject,
    blocks,
    footer: footerOf(letter, action, copy.request),
  };
}

/** For those who are only to know. It has no token. */
export function plainCopy(letter: Letter, action: RequestAction, request: string, asked: string[]): Letter {
  const { say } = speechFor(letter.locale ?? 'en');
  const note = [
    say`This is a copy, and takes no answer.`,
    ...(asked.length > 0 ? [say`Asked: ${asked.join(', ')}.`] : []),
  ].join(' ');
  return { ...letter, blocks: [...letter.blocks, { note }], footer: footerOf(letter, action, request) };
}
