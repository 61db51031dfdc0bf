// Files as people and their programs save them. The fixtures are model-written.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { formatDay } from '../../src/base/wall-clock.ts';
import { readIcs } from '../../src/definitions/schedule/ics.ts';
import { Environment } from '../../src/definitions/yaml/environment.ts';
import { BIN, run } from '../harness/base-project.ts';
import { folder, writeFiles } from '../harness/files.ts';

const FIXTURES = join(import.meta.dirname, '../fixtures/hard-files');
const fixture = (name) => readFileSync(join(FIXTURES, name));

async function rowbell(files, ...args) {
  const dir = folder({ '.env': fixture('base.env') });
  cpSync(join(FIXTURES, 'base'), dir, { recursive: true });
  writeFiles(dir, files);
  const { code, stdout, stderr } = await run(process.execPath, [BIN, '-C', dir, ...args]);
  return { code, said: stdout + stderr };
}
const next = (files) => rowbell(files, 'next', 'late', '--from', '2027-03-25', '--count', '2');

test.each(['until-2359.ics', 'bare-date.ics', 'latin1.ics'])('%s closes 26 March', async (name) => {
  const { said } = await next({ 'holidays.ics': fixture(name) });
  expect([...new Set(said.match(/2027-03-\d\d(?=[ T]06:30)/g))]).toEqual(['2027-03-25', '2027-03-29']);
});

test('an indented comment in .env hides no variable', async () => {
  expect(await next({ '.env': fixture('indented-comment.env') })).toMatchObject({ code: 0 });
});

const aliases = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`);

test.each([
  ['alerts/late.yaml', fixture('hash-in-subject.yaml'), /late.yaml:\d+.*as a comment. Put the value in quotes/s],
  ['.env', fixture('hash-in-password.env'), /\.env:\d+: the value of \w+ has a #/],
  ['holidays.ics', fixture('unfolded-description.ics'), /line \d+ is no property/],
  [
    'alerts/late.yaml',
    'query: select 1\nactions: {webhook: {url: "https://example.com", secret: my plain secret}}',
    /a secret is in base64/,
  ],
  ['alerts/late.yaml', 'actions:\n\t- email: {}\n', /indented with a tab/],
  ['alerts/late.yaml', ['a0: &a0 []', ...aliases].join('\n'), /aliases stand for more than/],
])('%s is refused with the cause (%#)', async (place, content, message) => {
  expect(await next({ [place]: content })).toEqual({ code: 2, said: expect.stringMatching(message) });
});

test('validate says how many business days a calendar removes', async () => {
  const files = {
    'rowbell.yaml': 'calendars: {office: {ics: holidays.ics}}\n',
    'alerts/late.yaml': null,
    'holidays.ics': fixture('only-one-hour-events.ics'),
  };
  expect((await rowbell(files, 'validate')).said).toContain('The calendar office removes 0 business days');
});

test('a variable may have a default', () => {
  const environment = new Environment(folder(), { SET: 'given', EMPTY: '' });
  const written = ['SET:-a', 'EMPTY:-b', 'UNSET:-c d', 'UNSET:-'].map((each) => `$\{${each}}`);
  expect(environment.expand([...written, `$${written[0]}`])).toEqual(['given', 'b', 'c d', '', written[0]]);
});

describe('a recurrence rule', () => {
  test.each([
    ['20270129', 'FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1', '2027-01-29 2027-02-26 2027-03-31'],
    ['20271231', 'FREQ=YEARLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1', '2027-12-31 2028-12-29 2029-12-31'],
    ['19970512', 'FREQ=YEARLY;BYWEEKNO=20;BYDAY=MO', '1997-05-12 1998-05-11 1999-05-17'],
    ['19970519', 'FREQ=YEARLY;BYDAY=20MO', '1997-05-19 1998-05-18 1999-05-17'],
  ])('from %s by %s', (start, rule, expected) => {
    const lines = ['BEGIN:VEVENT', `DTSTART;VALUE=DATE:${start}`, `RRULE:${rule};COUNT=3`, 'END:VEVENT'];
    const { dates } = readIcs(['BEGIN:VCALENDAR', ...lines, 'END:VCALENDAR'].join('\n'), 'UTC');
    expect(dates.map(([from]) => formatDay(from)).join(' ')).toBe(expected);
  });
});
