import fc from 'fast-check';
import { expect, test } from 'vitest';
import { delegationProblem, whyNoSeat } from '../../src/rules/deputies.ts';
import { mayAnswer, seatedAs, seatOf, untagged } from '../../src/rules/seats.ts';
import {
  decide,
  quorumOf,
  seatsLacking,
  seatToVoteOn,
  standing,
  voterOf,
  votesReplaced,
} from '../../src/rules/votes.ts';

const at = (name) => `${name}@example.com`;
let lastId = 0;
const seat = (name, more) => ({
  id: String(++lastId),
  person: at(name),
  role: 'to',
  asked: true,
  lost: false,
  vote: null,
  deputy_for: null,
  ...more,
});
const choice = (keyword, needs, variables = {}) => ({ keyword, needs, variables });
const voting = (names, choices, more) => ({
  seats: names.map((name) => seat(name)),
  quorum: quorumOf(choices, names.length),
  responders: [],
  excepted: [],
  rooms: [],
  ...more,
});

/** As the engine does it. */
function cast(state, sender, response, variables = {}) {
  if (!mayAnswer(sender, state)) return undefined;
  const person = seatedAs(sender, state);
  if (!seatOf(person, state)) state.seats.push(seat('', { person, role: 'responder' }));
  const target = seatToVoteOn(seatOf(person, state), state);
  if (!target) return undefined;
  for (const earlier of votesReplaced(person, target, state)) earlier.vote = null;
  target.vote = { response, variables, at: String(1e6 + ++lastId), by: target.person === person ? undefined : person };
  return decide(target, state);
}

test('however people vote, stand in and tag their addresses, a decision has as many different people as it needs', () => {
  const person = fc.constantFrom('a', 'b', 'c', 'd', 'e', 'a+x', 'd+x').map(at);
  const step = fc.tuple(fc.constantFrom('YES', 'YES', 'NO', 'delegate', 'dismiss'), person, fc.nat(2));
  let decisions = 0;
  fc.assert(
    fc.property(
      fc.constantFrom(2, 3, 'all'),
      fc.boolean(),
      fc.array(step, { maxLength: 30, size: 'max' }),
      (needs, open, steps) => {
        const state = voting(['a', 'b', 'c'], [choice('YES', needs), choice('NO', 9)], {
          responders: open ? ['*@example.com'] : [],
        });
        for (const [kind, who, index] of steps) {
          if (kind === 'delegate') {
            if (!whyNoSeat(who, state))
              state.seats.push(seat('', { person: who, role: 'deputy', deputy_for: state.seats[index].person }));
          } else if (kind === 'dismiss') {
            for (const each of state.seats) each.lost ||= each.person === who && each.role === 'deputy';
          } else {
            const voted = cast(state, who, kind);
            if (!voted) continue;
            decisions++;
            expect(new Set(voted.map(voterOf).map(untagged)).size).toBe(needs === 'all' ? 3 : needs);
            expect(voted.map(({ vote }) => vote.response)).toEqual(voted.map(() => 'YES'));
            expect(new Set(voted.map(({ person }) => untagged(person))).size).toBe(voted.length);
            expect(untagged(voterOf(voted.at(-1)))).toBe(untagged(who));
            return;
          }
        }
      },
    ),
    { seed: 16, numRuns: 2000 },
  );
  expect(decisions).toBeGreaterThan(300);
});

test('votes add up only where their values agree, unless a variable is excused', () => {
  const state = voting(
    ['a', 'b', 'c'],
    [choice('PAY', 2, { amount: { type: 'numeric' }, note: { type: 'text', agree: false } })],
  );
  expect(cast(state, at('a'), 'PAY', { amount: '100', note: 'x' })).toBeUndefined();
  expect(cast(state, at('b'), 'PAY', { amount: '9000', note: 'x' })).toBeUndefined();
  expect(standing(state)).toMatch(
    /1 of 2: a@example.com \(amount: 100\), b@example.com \(amount: 9000\)\. Votes add up only/,
  );
  expect(cast(state, at('c'), 'PAY', { amount: '100.00', note: 'y' }).map(voterOf)).toEqual([at('a'), at('c')]);
});

test.each([
  [['a'], 2, {}, 1],
  [['a'], 2, { responders: [at('b')] }, 0],
  [['a'], 2, { responders: [at('a'), at('b')], excepted: [at('b')] }, 1],
  [['a'], 5, { responders: ['*@example.com'] }, 0],
  [[], 1, { responders: ['*@example.com'] }, 1],
  [[], 2, { responders: ['*@example.com'], rooms: ['#ops'] }, 0],
  [[], 'all', { responders: ['*@example.com'], rooms: ['#ops'] }, 1],
])('asking %j for %s with %j lacks %i', (names, needs, more, lacking) => {
  expect(seatsLacking(voting(names, [choice('YES', needs)], more))).toBe(lacking);
});

test('delegations make no chain and no circle, unless their times are apart', () => {
  const span = (person, deputy, from, until) => ({
    person: at(person),
    deputy: at(deputy),
    starts: new Date(from),
    until: new Date(until),
  });
  const problem = (...args) => delegationProblem(span(...args), [span('a', 'b', 10, 20)]);
  expect(problem('b', 'c', 19, 30)).toContain('is the deputy of a@example.com');
  expect(problem('c', 'a', 0, 11)).toContain('has a deputy then too');
  expect(problem('b', 'a', 12, 13)).toBeDefined();
  expect(problem('c', 'c+x', 0, 1)).toContain('their own deputy');
  expect([problem('b', 'a', 20, 30), problem('c', 'b', 10, 20), problem('a', 'c', 10, 20)]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

test('one moment is one answer, in whichever zone each voter gave it', () => {
  const state = voting(['a', 'b'], [choice('APPROVE', 2, { until: { type: 'timestamptz' } })]);
  cast(state, at('a'), 'APPROVE', { until: '2027-03-01T17:00:00+01:00' });
  expect(cast(state, at('b'), 'APPROVE', { until: '2027-03-01T16:00:00Z' })).toBeDefined();
});
