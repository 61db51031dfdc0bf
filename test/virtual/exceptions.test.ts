import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { purge } from '../../src/engine/upkeep/purge.ts';
import { silence } from '../../src/operations/alerts.ts';
import { why } from '../../src/operations/why.ts';
import { refusal } from '../harness/mailbox.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const say = (subject, more = {}) => ({ email: { to: 'ann@example.com', subject }, ...more });
const over = (name, more = {}) => ({
  query: `select id, line, note from items where alert = '${name}' order by id, line`,
  key: 'id',
  actions: [say(`${name} {{ id }}`), say(`${name} gone {{ id }} {{ note }}`, { level: 'resolved' })],
  ...more,
});
const day = (number) => ({ asOf: `2026-03-${String(number).padStart(2, '0')} 06:00` });

let project;
beforeAll(async () => {
  project = await VirtualProject.start({
    settings: { timezone: 'America/New_York' },
    seed: "create table items (alert text, id int, line int default 1, note text default 'first', at timestamptz default now())",
    alerts: {
      life: over('life', { confirm: 2, resolve_after: '2d' }),
      quiet: over('quiet', { quiet_for: '2d' }),
      hushed: over('hushed'),
      shared: over('shared'),
      unlucky: over('unlucky'),
      moved: over('moved', { keep: '1h' }),
      recent: over('recent', {
        query: "select id, note from items where alert = 'recent' and at > :last_checked",
        lookback: '1h',
      }),
      flood: over('flood', {
        actions: { threshold: { above: 2, detail: say('flood one {{ id }}'), summary: say('flood of {{ count }}') } },
      }),
      sets: {
        inputs: { least: { type: 'int' } },
        query: 'select g as id from generate_series(:least, 3) g',
        key: 'id',
        actions: say('sets {{ check.action_set }} {{ id }}'),
        action_sets: [
          { name: 'high', inputs: { least: 3 } },
          { name: 'off', enabled: false },
          { name: 'low', inputs: { least: 2 }, repeat: 'always' },
        ],
      },
    },
  });
});
afterAll(() => project.close());

const put = (alert, ...ids) => project.sql('insert into items (alert, id) select $1, unnest($2::int[])', [alert, ids]);
const remove = (alert) => project.sql('delete from items where alert = $1', [alert]);

/** The subjects of the mails that one check sends. */
async function sent(alert, request) {
  const before = project.mailbox.mails.length;
  await project.check(alert, request);
  return project.mailbox.mails
    .slice(before)
    .map(({ subject }) => subject)
    .filter((subject) => !subject.startsWith('[Rowbell]'))
    .sort();
}

test('an exception is confirmed, reported, resolved with its last row, and new when it returns', async () => {
  await put('life', 1);
  expect(await sent('life', day(1))).toEqual([]);
  expect(await why(project.context, 'life', '1')).toMatchObject([{ status: 'open', reason: 'unconfirmed' }]);
  expect(await sent('life', day(2))).toEqual(['life 1']);
  await project.sql("update items set note = 'last' where alert = 'life'");
  expect(await sent('life', day(3))).toEqual([]);
  await remove('life');
  expect(await sent('life', day(4))).toEqual([]);
  expect(await sent('life', day(6))).toEqual(['life gone 1 last']);
  expect((await project.command('why', 'life', 'id=1')).stdout).toMatch(
    /Status: +resolved[\s\S]*it was new, so it was reported/,
  );
  await put('life', 1);
  await project.check('life', day(7));
  expect(await sent('life', day(8))).toEqual(['life 1']);
});

test('quiet_for holds reports back until it has passed, and never mutes a resolution', async () => {
  await put('quiet', 1);
  expect(await sent('quiet', day(1))).toEqual(['quiet 1']);
  await remove('quiet');
  await put('quiet', 2);
  expect(await sent('quiet', day(2))).toEqual(['quiet gone 1 first']);
  expect(await sent('quiet', day(3))).toEqual(['quiet 2']);
});

test('a silenced key is held back, and reported when the silence is ended by any spelling of it', async () => {
  await put('hushed', 1, 2);
  await project.json('silence', 'hushed', '--key', '2', '--for', '2h');
  expect(await sent('hushed')).toEqual(['hushed 1']);
  expect(await why(project.context, 'hushed', '2')).toMatchObject([{ reason: 'silenced' }]);
  await silence(project.context, 'hushed', { key: 'id=2', duration: '0' }, 'tess');
  expect(await sent('hushed')).toEqual(['hushed 2']);
});

