import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadConfiguration } from '../../src/definitions/project/project.ts';
import { next } from '../../src/operations/timetable.ts';
import { folder } from '../harness/files.ts';

const cases = JSON.parse(readFileSync(new URL('../fixtures/schedules.json', import.meta.url), 'utf8'));

test.each(cases)('next reads $name from its files', ({ schedule, calendars, from, count, expect: expected }) => {
  const dir = folder({
    'rowbell.yaml': { sources: { shop: {} }, calendars },
    'alerts/a.yaml': { schedule, query: 'select 1', actions: [] },
  });
  expect(next(loadConfiguration(dir, {}), 'a', from, count).times).toEqual(expected.map((time) => new Date(time)));
});
