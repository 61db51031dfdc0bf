import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Fingerprints } from '../../src/rules/fingerprints.ts';
import { dueBefore, isDueReason, judgeFound, judgeMissing, reportNumber } from '../../src/rules/judge.ts';
import { digest, hashTypedKey, keyHasher, toHex } from '../../src/rules/keys.ts';
import { Planner } from '../../src/rules/planner.ts';
import { alertOf } from '../harness/alerts.ts';

const DAY = 86_400_000;
const columns = [
  { name: 'id', type: 'integer' },
  { name: 'who', type: 'text' },
];
const act = (name, more = {}) => ({ name, email: { to: 'ann@example.com' }, ...more });
const seeded = { seed: 20270101, numRuns: 200 };

function plannerOf(alert) {
  let id = 0;
  const check = { id: '1', scheduledFor: 0, actor: null, actionSet: '', inputs: {} };
  return new Planner({
    alert,
    set: alert.sets[0],
    position: 0,
    columns,
    check,
    allowance: alert.limits.actions,
    newId: () => `a${id++}`,
  });
}

/** One exception over daily checks: x is found, . is gone, ! is found and its actions fail. Gives each day's actions. */
function timeline(file, days) {
  const alert = alertOf({ key: 'id', ...file });
  const undelivered = new Map();
  let state;
  return [...days]
    .map((day, index) => {
      const dueTime = index * DAY;
      const occasion = {
        now: dueTime + 500,
        dueTime,
        dueBefore: alert.sets[0].repeat.map((gap) => dueBefore(dueTime, gap, 'UTC')),
        confirm: alert.confirm,
        resolveAfter: alert.resolve_after,
        baseline: false,
        quiet: false,
        undelivered,
      };
      const planner = plannerOf(alert);
      const found = { n: 0, key: 'k', row: ['1', 'ann'], firstSeen: 0 };
      if (day === '.' && (!state || state.resolvedAt)) return '-';
      const verdict = day === '.' ? judgeMissing(state, occasion) : judgeFound(state, occasion, false);
      state = verdict.state;
      if (verdict.reason === 'resolved') planner.resolve(found, []);
      if (isDueReason(verdict.reason) && !planner.report(found, reportNumber(verdict)).declined) {
        state = { ...state, reports: reportNumber(verdict), reportedAt: dueTime, actionIds: [`day${index}`] };
        if (day === '!') undelivered.set(`day${index}`, false);
      }
      return (
        planner
          .take()
          .map(({ action }) => action.name)
          .join('+') || '-'
      );
    })
    .join(' ');
}

describe("an exception's timeline", () => {
  const plain = { actions: [act('A'), act('R', { level: 'resolved' })] };
  const ladder = (...steps) => ({ repeat: 'always', actions: { escalate: steps } });
  test.each([
    ['is reported once, and anew when it returns', plain, 'xxx.xx', 'A - - R A -'],
    ['repeats at its pace', { ...plain, repeat: '2d' }, 'xxxxx', 'A - A - A'],
    [
      'needs consecutive checks to be confirmed, and resolves in silence before that',
      { ...plain, confirm: 2 },
      'x.xxx.',
      '- - - A - R',
    ],
    ['outlasts a gap shorter than resolve_after', { ...plain, resolve_after: '2d' }, 'x..x...x', 'A - - - - - R A'],
    ['is due again when its actions failed', plain, '!!xx', 'A A A -'],
    ['does not resolve aloud when nobody ever heard of it', plain, '!.', 'A -'],
    ['climbs a ladder whose last step repeats', ladder(act('1'), [act('2a'), act('2b')]), 'xxx.x', '1 2a+2b 2a+2b - 1'],
    ['stops at the end of a ladder', ladder(act('1'), act('2'), 'stop'), 'xxxx.x', '1 2 - - - 1'],
    ['climbs no step for a report that failed', ladder(act('1'), act('2'), act('3')), 'x!xx', '1 2 2 3'],
  ])('%s', (_, file, days, expected) => {
    expect(timeline(file, days)).toBe(expected);
  });

  test('alternates report and resolution, whatever happens', () => {
    fc.assert(
      fc.property(
        fc.stringMatching(/^[x.]{1,30}$/),
        fc.integer({ min: 1, max: 3 }),
        fc.integer({ min: 0, max: 3 }),
        (days, confirm, wait) => {
          const heard = timeline({ ...plain, confirm, resolve_after: `${wait}d` }, `${days}.....`).replace(/[- ]/g, '');
          expect(heard).toMatch(/^(AR)*$/);
          expect(heard !== '').toBe(days.includes('x'.repeat(confirm)));
        },
      ),
      seeded,
    );
  });

  test('7d on a daily check does not slip over a clock change', () => {
    const [before, after] = [Date.parse('2027-03-22T06:00+01:00'), Date.parse('2027-03-29T06:00+02:00')];
    expect(dueBefore(after, 7 * DAY, 'Europe/Berlin')).toBeGreaterThanOrEqual(before);
    expect(dueBefore(after - DAY, 7 * DAY, 'Europe/Berlin')).toBeLessThan(before);
  });
});

