import { expect, test } from 'vitest';
import { table } from '../../src/cli/output.ts';

test('a table lines up by what a terminal shows, one row to a line', () => {
  const rows = [
    ['東京', 1, 'wide'],
    ['e\u0301', null, 'two\nlines'],
    ['👍', 300, undefined],
  ];
  expect(table(['key', 'n', 'note'], rows).split('\n')).toEqual([
    'key   n    note',
    '東京  1    wide',
    'e\u0301          two lines',
    '👍    300',
  ]);
});

test('a table may have no head, and rows of any length', () => {
  expect(table([], [['new'], ['changed', 'late']])).toBe('new\nchanged  late');
});
