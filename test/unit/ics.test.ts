import { expect, test } from 'vitest';
import { parseDuration } from '../../src/base/time.ts';
import { formatDay } from '../../src/base/wall-clock.ts';
import { readIcs } from '../../src/definitions/schedule/ics.ts';
import { addDuration, dueTimes } from '../../src/rules/calendar/index.ts';
import { calendarsOf, iso, scheduleOf, take } from '../schedule-cases.ts';

const event = (...lines) => ['BEGIN:VEVENT', 'SUMMARY:Closed', ...lines, 'END:VEVENT'];
const file = (...parts) => ['BEGIN:VCALENDAR', 'VERSION:2.0', ...parts.flat(), 'END:VCALENDAR', ''].join('\r\n');

const WINDOWS_ZONE = `BEGIN:VTIMEZONE
TZID:W. Europe Standard Time
BEGIN:STANDARD
DTSTART:16011028T030000
RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10
TZOFFSETFROM:+0200
TZOFFSETTO:+0100
END:STANDARD
BEGIN:DAYLIGHT
DTSTART:16010325T020000
RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=3
TZOFFSETFROM:+0100
TZOFFSETTO:+0200
END:DAYLIGHT
END:VTIMEZONE`.split('\n');
const windows = 'TZID="W. Europe Standard Time"';

const days = (text) => readIcs(text, 'UTC').dates.map(([from, to]) => `${formatDay(from)}..${formatDay(to - 1)}`);
const firstDays = (text, count) =>
  days(text)
    .slice(0, count)
    .map((range) => range.slice(0, 10));
const spans = (text, zone = 'UTC') => readIcs(text, zone).events.map((span) => span.map(iso).join(' '));

test('all-day events leave out their end date, and last a day without one', () => {
  const text = file(
    event('DTSTART;VALUE=DATE:20270402', 'DTEND;VALUE=DATE:20270403'),
    event('DTSTART;VALUE=DATE:20270503'),
    event('DTSTART;VALUE=DATE:20270601', 'DURATION:P2D'),
    event('DTSTART;VALUE=DATE:20271227', 'DTEND;VALUE=DATE:20271229'),
  );
  expect(days(text)).toEqual([
    '2027-04-02..2027-04-02',
    '2027-05-03..2027-05-03',
    '2027-06-01..2027-06-02',
    '2027-12-27..2027-12-28',
  ]);
});

test('a byte order mark, folded lines and bare line feeds change nothing', () => {
  const text = file(event('DTSTART;VALUE=DA', ' TE:20270402'));
  expect(days(`\uFEFF${text}`)).toEqual(['2027-04-02..2027-04-02']);
  expect(days(text.replaceAll('\r', ''))).toEqual(['2027-04-02..2027-04-02']);
});

test('spaces at the ends of lines, and lone carriage returns, change nothing', () => {
  const text = file(event('DTSTART;VALUE=DATE:20270402'), event('DTSTART;VALUE=DATE:20270404'));
  const saved = [text.replace('BEGIN:VEVENT', '$& '), text.replaceAll('\r', ' \t\r'), text.replaceAll('\n', '')];
  for (const each of saved) expect(days(each)).toEqual(['2027-04-02..2027-04-02', '2027-04-04..2027-04-04']);
});

test('a yearly rule goes on for decades, less its exceptions, and never runs out', () => {
  const text = file(
    event('DTSTART;VALUE=DATE:20271125', 'RRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH', 'EXDATE;VALUE=DATE:20281123'),
  );
  expect(firstDays(text, 2)).toEqual(['2027-11-25', '2029-11-22']);
  expect(days(text).at(-1)).toMatch(/^2099/);
  expect(readIcs(text, 'UTC').runsOut).toBeUndefined();
});

test('a yearly 29 February comes only in leap years', () => {
  const text = file(event('DTSTART;VALUE=DATE:20280229', 'RRULE:FREQ=YEARLY'));
  expect(firstDays(text, 2)).toEqual(['2028-02-29', '2032-02-29']);
});

test('a daily rule for a date that never comes gives only its start', () => {
  const text = file(event('DTSTART;VALUE=DATE:20270101', 'RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30'));
  expect(days(text)).toEqual(['2027-01-01..2027-01-01']);
});

test("Outlook's rule for a month's last weekday is followed", () => {
  const rule = 'RRULE:FREQ=MONTHLY;COUNT=3;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1';
  expect(firstDays(file(event('DTSTART;VALUE=DATE:20270129', rule)), 9)).toEqual([
    '2027-01-29',
    '2027-02-26',
    '2027-03-31',
  ]);
});

test('a timed series keeps its clock time in a zone that the file only names', () => {
  const text = file(
    event(
      'DTSTART;TZID=America/New_York:20270306T220000',
      'DTEND;TZID=America/New_York:20270306T230000',
      'RRULE:FREQ=WEEKLY;UNTIL=20270328T020000Z',
      'EXDATE:20270314T030000Z',
    ),
  );
  expect(spans(text)).toEqual([
    '2027-03-07T03:00Z 2027-03-07T04:00Z',
    '2027-03-21T02:00Z 2027-03-21T03:00Z',
    '2027-03-28T02:00Z 2027-03-28T03:00Z',
  ]);
});