describe('the planner', () => {
  const plan = (file, people) => {
    const planner = plannerOf(alertOf(file));
    planner.dueCount = people.length;
    const reports = people.map((who, n) => {
      planner.see([String(n), who]);
      return planner.report({ n, key: String(n), row: [String(n), who], firstSeen: 0 }, 1);
    });
    return { reports, actions: planner.finish(false) };
  };
  const people = fc.array(fc.constantFrom('ann', 'raj', 'Ann', '', null), { maxLength: 20 });

  test('puts every row in exactly one summary, that of its own group', () => {
    fc.assert(
      fc.property(people, (all) => {
        const { reports, actions } = plan({ actions: act('S', { level: 'summary', group_by: 'who' }) }, all);
        expect(actions).toHaveLength(new Set(all).size);
        for (const [n, { ids }] of reports.entries()) {
          expect(
            actions.filter(({ id }) => ids.includes(id)).map(({ facts }) => [facts.row[1], facts.summary.count]),
          ).toEqual([[all[n], all.filter((who) => who === all[n]).length]]);
        }
      }),
      seeded,
    );
  });

  test('takes the summary of a threshold only when strictly more are due', () => {
    fc.assert(
      fc.property(people, fc.nat(20), (all, above) => {
        const { actions } = plan({ actions: { threshold: { above, detail: act('D'), summary: act('S') } } }, all);
        expect(actions.map(({ action }) => action.name).join('')).toBe(
          all.length > above ? 'S' : 'D'.repeat(all.length),
        );
      }),
      seeded,
    );
  });

  test('makes a write-back wait for the summary before it', () => {
    const { actions } = plan({ actions: [act('S', { level: 'summary' }), act('D')] }, ['ann', 'raj']);
    const summary = actions.find(({ action }) => action.name === 'S');
    expect(actions.filter(({ after }) => after.has(summary.id))).toHaveLength(2);
  });

  test('compares numbers as numbers, and leaves an exception unreported while no "if" holds', () => {
    const { reports } = plan({ actions: act('D', { if: 'id > 9' }) }, Array(11).fill('ann'));
    expect(reports.map(({ declined }) => declined)).toEqual([...Array(10).fill('unmet'), undefined]);
  });
});

describe('a key', () => {
  const typed = [
    { name: 'at', type: 'timestamp with time zone' },
    { name: 'amount', type: 'numeric' },
  ];
  const keyOf = keyHasher(['at', 'amount'], typed);

  test('is the same in another time zone or numeric scale, and as a person types it', () => {
    const key = keyOf(['2027-01-01 12:00:00+01', '100.00']);
    expect(keyOf(['2027-01-01 16:30:00+05:30', '100'])).toBe(key);
    expect(keyOf(['2027-01-01 12:00:00.000001+01', '100'])).not.toBe(key);
    expect(keyOf(['2027-01-01 12:00:00+01', '1'])).not.toBe(key);
    expect(hashTypedKey('amount=100, at=1-JAN-2027 11:00', ['at', 'amount'], typed, 'UTC')).toBe(toHex(key));
  });

  test('is found among fingerprints exactly when it is there', () => {
    fc.assert(
      fc.property(fc.uniqueArray(fc.nat(300)), fc.uniqueArray(fc.nat(300)), fc.boolean(), (known, found, withRows) => {
        const entries = known.map((id) =>
          Buffer.from(`${digest([String(id)])}\x01${withRows ? digest([]) : ''}`, 'latin1'),
        );
        const prints = new Fingerprints(Buffer.concat(entries), withRows);
        expect(found.filter((id) => prints.see(digest([String(id)]), withRows ? digest([]) : undefined))).toEqual(
          found.filter((id) => known.includes(id)),
        );
        expect([...prints.missing(4)].flat()).toEqual(
          known.filter((id) => !found.includes(id)).map((id) => toHex(digest([String(id)]))),
        );
      }),
      seeded,
    );
  });
});
