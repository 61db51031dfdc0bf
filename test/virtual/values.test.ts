// What a mail shows of a row, and how large either may be.
import { randomBytes } from 'node:crypto';
import { strFromU8, unzipSync } from 'fflate';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { silence } from '../../src/operations/alerts.ts';
import { dryRunApplied } from '../../src/operations/dry-run.ts';
import { refusal } from '../harness/mailbox.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

let project;
const summary = (query, email) => ({
  query,
  actions: { level: 'summary', email: { to: 'ann@example.com', ...email } },
});
const detail = (query, email, more) => ({ query, actions: { email: { to: 'ann@example.com', ...email } }, ...more });
const SECRETS = "select n as id, 'internal' as kickback from generate_series(1, 150) n";
const WIDE = `select ${Array.from({ length: 10 }, (_, n) => `md5(n::text) as c${n}`)} from generate_series(1, 100) n`;

beforeAll(async () => {
  project = await VirtualProject.start({
    seed: 'create table late (id int); create table texts (line text); create table divisor as select 0 as n',
    settings: { mail: { max_size: '300 KB' } },
    alerts: {
      chosen: summary(SECRETS, {
        subject: 'Chosen',
        body: 'See below.',
        attach: { columns: ['id'], filename: 'x.xls' },
      }),
      own: summary(SECRETS, { subject: 'Own', html: '<p>{{ count }} rows</p>' }),
      wide: summary(WIDE, { subject: 'Wide' }),
      large: summary('select line from texts', { subject: 'Large', body: 'Attached.', attach: 'csv' }),
      people: detail(
        `select array['a@example.com', 'b@example.com'] as list, e'c@example.com; d@example.com e@example.com\\nf@example.com' as typed`,
        { to: ['{{ list }}', '{{ typed }}'], subject: 'People' },
      ),
      nested: detail(
        `select array['x', 'y,z'] as tags, '{"a": {"b": 9007199254740993.10}}'::jsonb as doc, 1250.5::money as due`,
        {
          subject: 'Nested',
          body: '{% for t in tags %}[{{ t }}]{% endfor %} {{ doc.a.b }} {% if due > 1000 %}{{ due | plus: 1 }}{% endif %}',
        },
      ),
      parent: {
        query: 'select array[1, 2] as ids',
        actions: { check: 'child', inputs: { ids: '{{ ids }}' }, wait: true },
      },
      child: detail(
        'select cardinality(:ids) as n',
        { subject: 'Child {{ n }}' },
        { inputs: { ids: { type: 'integer[]', default: [] } } },
      ),
      looping: detail('select 1 as one', {
        body: '{% for a in (1..100000) %}{% for b in (1..100000) %}{% endfor %}{% endfor %}',
      }),
      huge: detail("select repeat('x', :size) as note", {}, { inputs: { size: { type: 'integer', default: 1 } } }),
      late: {
        query: 'select id from late',
        key: 'id',
        repeat: '1d',
        limits: { actions: 3 },
        actions: [
          { email: { to: 'ann@example.com', subject: 'Late {{ id }}' } },
          { level: 'resolved', email: { to: 'ann@example.com', subject: 'Gone {{ id }}' } },
        ],
      },
      dividing: detail(
        'select 1 / (n + :more) as share from divisor',
        {},
        { retries: 0, inputs: { more: { type: 'integer', default: 0 } } },
      ),
    },
  });
});
afterAll(() => project.close());
afterEach(() => {
  project.mailbox.onMail = async () => {};
  project.mailbox.onRecipient = () => undefined;
});

async function mailOf(alert, subject) {
  const check = await project.check(alert);
  await project.waitForStatus(check.id, 'succeeded');
  return project.mailbox.about(subject).at(-1);
}

describe('a summary', () => {
  test('shows only the columns that were chosen, and names its CSV as one', async () => {
    const { text, html, attachments } = await mailOf('chosen', 'Chosen');
    expect(text + html + attachments[0].content).not.toMatch(/kickback|internal/);
    expect(attachments.map(({ filename }) => filename)).toEqual(['x.csv']);
  });

  test('adds nothing to HTML of its own', async () => {
    const { html, attachments } = await mailOf('own', 'Own');
    expect([html.trim(), attachments]).toEqual(['<p>150 rows</p>', []]);
  });

  test('keeps its HTML under what Gmail clips', async () => {
    expect(Buffer.byteLength((await mailOf('wide', 'Wide')).html)).toBeLessThan(100_000);
  });
});

