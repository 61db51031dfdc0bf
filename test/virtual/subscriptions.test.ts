import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { stream } from '../../src/operations/stream.ts';
import { subscribe, subscriptions, unsubscribe } from '../../src/operations/subscriptions.ts';
import { addToStream } from '../../src/store/stream.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const WIDE = Array.from({ length: 21 }, (_, index) => `c${index}`);
const say = (subject, more) => ({ email: { to: 'ops@example.com', subject }, ...more });
const SERIES = 'select name as series, seen as last_seen, period from sensors';

let project;
beforeAll(async () => {
  project = await VirtualProject.start({
    seed: `create table lines (id int, line int, freight numeric, shipped timestamptz, note text, secret text, primary key (id, line));
      insert into lines (id, line, freight) values (1, 1, 1000), (1, 2, 5), (2, 1, 7);
      create table wide (id int primary key, ${WIDE.map((name) => `${name} int`)}); insert into wide (id) values (1); create table keyless (id int);
      create table sensors (name text, seen timestamptz, period interval);
      insert into sensors values ('fast', now() - interval '25 minutes', '10 minutes'), ('slow', now() - interval '25 minutes', '1 day'),
        ('mute', null, '1 hour'), ('eager', now() - interval '30 seconds', '1 second')`,
    settings: {
      locale: 'sv-SE',
      watches: {
        lines: {
          table: 'lines',
          title: 'Order {{ id }}/{{ line }}',
          link: 'https://erp.example.com/{{ id }}',
          columns: ['freight', 'shipped', 'note'],
          labels: { de: { freight: 'Fracht' } },
          formats: { freight: { currency: 'EUR' } },
        },
        wide: { table: 'wide', columns: WIDE },
      },
    },
    alerts: {
      silent: {
        lapse: { query: SERIES, min_period: '10m' },
        actions: [say('Silent {{ series }} {{ record_count }}'), say('Back {{ series }}', { level: 'resolved' })],
      },
    },
  });
});
afterAll(() => project.close());

const triggers = async () =>
  (await project.sql("select tgname from pg_trigger where tgrelid = 'lines'::regclass order by 1")).map(
    ({ tgname }) => tgname,
  );
const texts = async (user) =>
  (await stream(project.context, user, { limit: 100 })).reverse().map(({ text }) => text.replace(/\s/g, ' '));

describe('subscribing', () => {
  test('is refused for a row that does not exist, a column that is not listed, or a table without a key', async () => {
    await expect(subscribe(project.context, 'lines', '9,9', { user: 'ann@example.com' })).rejects.toThrow('has no row');
    await expect(subscribe(project.context, 'lines', "1,1' or true", { user: 'ann@example.com' })).rejects.toThrow(
      'is not a key',
    );
    await expect(
      subscribe(project.context, 'lines', '1,1', { user: 'ann@example.com', columns: ['secret'] }),
    ).rejects.toThrow('does not list');
    expect(await triggers()).toEqual([]);
    const { watches } = project.settings;
    await project.configure({ watches: { ...watches, keyless: { table: 'keyless', columns: 'id' } } });
    await expect(project.apply()).rejects.toThrow('ADD PRIMARY KEY');
    await project.configure({ watches });
    await project.apply();
    await project.serve();
  });

  test('tells each person of their own columns, in their language, locale and zone, by two triggers', async () => {
    await project.json(
      'subscribe',
      'lines',
      'id=1,line=1',
      '--user',
      'Gerd@example.com',
      '--email',
      '--locale',
      'de-DE',
      '--timezone',
      'Europe/Berlin',
    );
    await subscribe(project.context, 'lines', '1, 1', { user: 'ann@example.com', columns: ['note'], locale: 'en-GB' });
    await subscribe(project.context, 'lines', '1,2', { user: 'yuki@example.com', locale: 'ja-JP' });
    expect(await triggers()).toEqual(['rowbell_delete', 'rowbell_update']);

    await project.sql("update lines set secret = 'x'");
    await project.sql("update lines set freight = 1234.5, shipped = '2027-03-01 23:30+00' where line = 1");
    await project.sql("update lines set note = repeat('é', 199) where id = 1 and line = 1");
    await project.sql("update lines set note = repeat('é', 200) where id = 1");
    const [mail] = await project.mailbox.waitFor('Order 1/1 wurde geändert', 3);
    expect(mail.text.replace(/\s/g, ' ')).toContain(
      'Fracht wurde von 1.000,00 € auf 1.234,50 € geändert. shipped wurde von (leer) auf 02.03.2027, 00:30 geändert.',
    );
    expect(await texts('ann@example.com')).toEqual([
      `Order 1/1 has changed. note changed from (empty) to ${'é'.repeat(199)}.`,
      'Order 1/1 has changed. note has changed.',
    ]);
    expect(await texts('yuki@example.com')).toEqual(['Order 1/2 har ändrats. note har ändrats.']);
    expect((await project.json('stream', '--user', 'gerd@example.com')).at(-1)).toMatchObject({
      title: 'Order 1/1',
      link: 'https://erp.example.com/1',
      operation: 'update',
      changes: [{ column: 'freight', old: '1000', new: '1234.5' }, {}],
    });
  });

  test('follows a row to its new key; its deletion reaches everyone, and the last one takes the triggers away', async () => {
    await unsubscribe(project.context, 'lines', '01,2', 'yuki@example.com');
    await project.sql('update lines set id = 3 where id = 1; delete from lines where id = 3');
    await expect
      .poll(async () => (await texts('ann@example.com')).at(-1))
      .toBe('Order 3/1 was deleted. Your subscription has ended.');
    await project.mailbox.waitFor('Order 3/1 wurde gelöscht');
    expect(await subscriptions(project.context, undefined, 10)).toEqual([]);
    await project.settle();
    expect(await triggers()).toEqual([]);
  });

  test('to a change of more than 20 columns only says that the row changed, in the language that it is read in', async () => {
    await subscribe(project.context, 'wide', '1', { user: 'luz@example.com', locale: 'es' });
    await project.sql(`update wide set ${WIDE.map((name) => `${name} = 1`)}`);
    await expect.poll(() => texts('luz@example.com')).toEqual(['wide 1 ha cambiado.']);
    await subscribe(project.context, 'wide', '1', { user: 'luz@example.com', locale: 'fr' });
    expect(await texts('luz@example.com')).toEqual(['wide 1 a changé.']);
  });
});