test('rows that share a key share its state, and none is dropped', async () => {
  await put('shared', 1, 1, 1);
  expect(await sent('shared')).toEqual(['shared 1', 'shared 1', 'shared 1']);
  expect(await sent('shared')).toEqual([]);
});

test('an exception whose actions all failed is due again, and the new ones replace the old', async () => {
  await put('unlucky', 1);
  project.mailbox.onRecipient = (address) => (address === 'ann@example.com' ? refusal(550, 'full') : undefined);
  const { id } = await project.check('unlucky');
  project.mailbox.onRecipient = () => undefined;
  expect(await sent('unlucky')).toEqual(['unlucky 1']);
  expect((await project.cli('retry', id)).stderr).toContain('a later check has replaced what failed');
});

test(':last_checked reaches back for a row that committed late, but not to before the alert was applied', async () => {
  await project.wait('1m');
  await project.sql(
    "insert into items (alert, id, at) values ('recent', 1, now() - interval '30 minutes'), ('recent', 2, now())",
  );
  const late = await project.source.connect();
  await late.query("begin; insert into items (alert, id) values ('recent', 3)");
  expect(await sent('recent')).toEqual(['recent 2']);
  await late.query('commit');
  late.release();
  expect(await sent('recent')).toEqual(['recent 3']);
});

test('a threshold sends one summary when more are due, and says how many known ones it leaves out', async () => {
  await put('flood', 1, 2);
  expect(await sent('flood')).toEqual(['flood one 1', 'flood one 2']);
  await put('flood', 3, 4, 5);
  expect(await sent('flood')).toEqual(['flood of 3']);
  expect(project.mailbox.about('flood of')[0].text).toContain('2 more that are known');
});

test('action sets run in order, each with its own inputs and state', async () => {
  const { id } = await project.check('sets');
  expect(project.mailbox.about('sets ')[0].subject).toBe('sets high 3');
  expect((await project.show(id)).action_sets).toMatchObject([
    { name: 'high', exceptions: 1, actions: 1 },
    { name: 'low', exceptions: 2, actions: 2 },
  ]);
  expect(await sent('sets')).toEqual(['sets low 2', 'sets low 3']);
});

describe('changing an alert causes no flood', () => {
  const renamed = (more) => over('moved', { renamed_from: 'moved', keep: '1h', ...more });

  test('when it is renamed, with its columns in another order', async () => {
    await put('moved', 1, 2);
    expect(await sent('moved')).toHaveLength(2);
    await expect(project.apply({ moved: null })).rejects.toThrow('renamed_from: moved');
    await project.apply({ renamed: renamed({ query: "select note, id, line from items where alert = 'moved'" }) });
    await project.sql("delete from items where alert = 'moved' and id = 2");
    expect(await sent('renamed')).toEqual(['moved gone 2 first']);
    expect(await project.context.workflows.schedules.describe('moved')).toBeUndefined();
  });

  test('when its key changes, with --baseline, after which what it took resolves in silence', async () => {
    await expect(project.apply({ renamed: renamed({ key: ['id', 'line'] }) })).rejects.toThrow('--baseline');
    await project.apply({}, { baseline: true });
    expect(await sent('renamed')).toEqual([]);
    await remove('moved');
    await put('moved', 3);
    expect(await sent('renamed')).toEqual(['moved 3']);
  });

  test('and purging leaves the summary lines and the open exceptions', async () => {
    const [{ id }] = await project.history('renamed');
    await project.wait('2h');
    await purge(project.context);
    expect(await project.show(id)).toMatchObject({
      exceptions: 1,
      actions: 1,
      purged_at: expect.any(Date),
      ledger: [],
      log: [],
    });
    expect((await project.history('life')).filter(({ purged_at }) => purged_at)).toEqual([]);
    expect(await sent('renamed')).toEqual([]);
  });
});

test('history is filtered by date, and says who asked', async () => {
  await project.json('check', 'sets', '--as', 'boss@example.com');
  expect((await project.json('history', 'sets', '--to', '2027-03-01'))[0]).toMatchObject({
    actor: 'boss@example.com',
    submitted_by: 'tess@example.com',
  });
  expect(await project.json('history', 'sets', '--to', '31-DEC-2020')).toEqual([]);
  expect(await project.json('history', '--from', '2999-01-01')).toEqual([]);
});
