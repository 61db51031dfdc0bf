import type { Choice } from '../definitions/alert/action.ts';
import { type Answer, type Extra, type Reading, readVariables, type Variables } from './reply/index.ts';
import { addressees, isExcepted, mayAnswer, type Seat, type Seating, seatedAs } from './seats.ts';

export type Outcome = 'valid' | 'unconfirmed' | 'invalid' | 'late' | 'stranger' | 'robot' | 'bounce' | 'unknown';

/** An answer that waits for its confirmation. */
export interface Unconfirmed extends Omit<Answer, 'signed'> {
  sender: string;
}

export interface Reply {
  sender: string;
  /** An `operator` answers by command, and need not be among those who were asked. */
  kind: 'person' | 'operator' | 'forward' | 'robot' | 'bounce' | 'forged';
  /** What a mail's token stands for. Any other channel knows who its sender is. */
  token?: { seat?: Seat; confirms?: Unconfirmed };
}

export interface Author {
  /** Whose answer it would be. */
  person: string;
  /** Whether it is known to come from that person's mailbox. */
  proven: boolean;
}

/** Why a person's reply can never count. */
export type Refusal = 'forged' | 'excepted' | 'passed-on' | 'stranger';

export function authorOf({ sender, kind, token }: Reply, seating: Seating): Author | Refusal {
  if (kind === 'forged') return 'forged';
  if (isExcepted(sender, seating)) return 'excepted';
  const holder = token?.seat?.lost ? undefined : token?.seat;
  const seated = seatedAs(sender, seating);
  if (holder?.person === sender || (!token && (kind === 'operator' || mayAnswer(sender, seating))))
    return { person: seated, proven: true };
  if (mayAnswer(sender, seating)) return { person: seated, proven: false };
  if (token?.seat ? token.seat.lost : seating.seats.some(({ person }) => person === sender)) return 'passed-on';
  // It may be an alias. A token that several hold can only be the alias of a sole addressee.
  const [person, other] = holder ? [holder.person] : addressees(seating);
  return token && person && !other && !isExcepted(person, seating) ? { person, proven: false } : 'stranger';
}

export interface Rules {
  choices: Choice[];
  zones: Parameters<typeof readVariables>[2];
  /** Why even a plain answer from the right mailbox must be confirmed, if it must. */
  doubt?: string;
}

export type Judgement =
  | { outcome: 'valid'; keyword: string; variables: Variables; confirmed?: Unconfirmed & Pick<Answer, 'signed'> }
  | { outcome: 'unconfirmed'; answer: Unconfirmed; why: string }
  | { outcome: 'invalid'; problem: string };

const union = (a: Extra[], b: Extra[]): Extra[] => [
  ...a,
  ...b.filter(({ key }) => !a.some((each) => each.key === key)),
];

/** What becomes of the words of someone who may answer, while the request is open. */
export function judgeAnswer({ sender, kind, token }: Reply, author: Author, reading: Reading, rules: Rules): Judgement {
  if (kind === 'forward')
    return { outcome: 'invalid', problem: 'It was a forwarded mail. Please reply to the request instead.' };
  if ('problem' in reading) return { outcome: 'invalid', problem: reading.problem };
  const { keyword, signed } = reading;
  const first =
    token?.confirms?.keyword === keyword && token.seat?.person === author.person ? token.confirms : undefined;
  const given = { ...first?.given, ...reading.given };
  const variables = readVariables(rules.choices.find((each) => each.keyword === keyword) as Choice, given, rules.zones);
  if (typeof variables === 'string') return { outcome: 'invalid', problem: variables };

  const extra = union(first?.extra ?? [], reading.extra);
  const sameValues = Object.entries(reading.given).every(([name, value]) => first?.given[name] === value);
  const proven = author.proven || (first?.sender === sender && !token?.seat?.lost);
  if (first && proven && sameValues && extra.length === first.extra.length)
    return { outcome: 'valid', keyword, variables, confirmed: { ...first, signed } };
  const why =
    (!proven &&
      (sender === author.person
        ? 'it came under a token that was not sent to its sender alone'
        : `it came from another address than ${author.person}`)) ||
    (first && !sameValues && 'it has other values than the answer that it confirms') ||
    (extra.length > 0 && 'it says more than the answer') ||
    rules.doubt;
  return why
    ? { outcome: 'unconfirmed', answer: { sender, keyword, given, extra }, why }
    : { outcome: 'valid', keyword, variables };
}
