// What every driver must do. Only the spelling of the SQL differs.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { resolveDoubt } from '../../src/actions/sql.ts';
import { parseStatement } from '../../src/definitions/alert/statement.ts';
import { doctor } from '../../src/operations/doctor.ts';
import { subscribe } from '../../src/operations/subscriptions.ts';
import { bind } from '../../src/sources/binds.ts';
import { isQueryMistake, isTransient, RowTooLarge, SourceTimeout } from '../../src/sources/errors.ts';
import { freePort, replyTo, sendRaw } from '../harness/replies.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const SQL = {
  postgres: {
    types: 'at timestamptz, wall timestamp(6), bytes bytea, flag boolean, doc json',
    odd: String.raw`'2027-10-31 00:30:00.25Z', '2027-01-01 12:00', '\x00ff', true`,
    slow: 'select pg_sleep(60)',
    many: 'select generate_series(1, 10000) as n',
    among: '= any(:id)',
    upsert: 'on conflict (id) do update set total = 2',
    sneaky: 'select spoil()',
    spoil: 'create function spoil() returns int language sql as $$ delete from orders; select 1 $$',
  },
  mysql: {
    types: 'at timestamp(6) null, wall datetime(6), bytes blob, flag bit(1), doc json',
    odd: "'2027-10-31 00:30:00.25', '2027-01-01 12:00', x'00ff', 1",
    slow: 'select count(*) from information_schema.columns a, information_schema.columns b, information_schema.columns c, information_schema.columns d where a.ordinal_position + b.ordinal_position + c.ordinal_position = d.ordinal_position',
    many: 'with recursive d(n) as (select 0 union all select n + 1 from d where n < 99) select a.n * 100 + b.n + 1 as n from d a, d b',
    among: 'in (:id)',
    upsert: 'on duplicate key update total = 2',
    sneaky: 'select spoil()',
    spoil: 'create function spoil() returns int deterministic begin delete from orders; return 1; end',
  },
};
const NOTE = `O'Brien "\\" ? :id $1 # -- 🔔`;
const ODD = {
  id: '9007199254740993',
  amount: '12345678901234567890.123456789',
  ratio: '0.1',
  day: '2027-03-01',
  at: '2027-10-31 02:30:00.25+02',
  wall: '2027-01-01 12:00:00',
  bytes: '\\x00ff',
  flag: 't',
  doc: '{"a": 1.5}',
  note: NOTE,
};
const NAMES = Object.keys(ODD);
const to = 'ann@example.com';
const USE = { timezone: 'Europe/Berlin', timeout: 60_000 };

