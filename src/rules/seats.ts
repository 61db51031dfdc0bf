import { isAmong } from '../base/addresses.ts';
import type { Variables } from './reply/index.ts';

export interface Vote {
  response: string;
  variables: Variables;
  comment: string | null;
  /** In ISO 8601. */
  at: string;
  channel: string;
  /** The address that it came from, which may be an alias. */
  from: string;
}

/** Someone who may vote. A channel only delivers to a seat, and brings back its vote. */
export interface Seat {
  id: string;
  person: string;
  /** Where the mail names them; or a `responder` who came forward; or an `operator`, who need not have been asked. */
  role: 'to' | 'cc' | 'bcc' | 'responder' | 'operator';
  action_id: string | null;
  /** The mail server has taken their copy. */
  asked: boolean;
  /** The request was passed on to someone else. */
  lost: boolean;
  vote: Vote | null;
}

export interface Seating {
  seats: Seat[];
  responders: string[];
  excepted: string[];
}

export function isExcepted(address: string, { excepted }: Pick<Seating, 'excepted'>): boolean {
  // ann+x@ is still Ann.
  const plain = (each: string): string => each.replace(/\+[^@]*@/, '@');
  return isAmong(plain(address), excepted.map(plain));
}

export const heldSeats = ({ seats }: Pick<Seating, 'seats'>): Seat[] => seats.filter(({ lost }) => !lost);

export function seatOf(person: string, seating: Pick<Seating, 'seats'>): Seat | undefined {
  return heldSeats(seating).find((seat) => seat.person === person);
}

/** Those that it is addressed to now. */
export function addressees(seating: Pick<Seating, 'seats'>): string[] {
  return heldSeats(seating).flatMap(({ role, person }) => (role === 'to' ? person : []));
}

/** Whoever lost their seat does not get it back through `responders`. */
export function mayAnswer(address: string, seating: Seating): boolean {
  const own = seating.seats.filter(({ person }) => person === address);
  const allowed = own.length > 0 ? own.some(({ lost }) => !lost) : isAmong(address, seating.responders);
  return allowed && !isExcepted(address, seating);
}

/** Which of a mail's recipients get a seat. The others get a copy that takes no answer. */
export function seatsFor(
  recipients: Record<'to' | 'cc' | 'bcc', string[]>,
  rules: Omit<Seating, 'seats'>,
): Pick<Seat, 'person' | 'role'>[] {
  const seats = new Map<string, Seat['role']>();
  for (const role of ['to', 'cc', 'bcc'] as const) {
    for (const person of recipients[role]) {
      const named = role === 'to' || isAmong(person, rules.responders);
      if (named && !person.startsWith('*@') && !isExcepted(person, rules) && !seats.has(person))
        seats.set(person, role);
    }
  }
  return [...seats].map(([person, role]) => ({ person, role }));
}

export interface Decision {
  /** The vote that decided it. */
  vote: Vote;
  /** All who chose it, with the one who decided last. */
  responders: string[];
}

/** One of them decides. */
export function decide(seating: Pick<Seating, 'seats'>): Decision | undefined {
  const seat = heldSeats(seating).find(({ vote }) => vote);
  return seat?.vote ? { vote: seat.vote, responders: [seat.person] } : undefined;
}
