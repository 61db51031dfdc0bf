// How votes add up. Every function here is pure.

import { isAmong } from '../base/addresses.ts';
import type { Choice } from '../definitions/alert/action.ts';
import { ENGLISH, type Speech } from '../templates/speech.ts';
import { isSameValue } from './keys.ts';
import {
  chosenSeats,
  heldSeats,
  isChosen,
  isExcepted,
  principalOf,
  type Seat,
  type Seating,
  seatsOfPerson,
  untagged,
  type Vote,
} from './seats.ts';

export interface Quorum {
  /** `agree` has the types of the variables in which votes must be equal to add up. */
  choices: { keyword: string; needs: Choice['needs']; agree: Record<string, string> }[];
  /** How many people "all" means at least, so that a missing address never lowers it. */
  all: number;
}

export interface Voting extends Seating {
  /** Null where one answer decides. */
  quorum: Quorum | null;
  /** The Slack channels that it is posted in. */
  rooms: string[];
}

type Votes = Pick<Voting, 'seats' | 'quorum'>;
export type Voted = Seat & { vote: Vote };

export function quorumOf(choices: Choice[], all: number): Quorum | null {
  if (choices.every(({ needs }) => needs === 1)) return null;
  return {
    choices: choices.map(({ keyword, needs, variables }) => ({
      keyword,
      needs,
      agree: Object.fromEntries(
        Object.entries(variables).flatMap(([name, { type, agree = true }]) => (agree ? [[name, type]] : [])),
      ),
    })),
    all: choices.some(({ needs }) => needs === 'all') ? all : 0,
  };
}

/** Who really gave it. */
export const voterOf = ({ person, vote }: Voted): string => vote.by ?? person;

export const votedSeats = (seating: Pick<Seating, 'seats'>): Voted[] =>
  heldSeats(seating).filter((seat): seat is Voted => seat.vote !== null);

export const hasVoted = (person: string, seating: Pick<Seating, 'seats'>): boolean =>
  votedSeats(seating).some((seat) => voterOf(seat) === person);

/** How many more people must be asked before it can be sent. */
export function seatsLacking(voting: Voting): number {
  const { quorum, rooms, responders } = voting;
  const chosen = chosenSeats(voting).length;
  const unseated = [...new Set(responders.map(untagged))].filter(
    (person) =>
      !isExcepted(person, voting) &&
      !seatsOfPerson(person, voting).some((seat) => isChosen(seat) || (seat.lost && seat.role !== 'deputy')),
  );
  const possible = unseated.some((each) => each.startsWith('*@')) ? Number.POSITIVE_INFINITY : chosen + unseated.length;
  const lacks = (quorum?.choices ?? []).map(({ needs }) =>
    needs === 'all' ? Math.max(1, quorum?.all ?? 0) - chosen : needs - possible,
  );
  return Math.max(0, 1 - (rooms.length > 0 ? possible : chosen), ...lacks);
}

/** Nothing, where it has the seats that it needs. */
export function whyUnsendable(voting: Voting): string | undefined {
  const lacking = seatsLacking(voting);
  if (lacking === 0) return undefined;
  const people = chosenSeats(voting).map(({ person }) => person);
  const barred = `"except" (${voting.excepted.join(', ')}) keeps out`;
  if (people.length === 0 && voting.excepted.length > 0) return `${barred} everyone that it is addressed to`;
  const causes = `an address that is missing${voting.excepted.length > 0 ? `, or that ${barred},` : ''} takes no seat, nor does the same one twice`;
  return `it needs ${lacking} more ${lacking === 1 ? 'person' : 'people'} than it has (${people.join(', ') || 'nobody'}): ${causes}`;
}

/** The seat that this person's vote goes to. Nothing, where a deputy's principal has voted in person. */
export function seatToVoteOn(own: Seat, seating: Seating): Seat | undefined {
  const principal = principalOf(own, seating);
  if (principal === own || !principal.vote || principal.vote.by) return principal;
  return isAmong(own.person, seating.responders) ? own : undefined;
}