describe.each(Object.keys(SQL))('%s', (dialect) => {
  const sql = SQL[dialect];
  let project;
  let source;
  let port;
  const bound = (text, values = {}) => bind(parseStatement(text, dialect), values);
  const rowsIn = async (session, query) => {
    const rows = [];
    for await (const page of session.stream(query)) rows.push(...page.rows);
    return rows;
  };
  const read = (text, values, use) =>
    source.read({ ...USE, ...use }, (session) => rowsIn(session, bound(text, values)));
  const subjects = (prefix) => project.mailbox.about(new RegExp(`^${prefix}`)).map(({ subject }) => subject);

  beforeAll(async () => {
    port = await freePort();
    const columns = `id bigint, amount decimal(30, 9), ratio double precision, day date, ${sql.types}, note text`;
    project = await VirtualProject.start({
      dialect,
      seed: `create table odd (${columns}); create table copies (${columns}); create table changing (${columns}, primary key (id));
        create table orders (id int primary key, total decimal(10, 2), status varchar(20) default 'new', who text);
        create table readings (sensor int, ${sql.types}); ${sql.spoil}`,
      settings: {
        timezone: 'Europe/Berlin',
        inbound: { address: 'replies@example.com', smtp: `127.0.0.1:${port}` },
        watches: { orders: { table: 'orders', title: 'Watched {{ id }}', columns: ['status'] } },
      },
      alerts: {
        copy: {
          query: 'select * from odd',
          actions: { sql: `insert into copies values (${NAMES.map((name) => `:${name}`)})` },
        },
        moved: {
          event: { table: 'changing' },
          query: `select :operation as op, :changed_by as who, ${NAMES.map((name) => `:new.${name} as ${name}`)}`,
          actions: {
            email: {
              to,
              subject: 'Moved {{ op }} {{ new.ratio }}',
              body: NAMES.map((name) => `{{ new.${name} | exact }}`).join('\n'),
            },
          },
        },
        priced: {
          event: { table: 'orders', on: 'update', columns: 'total' },
          query: 'select :new.id as id, :changed_by as who where :new.id = 7',
          actions: [
            { email: { to, subject: 'Priced {{ old.total }} {{ new.total }} {{ who }}' } },
            { sql: 'update orders set total = total + 1 where id = :id' },
          ],
        },
        approval: {
          query: "select id, total from orders where status = 'asking'",
          key: 'id',
          actions: {
            email: { to, subject: 'Approve {{ id }}, {{ total }}' },
            responses: {
              within: '1d',
              valid: {
                APPROVE: { actions: { sql: "update orders set status = 'approved', who = :responder where id = :id" } },
              },
            },
          },
        },
        closing: {
          query: "select id from orders where status = 'closing'",
          actions: {
            level: 'summary',
            sql: `update orders set status = 'closed' where id ${sql.among}`,
            expect_rows: 2,
          },
        },
        silent: {
          lapse: {
            query: 'select sensor as series, max(at) as last_seen, 1800 as period from readings group by sensor',
          },
          actions: { email: { to, subject: 'Silent {{ series }}' } },
        },
      },
    });
    source = project.context.source('shop');
    await project.sql(
      `insert into odd values (${ODD.id}, ${ODD.amount}, 0.1, '2027-03-01', ${sql.odd}, '{"a": 1.5}', $1)`,
      [NOTE],
    );
    await project.sql('insert into odd (id) values (1); insert into orders (id, total) values (1, 1), (7, 10)');
  });
  afterAll(() => project.close());

  test('values are read, bound and written back exactly', async () => {
    const expected = [['1', ...NAMES.slice(1).map(() => null)], Object.values(ODD)];
    expect(await read('select * from odd order by id')).toEqual(expected);
    expect(await project.check('copy')).toMatchObject({ status: 'succeeded' });
    expect(await read('select * from copies order by id')).toEqual(expected);
  });

  test('a bound decimal or bigint matches its own row, and not its neighbour', async () => {
    const matches = (column, type, value) =>
      read(`select id from odd where ${column} in (:a, :b)`, { a: { type, value }, b: { type, value: '-5' } });
    expect(await matches('id', 'bigint', '9007199254740992')).toEqual([]);
    expect(await matches('amount', 'numeric', '12345678901234567890.123456788')).toEqual([]);
    expect(await matches('amount', 'numeric', ODD.amount)).toEqual([[ODD.id]]);
    await expect(matches('id', 'text', '1abc')).rejects.toThrow();
  });

  test('a query is described as it is read, and can be narrowed to any of its values', () =>
    source.read(USE, async (session) => {
      const query = bound('select * from odd -- all of it');
      const columns = await session.describe(query);
      expect(columns.map(({ type }) => type).join()).toBe(
        'bigint,numeric,double precision,date,timestamp with time zone,timestamp without time zone,bytea,boolean,json,text',
      );
      const narrowTo = Object.fromEntries(columns.map(({ name, type }) => [name, { type, value: ODD[name] }]));
      expect(await rowsIn(session, { ...query, narrowTo })).toEqual([Object.values(ODD)]);
      expect(await rowsIn(session, { ...query, narrowTo: { day: { type: 'date', value: null } } })).toHaveLength(1);
    }));

  test.each(['truncate orders', 'create table sneaked (id int)', 'delete from orders', sql.sneaky])(
    'a read cannot %s',
    async (text) => {
      expect(isQueryMistake(await read(text).catch((error) => error))).toBe(true);
      await expect(source.read(USE, (session) => session.script(text))).rejects.toThrow();
      expect(await read('select id from orders where id = 1')).toEqual([['1']]);
    },
  );

  test('rows come in pages, a row past the limit is refused, and a session forgets what it set', async () => {
    const sizes = await source.read(USE, async (session) => {
      const all = [];
      for await (const { rows } of session.stream(bound(sql.many))) all.push(rows.length);
      return all;
    });
    expect(sizes).toEqual([2000, 2000, 2000, 2000, 2000, 0]);
    await expect(read("select repeat('x', 9000000)")).rejects.toBeInstanceOf(RowTooLarge);
    await source.write(USE, (session) => session.run(bound('delete from orders')));
    expect(await read('select count(*) from orders where id = 1')).toEqual([['1']]);
  });

  test('a slow query ends on the server at its timeout, and maintenance can find and end one', async () => {
    await expect(read(sql.slow, {}, { timeout: 1500 })).rejects.toBeInstanceOf(SourceTimeout);
    await expect.poll(() => source.sessionsAtWork(false)).toBe(0);
    const running = read(sql.slow).catch((error) => error);
    await expect.poll(() => source.sessionsAtWork(true)).toBe(1);
    expect(await running).toBeInstanceOf(Error);
    await expect.poll(() => source.sessionsAtWork(false)).toBe(0);
  });

  test('of two attempts at one action, one takes effect, and a count is of rows', async () => {
    const id = randomUUID();
    const attempt = () =>
      source.write({ ...USE, mark: { id } }, async (session) => {
        if (session.performedBefore) return 'again';
        const { count } = await session.run(bound(`insert into orders (id, total) values (1, 1) ${sql.upsert}`));
        const { count: same } = await session.run(bound('update orders set total = total where id = 1'));
        const { count: selected } = await session.run(bound(sql.many));
        await session.commit();
        return [count, same, selected];
      });
    expect((await Promise.all([attempt(), attempt()])).sort()).toEqual([[1, 1, 10_000], 'again']);
  });

  test('an attempt in doubt is asked about without a trace', async () => {
    const id = randomUUID();
    const ask = () => resolveDoubt(id, USE, { source: () => source, signal: new AbortController().signal });
    expect([await ask(), await ask()]).toEqual([undefined, undefined]);
    await source.write({ ...USE, mark: { id } }, (session) => session.commit());
    expect(await ask()).toMatchObject({ status: 'done' });
  });

  test('no change slips between a second look and its write', async () => {
    await project.sql('insert into orders (id, total) values (2, 100)');
    const other = await project.source.connect();
    onTestFinished(() => other.release(true));
    const outcome = await source
      .write({ ...USE, repeatable: true, mark: { id: randomUUID() } }, async (session) => {
        await session.readOnly(() =>
          rowsIn(session, bound('select * from (select id, total from orders) found where id = 2')),
        );
        // Either this is locked out, or the write fails.
        await other.query('begin');
        const got = await other
          .query('select id from orders where id = 2 for update nowait')
          .then(Boolean, () => false);
        await other.query(got ? 'update orders set total = 9000 where id = 2; commit' : 'rollback');
        await session.run(bound("update orders set status = 'paid' where id = 2"));
        await session.commit();
      })
      .catch((error) => isTransient(error));
    expect([outcome, await read('select total, status from orders where id = 2')]).toBeOneOf([
      [true, [['9000.00', 'new']]],
      [undefined, [['100.00', 'paid']]],
    ]);
  });

  test('an approval is carried out on the row as it was, and on no other', async () => {
    await project.sql("insert into orders (id, total, status) values (3, 100, 'asking')");
    await project.check('approval');
    await project.sql('update orders set total = 9000 where id = 3');
    await sendRaw(port, await replyTo(project.mailbox.about('Approve 3')[0], 'APPROVE'));
    await sendRaw(port, await replyTo((await project.mailbox.waitFor(/^Approve 3, 9000/))[0], 'APPROVE'));
    await project.mailbox.waitFor('Carried out: Approve 3, 9000');
    expect(subjects('Not carried out')).toHaveLength(1);
    expect(await read('select status, who from orders where id = 3')).toEqual([['approved', to]]);
  });

  test("a summary's SQL takes a column as a list", async () => {
    await project.sql("insert into orders (id, status) values (4, 'closing'), (5, 'closing')");
    expect(await project.check('closing')).toMatchObject({ status: 'succeeded' });
    expect(await read("select id from orders where status = 'closed' order by id")).toEqual([['4'], ['5']]);
  });

  test("a lapse goes by the source's times, and now() is the virtual one", async () => {
    await project.sql('insert into readings (sensor, at) values (1, now())');
    await project.check('silent');
    await project.wait('2h');
    expect([subjects('Silent'), await read('select cast(now() as time)')]).toEqual([[], [['15:00:00']]]);
    await project.check('silent');
    expect(subjects('Silent')).toEqual(['Silent 1']);
  });

  test('each committed change is seen once, whole and in order, however late it commits', async () => {
    const late = await project.source.connect();
    onTestFinished(() => late.release(true));
    await late.query('begin; insert into changing (id, ratio) values (2, 2)');
    await project.sql('begin; insert into changing (id, ratio) values (3, 3); rollback');
    await project.sql('insert into changing select * from odd where id > 1');
    await project.sql(`update changing set ratio = ratio where id = ${ODD.id}`);
    await project.sql(`update changing set note = upper(note), ratio = 0.5 where id = ${ODD.id}`);
    await project.settle();
    await late.query('commit');
    await project.sql('delete from changing where id = 2');
    await project.settle();
    expect(subjects('Moved').map((subject) => subject.trim())).toEqual([
      'Moved insert 0.1',
      'Moved update 0.5',
      'Moved insert 2',
      'Moved delete',
    ]);
    const captured = { ...ODD, at: '2027-10-31 00:30:00.25+00', flag: 'true' };
    expect(project.mailbox.about('Moved')[0].text).toContain(Object.values(captured).join('\n'));
  });

  test("an alert is not fired by its own SQL, nor by another column, and a subscriber hears of a row's change", async () => {
    await subscribe(project.context, 'orders', '7', { user: 'sue@example.com', email: true });
    await project.wait('1s');
    await project.sql("update orders set status = 'NEW' where id = 7");
    await project.sql('update orders set total = 20 where id = 7');
    await project.settle();
    expect(subjects('Priced')).toEqual([expect.stringMatching(/^Priced 10.00 20.00 (postgres|root)$/)]);
    expect(project.mailbox.about('Watched 7').map(({ text }) => text)).toEqual([
      expect.stringContaining('from new to NEW'),
    ]);
    expect(await read('select total from orders where id = 7')).toEqual([['21.00']]);
  });

  test('doctor finds all well; a dropped column fails no write, and it and a TRUNCATE are told', async () => {
    const { findings } = await doctor(project.context);
    const own = findings.filter(({ name }) => name.includes('shop'));
    expect(own.map(({ ok, detail }) => ok || detail)).toEqual([true, true, true, true, true]);
    await project.sql('truncate changing');
    await project.settle();
    await project.mailbox.waitFor('changing may have been missed');
    await project.sql('alter table changing drop column note; insert into changing (id) values (9)');
    await project.settle();
    await project.mailbox.waitFor('could not be captured whole');
  });

  test('uninstall leaves nothing, and what --print-sql gives a DBA is all that apply needs', async () => {
    await project.kill();
    project.write({ moved: null });
    await project.apply({}, { reset: true });
    expect((await project.cli('uninstall', 'shop', '--force')).code).toBe(0);
    expect(await source.write(USE, (session) => session.own.presence())).toMatchObject({ tables: [], functions: [] });
    const { sql: printed } = await project.apply({}, { printSql: true });
    for (const statement of printed.shop) await project.sql(statement);
    expect((await project.apply()).sql).toEqual({});
  });
});

test("the driver's own timeout in a PostgreSQL URL hides no error", async () => {
  const project = await VirtualProject.start({ alerts: {} });
  onTestFinished(() => project.close());
  await project.kill();
  await project.configure({ sources: { shop: { url: `${project.sourceUrl}?query_timeout=600000&sslmode=disable` } } });
  const failing = (session) => session.run(bind(parseStatement('select 1 / 0', 'postgres'), {}));
  await expect(project.context.source('shop').write(USE, failing)).rejects.toThrow('division by zero');
});
