import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { retryCheck } from '../../src/engine/checks/retry.ts';
import { purge } from '../../src/engine/upkeep/purge.ts';
import { subscribe } from '../../src/operations/subscriptions.ts';
import { lockCheck } from '../../src/store/checks.ts';
import { refusal } from '../harness/mailbox.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

let project;
const reader = () => `${project.name}_reader`;
let isDown = (_change) => false;
const hooks = [];
const endpoint = createServer(async (request, response) => {
  const change = await json(request);
  if (!isDown(change)) hooks.push(change);
  response.writeHead(isDown(change) ? 503 : 200).end();
});

const onUpdate = (table, actions) => ({
  event: { table, on: 'update' },
  query: 'select :new.id as id, :new.price as price',
  retries: 0,
  actions,
});

beforeAll(async () => {
  await once(endpoint.listen(0, '127.0.0.1'), 'listening');
  const tables = ['mirrored', 'hooked', 'mailed', 'watched'].map(
    (name) => `create table ${name} (id int primary key, price int); insert into ${name} values (1, 0), (2, 0);`,
  );
  project = await VirtualProject.create({
    seed: `${tables.join('')}
      create table journal (seq serial, entry text); create table stuck (price int); insert into stuck values (1);
      create function note(id int, price int, step text) returns void language plpgsql as $$ begin
        if id = 1 and step = 'b' and price in (select * from stuck) then raise deadlock_detected; end if;
        insert into journal (entry) values (id || step || price); end $$`,
    settings: {
      watches: { watched: { table: 'watched', columns: ['price'] } },
    },
    alerts: {
      mirror: onUpdate('mirrored', [
        { sql: "select note(:id, :price, 'a')" },
        { sql: "select note(:id, :price, 'b')" },
      ]),
      hook: onUpdate('hooked', {
        webhook: { url: `http://127.0.0.1:${endpoint.address().port}`, json: { to: '{{ id }}:{{ price }}' } },
      }),
      mail: onUpdate('mailed', { email: { to: 'row{{ id }}@example.com', subject: 'Price {{ id }}:{{ price }}' } }),
      brief: {
        keep: '1s',
        query: 'select 1 as one',
        actions: { sql: 'select 1 / (select count(*) from stuck where false)' },
      },
    },
  });
  await project.sql(`create role ${reader()} superuser login password 'reader'`);
  const url = Object.assign(new URL(project.sourceUrl), { username: reader(), password: 'reader' }).href;
  await project.configure({ sources: { shop: { url, write_url: project.sourceUrl } } });
  await project.apply();
  await project.serve();
});
afterAll(() => Promise.all([project.close(), endpoint.close()]));

/** Each change of row 1 gets a check of its own, and then row 2 changes. */
async function changeInTurn(table, alert) {
  for (const price of [1, 2, 3]) {
    await project.sql(`update ${table} set price = ${price} where id = 1`);
    await expect.poll(() => project.history(alert, ['delivering', 'succeeded'])).toHaveLength(price);
  }
  await project.sql(`update ${table} set price = 9 where id = 2`);
}

test("a row's statements wait for one that met a deadlock, and another row's do not", async () => {
  const journal = async () => (await project.sql('select entry from journal order by seq')).map(({ entry }) => entry);
  await changeInTurn('mirrored', 'mirror');
  await expect.poll(journal).toEqual(['1a1', '2a9', '2b9']);
  await project.sql('delete from stuck');
  await project.wait('1m');
  await expect.poll(async () => (await journal()).slice(3)).toEqual(['1b1', '1a2', '1b2', '1a3', '1b3']);

  await project.sql(
    'truncate journal; update mirrored set price = 4 where id = 1; update mirrored set price = 5 where id = 1',
  );
  await expect.poll(journal).toEqual(['1a4', '1b4', '1a5', '1b5']);
});

test('so do its webhooks', async () => {
  isDown = ({ to }) => to === '1:1';
  await changeInTurn('hooked', 'hook');
  await expect.poll(() => hooks.map(({ to }) => to)).toEqual(['2:9']);
  isDown = () => false;
  await project.wait('1m');
  await expect.poll(() => hooks.map(({ to }) => to)).toEqual(['2:9', '1:1', '1:2', '1:3']);
});