test("the examples' watch tells a subscriber of an order's change", async () => {
  const read = (name) => readFileSync(join(import.meta.dirname, '../../examples', name), 'utf8');
  const { watches, locale } = parse(read('rowbell.yaml'));
  const example = await VirtualProject.start({ seed: read('purchasing.sql'), settings: { watches, locale } });
  onTestFinished(() => example.close());
  await example.json('subscribe', 'orders', '4705', '--user', 'raj@example.com', '--email');
  await example.sql('update orders set total = 1050 where order_id = 4705');
  expect((await example.mailbox.waitFor('Order 4705 has changed'))[0].text).toContain(
    'Total changed from €980.00 to €1,050.00.',
  );
});

describe('a lapse', () => {
  const subjects = (text) =>
    project.mailbox
      .about(text)
      .map(({ subject }) => subject)
      .sort();

  test('is twice its own period of silence, or never having reported; a dry run moves nothing', async () => {
    const { action_sets } = await project.json('check', 'silent', '--dry-run');
    expect(action_sets[0].rows.map(({ values }) => [values.series, values.silent_for])).toEqual([
      ['fast', '25m'],
      ['mute', null],
    ]);
    await project.check('silent');
    expect(subjects('Silent')).toEqual(['Silent fast 0', 'Silent mute 0']);
  });

  test('resolves when data returns, and is forgotten when its series leaves', async () => {
    await project.sql("update sensors set seen = now() where name = 'fast'; delete from sensors where name = 'mute'");
    await project.check('silent');
    expect(subjects('Back')).toEqual(['Back fast']);
  });

  test('since the last check is having nothing newer than that, once there has been one', async () => {
    await project.sql("update sensors set seen = 'infinity' where name <> 'slow'");
    await project.apply({
      paced: {
        schedule: { every: '1h' },
        lapse: { query: SERIES, since: 'last-check' },
        actions: say('Paced {{ series }}'),
      },
    });
    await project.wait('1h');
    expect(subjects('Paced')).toEqual([]);
    await project.wait('1h');
    expect(subjects('Paced')).toEqual(['Paced slow']);
    expect((await project.history('paced', 'succeeded')).at(-1)).toMatchObject({ exceptions: 0 });
    await project.check('paced');
    expect((await project.json('why', 'paced', 'slow'))[0].status).toBe('open');
  });
});

test('whoever follows a stream through a burst skips nothing', async () => {
  const person = 'burst@example.com';
  const notices = [...'abcde'].map((subject) => ({ person, message: { notice: { subject, blocks: [] } } }));
  await addToStream(project.context.store, notices);
  const first = await stream(project.context, person, { after: '0', limit: 3 });
  const second = await stream(project.context, person, { after: first[0].id, limit: 3 });
  expect([...second, ...first].map(({ title }) => title).join('')).toBe('edcba');
});
