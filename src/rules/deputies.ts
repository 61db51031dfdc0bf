import { chosenSeats, heldSeats, isExcepted, type Seat, type Seating, seatsOfPerson, untagged } from './seats.ts';

export interface Delegation {
  id: string;
  person: string;
  deputy: string;
  starts: Date;
  until: Date;
  actor: string;
}

type Span = Pick<Delegation, 'person' | 'deputy' | 'starts' | 'until'>;

export const isInForce = ({ starts, until }: Span, time: number): boolean =>
  starts.getTime() <= time && time < until.getTime();

/** Why it cannot stand beside these, if it cannot. A deputy answers in person, so there are no chains and no circles. */
export function delegationProblem({ person, deputy, starts, until }: Span, others: Span[]): string | undefined {
  if (untagged(person) === untagged(deputy)) return `${person} cannot be their own deputy.`;
  if (until <= starts) return 'It must end after it begins.';
  const meanwhile = others.filter((other) => other.person !== person && other.starts < until && starts < other.until);
  const onward = meanwhile.find((other) => other.person === deputy);
  if (onward) return `${deputy} has a deputy then too (${onward.deputy}). Choose someone who will be there.`;
  const back = meanwhile.find((other) => other.deputy === person);
  return back && `${person} is the deputy of ${back.person} then. Give ${back.person} another deputy first.`;
}

/** The deputies' seats that none of these delegations stands behind. */
export function lapsedDeputies(seating: Seating, delegations: Span[]): Seat[] {
  const stands = ({ person, deputy_for }: Seat): boolean =>
    chosenSeats(seating).some((seat) => seat.person === deputy_for) &&
    delegations.some((each) => each.person === deputy_for && each.deputy === person);
  return heldSeats(seating).filter((seat) => seat.role === 'deputy' && !stands(seat));
}

/** Why this deputy gets no seat, if they get none. */
export function whyNoSeat(deputy: string, seating: Seating): string | undefined {
  if (isExcepted(deputy, seating)) return '"except" keeps them out';
  const own = seatsOfPerson(deputy, seating);
  if (own.some(({ lost }) => !lost)) return 'they have a seat already, and nobody has two votes';
  return own.some(({ role }) => role !== 'deputy') ? 'the request was taken from them' : undefined;
}
