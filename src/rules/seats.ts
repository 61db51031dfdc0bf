import { isAmong } from '../base/addresses.ts';
import type { ChannelName } from '../definitions/alert/action.ts';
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
  /** The deputy who gave it. */
  by?: string;
}

/** Someone who may vote. A channel only delivers to a seat, and brings back its vote. */
export interface Seat {
  id: string;
  person: string;
  /**
   * Where the message names them. Or a `member`, whom `responders` names for a Slack channel; a `responder` who came
   * forward; an `operator`, who need not have been asked; or a `deputy`, whose vote goes to another's seat.
   */
  role: 'to' | 'cc' | 'bcc' | 'member' | 'responder' | 'operator' | 'deputy';
  deputy_for: string | null;
  action_id: string | null;
  /** Their copy has been accepted, by this channel. */
  asked: boolean;
  channel: ChannelName;
  /** The request was passed on to someone else. */
  lost: boolean;
  vote: Vote | null;
}

export interface Seating {
  seats: Seat[];
  responders: string[];
  excepted: string[];
}

/** ann+x@ is still Ann. */
export const untagged = (address: string): string => address.replace(/\+[^@]*@/, '@');

export function isExcepted(address: string, { excepted }: Pick<Seating, 'excepted'>): boolean {
  return isAmong(untagged(address), excepted.map(untagged));
}

export const heldSeats = ({ seats }: Pick<Seating, 'seats'>): Seat[] => seats.filter(({ lost }) => !lost);

/** Those whom the alert chose, as against those who came forward or stand in. */
export const isChosen = ({ role, lost }: Pick<Seat, 'role' | 'lost'>): boolean =>
  !lost && ['to', 'cc', 'bcc', 'member'].includes(role);

export const chosenSeats = ({ seats }: Pick<Seating, 'seats'>): Seat[] => seats.filter(isChosen);

export function seatOf(person: string, seating: Pick<Seating, 'seats'>): Seat | undefined {
  return heldSeats(seating).find((seat) => seat.person === person);
}

/** Those that it is addressed to now. */
export function addressees(seating: Pick<Seating, 'seats'>): string[] {
  return heldSeats(seating).flatMap(({ role, person }) => (role === 'to' || role === 'member' ? person : []));
}

/** The seat that this one votes for: its own, or a deputy's principal's. */
export function principalOf(seat: Seat, seating: Pick<Seating, 'seats'>): Seat {
  return (seat.deputy_for && seatOf(seat.deputy_for, seating)) || seat;
}

/** Their seats under any +tag, lost ones too. */
export const seatsOfPerson = (address: string, { seats }: Pick<Seating, 'seats'>): Seat[] =>
  seats.filter(({ person }) => untagged(person) === untagged(address));

/** Whoever lost their seat does not get it back through `responders`. A deputy's was never their own. */
export function mayAnswer(address: string, seating: Seating): boolean {
  const own = seatsOfPerson(address, seating);
  const removed = own.some(({ role }) => role !== 'deputy') && own.every(({ lost }) => lost);
  const allowed = seatOf(address, seating) !== undefined || (!removed && isAmong(address, seating.responders));
  return allowed && !isExcepted(address, seating);
}

/** The address under which they have a seat, so that a +tag gets nobody a second one. */
export function seatedAs(address: string, seating: Seating): string {
  return (seatOf(address, seating) ?? seatsOfPerson(address, seating).find(({ lost }) => !lost))?.person ?? address;
}

/** Which of a message's recipients get a seat. The others get a copy that takes no answer. Where votes are counted, a mailbox gets one. */
export function seatsFor(
  recipients: Record<'to' | 'cc' | 'bcc' | 'member', string[]>,
  rules: Omit<Seating, 'seats'>,
  isCounted: boolean,
): Pick<Seat, 'person' | 'role'>[] {
  const seats = new Map<string, Pick<Seat, 'person' | 'role'>>();
  for (const role of ['to', 'cc', 'bcc', 'member'] as const) {
    for (const person of recipients[role]) {
      const named = role === 'to' || isAmong(person, rules.responders);
      const identity = isCounted ? untagged(person) : person;
      if (named && !person.startsWith('*@') && !isExcepted(person, rules) && !seats.has(identity))
        seats.set(identity, { person, role });
    }
  }
  return [...seats.values()];
}

export const deputiesInWords = (seats: Pick<Seat, 'person' | 'deputy_for' | 'lost'>[]): string =>
  seats
    .flatMap(({ person, deputy_for, lost }) => (deputy_for && !lost ? `${person} for ${deputy_for}` : []))
    .join(', ');