test('a retry does not undo a later change, unless it names the action', async () => {
  await project.sql('truncate journal; alter table journal add check (entry <> $$2a7$$)');
  await project.sql('update mirrored set price = 7 where id = 2');
  await expect.poll(() => project.history('mirror', 'failed')).toHaveLength(1);
  const [{ id }] = await project.history('mirror', 'failed');
  await project.sql(
    'update mirrored set price = 8 where id = 2; alter table journal drop constraint journal_entry_check',
  );
  await expect.poll(() => project.sql('select from journal')).toHaveLength(2);
  await expect.poll(() => project.history('mirror', ['running', 'delivering'])).toEqual([]);
  const { message } = await retryCheck(project.context, id, 'tess').catch((error) => error);
  await retryCheck(project.context, id, 'tess', { action: /--action (\S+)/.exec(message)[1] });
  await project.waitForStatus(id, 'succeeded');
});

/** Puts off the mails that match, and returns the way to stop that. */
function putOff(matches) {
  project.mailbox.onMail = async (mail) => {
    if (!matches(mail)) return;
    project.mailbox.mails.splice(project.mailbox.mails.indexOf(mail), 1);
    throw refusal(451, 'Try later');
  };
  return () => {
    project.mailbox.onMail = async () => {};
    return project.wait('1m');
  };
}

test('so does its mail', async () => {
  const subjects = () => project.mailbox.about('Price ').map(({ subject }) => subject.slice(6));
  const accept = putOff(({ subject }) => subject === 'Price 1:1');
  await changeInTurn('mailed', 'mail');
  await expect.poll(subjects).toEqual(['2:9']);
  await accept();
  await expect.poll(subjects).toEqual(['2:9', '1:1', '1:2', '1:3']);
});

test("so does a subscriber's mail", async () => {
  for (const key of ['1', '2'])
    await subscribe(project.context, 'watched', key, { user: 'sue@example.com', email: true });
  const prices = () =>
    project.mailbox.mails.flatMap(({ recipients, text }) =>
      recipients[0] === 'sue@example.com' ? Math.max(...text.match(/\b7\d\d\b/g)) : [],
    );
  const accept = putOff(({ text }) => text.includes('701') && !text.includes('702'));
  for (const [id, price] of [
    [1, 701],
    [1, 702],
    [2, 709],
  ])
    await project.sql(`update watched set price = ${price} where id = ${id}`);
  await expect.poll(prices).toEqual([709]);
  await accept();
  await expect.poll(prices).toEqual([709, 701, 702]);
});

test('changes that the source was down for come before later ones', async () => {
  const holdChecks = (paused) => project.cli(paused ? 'pause' : 'resume', 'hook');
  await holdChecks(true);
  await expect
    .poll(async () => (await project.store.query("select from rowbell.alerts where name = 'hook' and paused")).rowCount)
    .toBe(1);
  await project.sql('update hooked set price = 4 where id = 1');
  await expect.poll(async () => (await project.store.query('select from rowbell.changes')).rowCount).toBe(1);
  await project.sql(
    `alter role ${reader()} nologin; select pg_terminate_backend(pid) from pg_stat_activity where usename = '${reader()}'`,
  );
  await holdChecks(false);
  await expect.poll(() => project.history('hook', 'failed')).toHaveLength(1);
  await project.sql(`alter role ${reader()} login`);
  await project.sql('update hooked set price = 5 where id = 1');
  await expect.poll(() => hooks.slice(4).map(({ to }) => to)).toEqual(['1:4', '1:5']);
});

test('a purge passes over a check that is being retried, and a retry refuses one that was purged', async () => {
  const { id } = await project.check('brief');
  const purged = async () =>
    (await project.store.query('select from rowbell.checks where id = $1 and purged_at is not null', [id])).rowCount;
  await project.context.store.transaction(async (tx) => {
    await lockCheck(tx, id);
    await project.store.query("update rowbell.checks set finished_at = now() - interval '1 day' where id = $1", [id]);
    await purge(project.context);
    expect(await purged()).toBe(0);
  });
  await purge(project.context);
  await expect(retryCheck(project.context, id, 'tess')).rejects.toThrow('was purged');
});
