import fc from 'fast-check';
import { expect, test } from 'vitest';
import { closingTime } from '../../src/rules/deadlines.ts';
import { accountFor } from '../../src/rules/misfires.ts';

/** Claims until nothing more is owed, as the check workflow does. */
function workOff(times, now, strategy, pauses = []) {
  const outcome = { runs: [], missed: [], told: 0 };
  for (let through = -1, more = true; more; ) {
    const account = accountFor(
      times.filter((time) => time > through),
      now,
      { strategy, threshold: 15 },
      pauses,
    );
    if (account.run !== undefined) outcome.runs.push(account.run);
    outcome.missed.push(...account.missed);
    outcome.told += account.misfires > 0 ? 1 : 0;
    ({ through, more } = account);
  }
  return outcome;
}

test.each([
  ['skip', [40, 50]],
  ['once', [50]],
  ['all', [10, 20, 30, 40, 50]],
])('after an outage, %s runs %j and tells of it once', (strategy, runs) => {
  expect(workOff([10, 20, 30, 40, 50], 50, strategy)).toMatchObject({ runs, told: 1 });
});

test('times within the threshold all run, and paused ones are no misfires', () => {
  expect(workOff([10, 20, 30, 40, 50], 50, 'once', [[0, 30]])).toEqual({
    runs: [40, 50],
    missed: [{ reason: 'paused', from: 10, through: 30, count: 3 }],
    told: 0,
  });
});

test('every due time is run or missed, exactly once, in a bounded number of lines', () => {
  fc.assert(
    fc.property(
      fc.nat(400),
      fc.nat(30),
      fc.constantFrom('skip', 'once', 'all'),
      fc.array(fc.tuple(fc.nat(400), fc.nat(400)), { maxLength: 3 }),
      (count, late, strategy, pauses) => {
        const { runs, missed } = workOff(
          Array.from({ length: count }, (_, index) => index + 1),
          count + late,
          strategy,
          pauses,
        );
        expect(runs.length + missed.reduce((sum, line) => sum + line.count, 0)).toBe(count);
        expect(new Set([...runs, ...missed.map(({ from }) => from)]).size).toBe(runs.length + missed.length);
        expect(missed.length).toBeLessThan(110);
        expect(runs.filter((time) => pauses.some(([from, to]) => time > from && time <= to))).toEqual([]);
      },
    ),
    { seed: 20270102 },
  );
});

test.each([
  ['listening throughout', [[0, 200]], { at: 100, certain: true }],
  [
    'down at the deadline, and back for the whole grace',
    [
      [0, 90],
      [120, 200],
    ],
    { at: 170, certain: true },
  ],
  ['back, but not for long enough', [[180, 200]], { at: 230, certain: false }],
  [
    'back with a short break, which does not start the grace anew',
    [
      [120, 150],
      [153, 200],
    ],
    { at: 173, certain: true },
  ],
  [
    'back in two processes, which count once',
    [
      [160, 200],
      [170, 200],
    ],
    { at: 210, certain: false },
  ],
  ['still down', [], { certain: false }],
])('a deadline with the gateway %s', (_, spans, expected) => {
  const scaled = spans.map(([since, through]) => ({ channel: 'smtp', since: since * 1000, through: through * 1000 }));
  const { at, certain } = closingTime(100_000, ['smtp'], scaled, 50_000, 200_000);
  expect({ at: at / 1000, certain }).toMatchObject(expected);
});