/** The other votes of whoever votes on `target` now. A person has one, however they come by a seat. */
export function votesReplaced(person: string, target: Seat, seating: Seating): Voted[] {
  return votedSeats(seating).filter((seat) => seat.id !== target.id && untagged(voterOf(seat)) === untagged(person));
}

/** The votes that add up with this one, in the order given, and how many it takes. */
function tallyWith({ response, variables }: Vote, voting: Votes): { votes: Voted[]; needs: number } {
  const { needs = 1, agree = {} } = voting.quorum?.choices.find(({ keyword }) => keyword === response) ?? {};
  const counted = needs === 'all' ? chosenSeats(voting) : heldSeats(voting);
  const votes = votedSeats({ seats: counted }).filter(
    ({ vote }) =>
      vote.response === response &&
      Object.entries(agree).every(([name, type]) =>
        isSameValue(type, vote.variables[name] ?? null, variables[name] ?? null),
      ),
  );
  return {
    votes: votes.sort((a, b) => a.vote.at.localeCompare(b.vote.at)),
    needs: needs === 'all' ? Math.max(1, counted.length, voting.quorum?.all ?? 0) : needs,
  };
}

/** All who chose what this seat has just voted for, with that seat last, if they are enough. */
export function decide(last: Seat, voting: Votes): Voted[] | undefined {
  if (!last.vote) return undefined;
  const { votes, needs } = tallyWith(last.vote, voting);
  return votes.length >= needs ? votes.sort((a, b) => Number(a.id === last.id) - Number(b.id === last.id)) : undefined;
}

/** Whether some votes do not add up with others. */
export function isDivided(voting: Votes): boolean {
  const voted = votedSeats({ seats: chosenSeats(voting) });
  return voted.some(({ vote }) => tallyWith(vote, voting).votes.length < voted.length);
}

/** Whether a reminder is for this seat. */
export function isAwaited(seat: Seat, voting: Votes): boolean {
  const { role, vote } = principalOf(seat, voting);
  const roles = voting.quorum ? ['to', 'member', 'cc', 'bcc'] : ['to', 'member'];
  return seat.asked && !seat.lost && !vote && roles.includes(role);
}

/** A blind copy is named to nobody. */
export function nameOf(seat: Voted, { say }: Speech): string {
  if (seat.role === 'bcc') return say`someone`;
  return seat.vote.by ? say`${seat.vote.by} for ${seat.person}` : seat.person;
}

/** How it stands, for those who are asked. Nothing, where one answer decides. */
export function standing(voting: Votes, speech = ENGLISH): string | undefined {
  const { say } = speech;
  const lines = voting.quorum?.choices.map(({ keyword, needs, agree }) => {
    const given = votedSeats(voting).filter(({ vote }) => vote.response === keyword);
    const people = needs === 'all' ? say`everyone who was asked` : needs === 1 ? say`1 person` : say`${needs} people`;
    if (given.length === 0) return say`${keyword} needs ${people}.`;
    const tallies = given.map(({ vote }) => tallyWith(vote, voting));
    const most = Math.max(...tallies.map(({ votes }) => votes.length));
    const names = given.map((seat) => {
      const values = Object.keys(agree).map((name) => `${name}: ${seat.vote.variables[name] ?? say`none`}`);
      return `${nameOf(seat, speech)}${values.length > 0 ? ` (${values.join(', ')})` : ''}`;
    });
    const line = say`${keyword} needs ${people}, and has ${most} of ${tallies[0]?.needs}: ${names.join(', ')}.`;
    const split = tallies.some(({ votes }) => votes.length > 0 && votes[0] !== tallies[0]?.votes[0]);
    return split ? `${line} ${say`Votes add up only where their values are the same.`}` : line;
  });
  return lines?.join('\n');
}
