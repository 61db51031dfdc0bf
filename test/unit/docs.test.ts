import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { createProgram } from '../../src/cli/program.ts';
import { loadConfiguration } from '../../src/definitions/project/project.ts';
import { validate } from '../../src/operations/validate.ts';
import { folder } from '../harness/files.ts';

const ROOT = join(import.meta.dirname, '../..');
const pages = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (page) => readFileSync(join(ROOT, page), 'utf8');
// A test in the manual is played by test-command.test.ts.
const examples = pages.flatMap((page) =>
  [...read(page).matchAll(/^```yaml\n(?!# tests\/)([\s\S]*?)^```/gm)].map(([, text]) => ({
    page,
    text,
    first: text.split('\n')[0],
  })),
);
const isSettings = ({ first }) => first === '# rowbell.yaml';

test.each(examples)('the example in $page that begins $first is valid', (example) => {
  // An example may use the calendars and schedules that its page defines.
  const around = examples
    .filter((each) => each.page === example.page && isSettings(each))
    .map(({ text }) => parse(text));
  const { calendars, schedules } = Object.assign({}, ...around);
  const base = {
    admin: 'ops@example.com',
    sources: { shop: {} },
    inbound: { address: 'replies@example.com' },
    slack: { bot_token: 'xoxb-1', app_token: 'xapp-1' },
    web: { listen: 8080 },
    calendars,
    schedules,
  };
  const value = parse(example.text);
  const plain = { query: 'select 1', actions: [] };
  const settings = { ...base, ...(isSettings(example) && value) };
  const ics = Object.values(settings.calendars ?? {}).flatMap((calendar) => calendar.ics ?? []);
  const dir = folder({
    'rowbell.yaml': settings,
    'templates/brand.html': '{{ content }}',
    'terms.pdf': '',
    'alerts/late-orders.yaml': isSettings(example)
      ? plain
      : example.first.startsWith('# alerts/')
        ? example.text
        : { ...plain, ...value },
    ...Object.fromEntries(
      ics.map((name) => [
        name,
        'BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nDTSTART;VALUE=DATE:20270101\nEND:VEVENT\nEND:VCALENDAR\n',
      ]),
    ),
  });
  expect(validate(loadConfiguration(dir, {})).alerts.map(({ alert }) => alert.name)).toContain('late-orders');
});

test.each(pages)('every link in %s leads somewhere', (page) => {
  for (const [, file, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
    const target = file ? join(dirname(page), file) : page;
    expect(existsSync(join(ROOT, target)), target).toBe(true);
    const anchors = [...read(target).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
    if (anchor) expect(anchors).toContain(anchor);
  }
});

test('every command is in the manual, and its help has an example', async () => {
  const { program, load } = createProgram(async () => ({}));
  const listed = program.commands.filter((each) => each.name() !== 'help');
  for (const command of listed) await load(command);
  for (const command of listed.flatMap((each) => [each, ...each.commands])) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect(help).toMatch(new RegExp(`Example:\\n  rowbell .*${command.name()}`));
    expect(read('docs/commands.md')).toMatch(new RegExp(`\`(\\w+ )?${command.name()}\\b`));
  }
});
