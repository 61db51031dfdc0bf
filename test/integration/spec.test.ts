import { randomUUID } from 'node:crypto';
import { Client, Connection } from '@temporalio/client';
import { msToTs, tsToMs } from '@temporalio/common';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { DAY, MINUTE } from '../../src/base/wall-clock.ts';
import { dueTimes, firesAt, firingSpec } from '../../src/rules/calendar/index.ts';
import { toScheduleSpec } from '../../src/temporal/spec.ts';
import { CALENDARS, iso, scheduleNearAChange, scheduleOf, take } from '../schedule-cases.ts';

const SPAN = 5 * DAY;
let client: Client;

beforeAll(async () => {
  client = new Client({ connection: await Connection.connect({ address: inject('temporalAddress') }) });
});
afterAll(() => client.connection.close());

async function matchingTimes(spec, from, to) {
  const handle = await client.schedule.create({
    scheduleId: `spec-test-${randomUUID()}`,
    spec: toScheduleSpec(spec),
    action: { type: 'startWorkflow', workflowType: 'never', taskQueue: 'nobody' },
    state: { paused: true },
  });
  try {
    const { startTime } = await client.workflowService.listScheduleMatchingTimes({
      namespace: 'default',
      scheduleId: handle.scheduleId,
      startTime: msToTs(from),
      endTime: msToTs(to),
    });
    return startTime.map(tsToMs);
  } finally {
    await handle.delete();
  }
}

async function expectAgreement({ written, from }) {
  const schedule = scheduleOf(written, { calendars: CALENDARS });
  const spec = firingSpec(schedule);
  const fired = await matchingTimes(spec, from, from + SPAN);

  const missed = take(dueTimes(schedule, from), -1, from + SPAN).filter((time) => !fired.includes(time));
  expect(missed.map(iso)).toEqual([]);
  const minutes = Array.from({ length: SPAN / MINUTE }, (_, index) => from + (index + 1) * MINUTE);
  expect(minutes.filter((time) => firesAt(spec, time)).map(iso)).toEqual(fired.map(iso));
}

test.each([
  ['a time that spring skips', { at: '02:30', timezone: 'America/New_York' }, '2033-03-11'],
  ['the first pass of a repeated hour', { at: '02:30', timezone: 'Europe/Berlin' }, '2033-10-28'],
  ['the hour before a repeated one', { at: '01:30', timezone: 'Europe/Berlin' }, '2033-10-28'],
  ['a Sunday that has no midnight', { weekdays: 'sun', at: '09:00', timezone: 'America/Santiago' }, '2033-09-02'],
  [
    'the first and last of its times',
    { every: '7h', starts: '2033-01-02 05:00', ends: '2033-01-03 02:00' },
    '2033-01-01',
  ],
])('Temporal fires rightly at %s', (_, written, from) => expectAgreement({ written, from: Date.parse(from) }), 20_000);

test('Temporal fires at every due time around a clock change, and only when firesAt says so', async () => {
  await fc.assert(fc.asyncProperty(scheduleNearAChange, expectAgreement), { seed: 5, numRuns: 20, endOnFailure: true });
}, 120_000);