describe('an attachment', () => {
  const fill = (line, count) =>
    project.sql(`truncate texts; insert into texts select ${line} from generate_series(1, ${count}) n`);

  test('past mail.max_size is zipped', async () => {
    await fill("repeat('ab', 500)", 1000);
    const [{ filename, content }] = (await mailOf('large', 'Large')).attachments;
    expect([filename, strFromU8(unzipSync(content)['large.csv']).trim().split('\n').length]).toEqual([
      'large.zip',
      1001,
    ]);
  });

  test('that is still too large is left out, and the mail says how to get it', async () => {
    await project.sql('truncate texts');
    await project.sql('insert into texts values ($1)', [randomBytes(400_000).toString('hex')]);
    const { text, attachments } = await mailOf('large', 'Large');
    expect(attachments).toEqual([]);
    const { stdout } = await project.command('attachment', /rowbell attachment (\S+)/.exec(text)[1]);
    expect(stdout).toContain((await project.sql('select line from texts'))[0].line);
  });

  test('that the server refuses with 552 is zipped', async () => {
    await fill('n', 10);
    project.mailbox.onMail = async ({ attachments }) => {
      if (attachments[0]?.filename === 'large.csv') throw refusal(552, 'Message too large');
    };
    expect((await mailOf('large', 'Large')).attachments[0].filename).toBe('large.zip');
  });
});

test('recipients may be an array, or be parted in any usual way', async () => {
  expect((await mailOf('people', 'People')).recipients).toEqual([...'abcdef'].map((name) => `${name}@example.com`));
});

test('a template looks into arrays and JSON, and reckons with money', async () => {
  expect((await mailOf('nested', 'Nested')).text).toMatch(/^\[x\]\[y,z\] 9007199254740993\.10 1251\.50?\n/);
});

test('an array feeds an array input', async () => {
  expect((await mailOf('parent', 'Child')).subject).toBe('Child 2');
});

test('a template that would loop for minutes fails its own action', async () => {
  expect(await project.check('looping')).toMatchObject({
    status: 'failed',
    error: expect.stringMatching(/more than \d+ steps/),
  });
});

test.each([9e6, 100e6])('a row of %d bytes is refused', async (size) => {
  expect((await project.check('huge', { inputs: { size: String(size) } })).error).toContain(
    'a row holds more than 8 MB',
  );
});

test.each(['550 5.4.5 Daily user sending limit exceeded', '554 5.7.1 Relay access denied'])(
  'mail is kept after "%s"',
  async (answer) => {
    project.mailbox.onRecipient = () => refusal(Number(answer.slice(0, 3)), answer.slice(4));
    const { id } = await project.ask('own');
    await project.waitForStatus(id, 'delivering');
    project.mailbox.onRecipient = () => undefined;
    await project.wait('1m');
    await project.waitForStatus(id, 'succeeded');
  },
);

describe('an alert with a key', () => {
  test('reports a new row though its resolutions are past the limit', async () => {
    for (const ids of ['(1), (2), (3)', '(4), (5), (6)']) {
      await project.sql(`insert into late values ${ids}`);
      await project.check('late');
    }
    await project.sql('truncate late; insert into late values (7)');
    expect(await project.check('late')).toMatchObject({ status: 'succeeded', actions: 7 });
  });

  test('refuses to silence a key that cannot match, and says so of one that it has never found', async () => {
    const quiet = (key) => silence(project.context, 'late', { key, duration: '1h' }, 'tess');
    await expect(quiet('#4743')).rejects.toThrow('#4743');
    expect([(await quiet('4743')).warning, (await quiet('1')).warning]).toEqual([
      expect.stringContaining('4743'),
      undefined,
    ]);
  });

  test('takes --as-of in the future only in a dry run, where repeat goes by it', async () => {
    await expect(project.ask('late', { asOf: '2999-01-01' })).rejects.toThrow('--dry-run');
    expect(JSON.stringify(await dryRunApplied(project.context, 'late', { asOf: '2999-01-01' }, 10))).toContain(
      '"reason":"repeat"',
    );
  });
});

test('an alert has not recovered because a check with other inputs succeeds', async () => {
  const failing = async () =>
    (await project.store.query("select from rowbell.alerts where name = 'dividing' and failing_since is not null"))
      .rowCount;
  expect((await project.check('dividing')).status).toBe('failed');
  expect([(await project.check('dividing', { inputs: { more: '1' } })).status, await failing()]).toEqual([
    'succeeded',
    1,
  ]);
  await project.sql('update divisor set n = 1');
  await project.check('dividing');
  await project.mailbox.waitFor('dividing has recovered');
});