test('a Windows zone is read from its definition in the file', () => {
  const series = event(
    `DTSTART;${windows}:20270322T090000`,
    `DTEND;${windows}:20270322T100000`,
    'RRULE:FREQ=WEEKLY;COUNT=2',
  );
  expect(spans(file(WINDOWS_ZONE, series))).toEqual([
    '2027-03-22T08:00Z 2027-03-22T09:00Z',
    '2027-03-29T07:00Z 2027-03-29T08:00Z',
  ]);
});

test("Outlook's all-day event from midnight to midnight is a date in every zone", () => {
  const lines = [`DTSTART;${windows}:20271227T000000`, `DTEND;${windows}:20271229T000000`];
  expect(days(file(WINDOWS_ZONE, event(...lines, 'X-MICROSOFT-CDO-ALLDAYEVENT:TRUE')))).toEqual([
    '2027-12-27..2027-12-28',
  ]);
});

test('a moved occurrence counts where it went, and cancelled ones not at all', () => {
  const text = file(
    event('UID:a', 'RECURRENCE-ID:20270111T090000Z', 'DTSTART:20270112T150000Z', 'DURATION:PT2H'),
    event('UID:a', 'DTSTART:20270104T090000Z', 'DURATION:PT1H', 'RRULE:FREQ=WEEKLY;COUNT=3'),
    event('UID:a', 'RECURRENCE-ID:20270118T090000Z', 'DTSTART:20270118T090000Z', 'DURATION:PT1H', 'STATUS:CANCELLED'),
    event('UID:b', 'DTSTART:20270201T090000Z', 'DURATION:PT1H', 'STATUS:CANCELLED'),
  );
  expect(spans(text)).toEqual(['2027-01-04T09:00Z 2027-01-04T10:00Z', '2027-01-12T15:00Z 2027-01-12T17:00Z']);
});

test("extra dates are added, and a time with no zone is in the project's", () => {
  const text = file(event('DTSTART:20270104T090000', 'DTEND:20270104T100000', 'RDATE:20270704T090000'));
  expect(spans(text, 'Europe/Berlin')).toEqual([
    '2027-01-04T08:00Z 2027-01-04T09:00Z',
    '2027-07-04T07:00Z 2027-07-04T08:00Z',
  ]);
});

test('a timed event excludes its hours, and closes only the business days that it takes whole', () => {
  const icsTexts = { 'move.ics': file(event('DTSTART:20270104T120000Z', 'DTEND:20270106T120000Z')) };
  const calendars = { move: { ics: 'move.ics' } };
  const schedule = scheduleOf({ every: '12h', exclude: 'move' }, { calendars, icsTexts });
  const from = Date.parse('2027-01-04T09:00Z');
  expect(take(dueTimes(schedule, from), 1).map(iso)).toEqual(['2027-01-06T12:00Z']);

  const { move } = calendarsOf(calendars, icsTexts);
  const deadline = addDuration(from, parseDuration('1 business day'), { timezone: 'UTC', calendar: move });
  expect(iso(deadline)).toBe('2027-01-06T09:00Z');
  expect(iso(move.runsOut)).toBe('2027-01-06T12:00Z');
});

test.each([
  ['a web page', '<html></html>', /not iCalendar/],
  [
    'an indented event',
    file(event('DTSTART;VALUE=DATE:20270402').map((line) => `  ${line}`)),
    /"BEGIN:VEVENT" is indented/,
  ],
  ['an indented rule', file(event('DTSTART;VALUE=DATE:20270402', 'SUMMARY:Off', ' RRULE:FREQ=YEARLY')), /indented/],
  [
    'an indented first line of an event',
    file('BEGIN:VEVENT', ' UID:a', 'DTSTART:20270402T100000Z', 'END:VEVENT'),
    /0 of its 1/,
  ],
  ['a space inside BEGIN', file('BEGIN: VEVENT', 'DTSTART:20270402T100000Z', 'END:VEVENT'), /0 of its 1/],
  [
    'a rule after a no-break space',
    file(event('DTSTART:20270402T100000Z', '\u00a0RRULE:BYMONTH=4;FREQ=YEARLY')),
    /indented/,
  ],
  ['half a file', 'BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\n', /damaged/],
  ['an event with no start', file(event('UID:a')), /"Closed" .* no DTSTART/],
  ['a zone that is never defined', file(event(`DTSTART;${windows}:20270322T090000`)), /does not define its zone/],
  ['an event that runs backwards', file(event('DTSTART:20270104T120000Z', 'DTEND:20270103T120000Z')), /ends before/],
])('%s is refused, with the name of its file', (_, text, message) => {
  const problem = {
    path: ['uk', 'ics', 0],
    message: expect.stringMatching(new RegExp(`^uk.ics: .*${message.source}`)),
  };
  expect(() => calendarsOf({ uk: { ics: 'uk.ics' } }, { 'uk.ics': text })).toThrow(expect.objectContaining(problem));
});
