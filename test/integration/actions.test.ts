// The actions that need a process of their own, or Temporal.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { isAlive, Project } from '../harness/project.ts';

const NASTY = `=1+1 'a' "b"; drop table notes; $(touch x) \`id\` \${HOME} a/b?c&d#e \\ é 山`;
const SECRET = 'whsec_c2VjcmV0LXNlY3JldC1zZWNyZXQ=';
const nasty = "select value, 9007199254740993 as big, -5.10 as debt, 'abc'::char(3) as code from nasty";
const calls = [];
const server = createServer(async (request, response) => {
  calls.push({ url: request.url, headers: request.headers, body: await text(request) });
  response.end();
});
let project;

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const base = `http://127.0.0.1:${server.address().port}`;
  const node = (script, ...args) => [process.execPath, '-e', script, '--', ...args];
  project = await Project.create({
    seed: 'create table nasty (value text); create table notes (value text, big bigint, code text)',
    files: { '.env': `\uFEFFHOOK_SECRET=${SECRET}\r\nHOOK_TOKEN="token-of-the-hook"\r\n` },
    settings: {
      mail: { max_size: '300 KB' },
      locale: 'de-DE',
      lists: { team: ['tim@example.com', 'Tina <tina@example.com>'] },
    },
    alerts: {
      everywhere: {
        query: nasty,
        actions: [
          { sql: ['insert into notes values (:value, :big, :code)', 'select 1'], expect_rows: 1 },
          {
            webhook: {
              url: `${base}/hook/{{ value }}?v={{ value }}`,
              secret: '${HOOK_SECRET}',
              headers: { Authorization: '${HOOK_TOKEN}' },
              json: { text: 'Got {{ value }}', big: '{{ big }}', n: 1 },
            },
          },
          {
            command: node(
              "require('fs').writeFileSync('out.json', JSON.stringify([process.argv[1], process.env.HOOK_SECRET, process.env.ROWBELL_USER]))",
              '{{ value }}',
            ),
          },
          { workflow: { type: 'ship', task_queue: 'erp', args: ['{{ value }}', { big: '{{ big }}' }] } },
          { check: 'child', inputs: { word: '{{ value }}' } },
          {
            level: 'summary',
            email: {
              to: 'team',
              subject: 'Everywhere',
              html: '<p>{% for r in rows %}{{ r.value }}{% endfor %}</p>',
              attach: 'csv',
            },
          },
        ],
      },
      child: {
        inputs: { word: { default: 'none' } },
        query: 'select :word as word',
        actions: { email: { to: 'ann@example.com', subject: 'Child {{ word }}' } },
      },
      heavy: {
        key: 'id',
        query: "select n as id, repeat('x', 1000000) as note from generate_series(1, 500) n",
        actions: { level: 'summary', email: { to: 'ann@example.com', subject: 'Heavy' } },
      },
      aborting: {
        query: 'select g as id from generate_series(1, 3) g',
        action_sets: [
          { name: 'first', actions: { command: node('console.error("no luck"); process.exit(3)'), on_error: 'abort' } },
          { name: 'second', actions: [] },
        ],
      },
      hanging: {
        query: 'select 1 as id',
        actions: { timeout: '2s', command: ['sh', '-c', 'sleep 600 & echo $! > sleeper; wait'] },
      },
    },
  });
  await project.sql('insert into nasty values ($1)', [NASTY]);
  await project.apply();
  await project.serve();
});
afterAll(() => Promise.all([project.close(), server.close()]));

describe('a value with quotes, semicolons, $(…) and a leading =', () => {
  let check;
  beforeAll(async () => {
    check = await project.show((await project.check('everywhere')).id);
    expect(check).toMatchObject({ status: 'succeeded', actions: 6 });
  });

  test('reaches SQL as that text, beside an exact bigint and a whole char(3)', async () => {
    expect(await project.sql('select * from notes')).toEqual([{ value: NASTY, big: '9007199254740993', code: 'abc' }]);
  });

  test("reaches a webhook's URL and JSON, signed", () => {
    const [{ url, headers, body }] = calls;
    expect(url.split(/[/?]/).slice(2).map(decodeURIComponent)).toEqual([NASTY, `v=${NASTY}`]);
    expect(new Webhook(SECRET).verify(body, headers)).toEqual({ text: `Got ${NASTY}`, big: '9007199254740993', n: 1 });
    expect(headers).toMatchObject({ authorization: 'token-of-the-hook', 'idempotency-key': headers['webhook-id'] });
  });

  test("reaches a command as one argument, and Rowbell's environment does not", () => {
    expect(JSON.parse(readFileSync(join(project.dir, 'out.json'), 'utf8'))).toEqual([NASTY, null, null]);
  });

  test('reaches a workflow and another check', async () => {
    const { id } = check.ledger.find(({ type }) => type === 'workflow');
    const { events } = await project.temporal.workflow.getHandle(`everywhere/${id}`).fetchHistory();
    expect(
      events[0].workflowExecutionStartedEventAttributes.input.payloads.map(({ data }) => JSON.parse(data.toString())),
    ).toEqual([NASTY, { big: '9007199254740993' }]);
    expect((await project.mailbox.waitFor('Child ='))[0].subject).toBe(`Child ${NASTY}`);
  });

  test('reaches a spreadsheet as no formula, while a negative number stays a number', () => {
    const [{ attachments, recipients, text }] = project.mailbox.about('Everywhere');
    expect(recipients).toEqual(['tim@example.com', 'tina@example.com']);
    expect(text).toContain(NASTY);
    expect(attachments[0].content.toString()).toBe(
      `\uFEFFvalue,big,debt,code\r\n"'${NASTY.replaceAll('"', '""')}",9007199254740993,-5.10,abc\r\n`,
    );
  });

  test('and no secret reaches the store', async () => {
    const { rows } = await project.store.query("select schema_to_xml('rowbell', true, false, '')::text as everything");
    expect(rows[0].everything).toContain('${HOOK_SECRET}');
    expect(rows[0].everything).not.toMatch(/whsec_|token-of-the-hook/);
  });
});

test('on_error: abort ends the whole check', async () => {
  const check = await project.show((await project.check('aborting')).id);
  expect(check.error).toContain('exited with 3: no luck');
  expect(check.ledger.map(({ status }) => status)).toEqual(['failed', 'aborted', 'aborted']);
  expect(check.action_sets.map(({ name }) => name)).toEqual(['first']);
});

test('a command past its timeout is killed with all that it started', async () => {
  expect((await project.check('hanging')).error).toContain('longer than its timeout of 2s');
  const pid = readFileSync(join(project.dir, 'sleeper'), 'utf8').trim();
  await expect.poll(() => isAlive(pid)).toBe(false);
  const killed = "select result from rowbell.actions where error like '%was killed'";
  expect((await project.store.query(killed)).rows).toEqual([{ result: { killed: true } }]);
});

test.runIf(process.platform === 'linux')('500 rows of 1 MB leave a worker under 700 MB', async () => {
  await project.ask('heavy');
  expect((await project.mailbox.waitFor('Heavy'))[0].text).toContain('von 500 Zeilen');
  const [{ child }] = project.servers;
  expect(Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1])).toBeLessThan(700_000);
});
