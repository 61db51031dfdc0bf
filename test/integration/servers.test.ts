// Databases, proxies and Temporal as installations really have them.

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, chownSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { defaultPayloadConverter, fromPayloadsAtIndex } from '@temporalio/common';
import pg from 'pg';
import { generate } from 'selfsigned';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { pgbouncerPath } from '../../scripts/programs.mjs';
import { httpClient } from '../../src/base/http.ts';
import { SafeClient } from '../../src/base/postgres-client.ts';
import { startPostgres } from '../../src/dev/postgres.ts';
import { startServer } from '../../src/dev/server-process.ts';
import { probe } from '../../src/engine/upkeep/canary.ts';
import { doctor } from '../../src/operations/doctor.ts';
import { health } from '../../src/operations/health.ts';
import { ensureDatabase } from '../../src/sources/local.ts';
import { rotateRefreshToken } from '../../src/store/refresh-tokens.ts';
import { ids } from '../../src/workflows/contract.ts';
import { folder } from '../harness/files.ts';
import { Project } from '../harness/project.ts';
import { freePort } from '../harness/replies.ts';

const mailing = (query, more) => ({ query, retries: 0, actions: { email: { to: 'ann@example.com' } }, ...more });
const changed = (url, parts) => Object.assign(new URL(url), parts).href;
const databaseOf = (url) => new URL(url).pathname.slice(1);

async function created(options) {
  const project = await Project.create(options);
  onTestFinished(() => project.close());
  return project;
}

async function query(url, text, Client = pg.Client) {
  const client = new Client({ connectionString: url });
  await client.connect();
  return client.query(text).finally(() => client.end());
}

describe('a running installation', () => {
  const LOCK = 1415;
  const reader = `reader_${randomBytes(4).toString('hex')}`;
  let project;
  beforeAll(async () => {
    project = await Project.create({
      seed: `create table orders (id int); insert into orders values (1); create role ${reader} login password 'secret';
        grant select on orders to ${reader};
        create table lines (id int primary key, price int, gross int generated always as (price * 2) stored)`,
    });
    const url = changed(project.sourceUrl, { username: reader, password: 'secret' });
    await project.configure({
      sources: {
        shop: { url, write_url: project.sourceUrl },
        filtered: { url, row_security: true },
        whole: { url: project.sourceUrl },
      },
    });
    // Before version 18 this too makes a column that a trigger sees as NULL.
    await project.sql(
      "update pg_attribute set attgenerated = 'v' where attrelid = 'lines'::regclass and attname = 'gross'",
    );
    await project.apply({
      first: mailing('select id from orders', { source: 'shop', owner: 'dana@example.com' }),
      second: mailing('select id from orders', { source: 'shop' }),
      filtered: mailing('select id from orders', { source: 'filtered' }),
      deadly: mailing(`select pg_advisory_xact_lock_shared(${LOCK})::text`, { source: 'whole' }),
      gross: {
        source: 'whole',
        event: { table: 'lines', on: 'update', columns: ['gross'] },
        query: 'select :old.gross as was, :new.gross as gross',
        actions: { email: { to: 'ann@example.com', subject: 'Gross {{ was }} to {{ gross }}' } },
      },
    });
    await project.serve();
  });
  afterAll(() => project.close());

  test('captures a virtual generated column', async () => {
    await project.sql('insert into lines values (1, 10)');
    await project.sql('update lines set price = 11');
    expect((await project.mailbox.waitFor('Gross'))[0].subject).toBe('Gross 20 to 22');
  });

  test('tells once that a source is down and once that it is back, with its alerts', async () => {
    const checkBoth = async () => [(await project.check('first')).status, (await project.check('second')).status];
    await project.sql(
      `alter role ${reader} nologin; select pg_terminate_backend(pid) from pg_stat_activity where usename = '${reader}'`,
    );
    expect(await checkBoth()).toEqual(['failed', 'failed']);
    await project.sql(`alter role ${reader} login`);
    expect(await checkBoth()).toEqual(['succeeded', 'succeeded']);
    const { rows } = await project.store.query(
      "select payload from rowbell.actions where name = 'notice' and payload -> 'to' ? 'admin@example.com' order by seq",
    );
    expect(rows.map(({ payload }) => payload.letter.subject)).toEqual([
      '[Rowbell] the source shop cannot be reached',
      '[Rowbell] the source shop has recovered',
    ]);
    for (const { text, recipients } of await project.mailbox.waitFor('the source shop', 4))
      expect([/first/.test(text), /second/.test(text)]).toEqual([true, recipients[0] === 'admin@example.com']);
  });

  test('fails a query that row-level security would filter, unless the source says that it may', async () => {
    await project.sql('alter table orders enable row level security');
    expect((await project.check('first')).error).toContain('"row_security: true"');
    expect(await project.check('filtered')).toMatchObject({ status: 'succeeded', exceptions: 0 });
  });

  test('makes its Schedules again when Temporal has lost them, and tells admin', async () => {
    const schedules = ['alert/gross', 'rowbell/sweep'].map((id) => project.temporal.schedule.getHandle(id));
    for (const schedule of schedules) await schedule.delete();
    await project.mailbox.waitFor('Temporal had lost its data');
    await expect.poll(() => Promise.all(schedules.map((each) => each.describe()))).toHaveLength(2);
  });

  test('keeps a rotated refresh token, and not in the clear', async () => {
    const lent = [];
    for (const next of ['second-token', undefined, 'third-token'])
      await rotateRefreshToken(project.context.store, 'first-token', async (latest) => lent.push(latest) && next);
    expect(lent).toEqual(['first-token', 'second-token', 'second-token']);
    const { rows } = await project.store.query('select id || sealed as stored from rowbell.refresh_tokens');
    expect(rows.map(({ stored }) => stored.includes('token'))).toEqual([false]);
  });

  test('fails a check that has killed its worker three times', async () => {
    const release = await project.hold(LOCK);
    const { id } = await project.ask('deadly');
    const heartbeat = async () => {
      const { raw } = await project.temporal.workflow.getHandle(`check/deadly/${id}`).describe();
      return fromPayloadsAtIndex(defaultPayloadConverter, 0, raw.pendingActivities[0]?.heartbeatDetails?.payloads);
    };
    for (let deaths = 0; deaths < 3; deaths++) {
      // A death counts once Temporal has heard of its try, which it never does of the quick one.
      await expect.poll(heartbeat).toMatchObject({ deaths, working: true });
      await project.waitForStall(LOCK);
      await project.kill();
      await project.waitForStall(LOCK, 0);
      await project.serve();
    }
    expect((await project.mailbox.waitFor('deadly failed'))[0].text).toContain('its worker died 3 times');
    expect((await project.show(id)).status).toBe('failed');
    release();
  });
});

describe('the store', () => {
  test('works through PgBouncer in session mode', async () => {
    const project = await created({ alerts: { one: mailing('select 1 as one') } });
    const [dir, port, { port: behind, password }] = [folder(), await freePort(), new URL(project.storeUrl)];
    const settings = `[databases]\n* = host=127.0.0.1 port=${behind} user=postgres password=${password}
[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = any\npool_mode = session\n`;
    writeFileSync(join(dir, 'pgbouncer.ini'), settings);
    chmodSync(dir, 0o755);
    const store = changed(project.storeUrl, { port });
    const bouncer = await startServer({
      name: 'PgBouncer',
      command: pgbouncerPath(),
      args: [...(process.getuid() === 0 ? ['-u', 'nobody'] : []), join(dir, 'pgbouncer.ini')],
      dir,
      graceMs: 1000,
      ping: () => query(store, 'select'),
    });
    onTestFinished(() => bouncer.stop());
    await project.configure({ store });
    await project.apply();
    await project.serve();
    expect(await project.check('one')).toMatchObject({ status: 'succeeded', actions: 1 });
  });

  test('must be UTF8', async () => {
    const project = await created();
    const name = `${databaseOf(project.storeUrl)}_latin`;
    await project.sql(`create database ${name} encoding 'LATIN1' locale 'C' template template0`);
    await project.configure({ store: changed(project.storeUrl, { pathname: name }) });
    await expect(project.apply()).rejects.toThrow('needs UTF8');
  });

  test('is not healthy while it can only be read', async () => {
    const project = await created();
    await project.apply();
    await project.sql(`alter database ${databaseOf(project.storeUrl)} set default_transaction_read_only = on`);
    await project.configure({});
    await expect.poll(() => health(project.context)).toEqual({ store: false, temporal: true });
    expect(await probe(project.context, { sources: [] })).toMatchObject([{ ok: false }]);
    expect((await doctor(project.context)).findings).toContainEqual(
      expect.objectContaining({ ok: false, detail: expect.stringContaining('read-only') }),
    );
  });
});

describe('a server of its own', () => {
  async function started(dir = folder()) {
    const postgres = await startPostgres({ dir });
    onTestFinished(() => postgres.stop());
    return postgres;
  }

  test('needs TLS away from loopback, and the error names both ways on', async () => {
    const dir = folder();
    const postgres = await started(dir);
    // The system connects this to 127.0.0.1, and Rowbell does not count it as loopback.
    const url = changed(postgres.url('postgres'), { hostname: '0.0.0.0' });
    const isEncrypted = async (at) =>
      (await query(at, 'select ssl from pg_stat_ssl where pid = pg_backend_pid()', SafeClient)).rows[0].ssl;
    await expect(isEncrypted(url)).rejects.toThrow(/sslrootcert.*sslmode=disable/);
    expect(await isEncrypted(`${url}?sslmode=disable`)).toBe(false);

    const pair = await generate([{ name: 'commonName', value: 'database' }], {
      keySize: 2048,
      algorithm: 'sha256',
      extensions: [
        { name: 'basicConstraints', cA: true },
        { name: 'subjectAltName', altNames: [{ type: 7, ip: '0.0.0.0' }] },
      ],
    });
    const data = join(dir, 'cluster/data');
    for (const [name, text] of Object.entries({ 'server.key': pair.private, 'server.crt': pair.cert })) {
      writeFileSync(join(data, name), text, { mode: 0o600 });
      const { uid, gid } = statSync(data);
      chownSync(join(data, name), uid, gid);
    }
    for (const text of ['alter system set ssl = on', 'select pg_reload_conf()'])
      await query(postgres.url('postgres'), text);
    await expect.poll(() => isEncrypted(`${url}?sslrootcert=${join(data, 'server.crt')}`)).toBe(true);
    await expect(isEncrypted(url)).rejects.toThrow(/self.signed.*sslrootcert/);
  });

  test('that is a hot standby passes as a source that is only read', async () => {
    const dir = folder();
    await (await startPostgres({ dir })).stop();
    writeFileSync(join(dir, 'cluster/data/standby.signal'), '');
    const url = (await started(dir)).url('postgres');
    const project = await created({
      settings: { sources: { shop: { url } } },
      alerts: { one: mailing('select 1 as one') },
    });
    await project.apply();
    expect((await query(url, 'select pg_is_in_recovery() as standby')).rows).toEqual([{ standby: true }]);
    expect((await probe(project.context, { sources: ['shop'] })).filter(({ ok }) => !ok)).toEqual([]);
  });

  test('takes a dev_seed that makes a database of its own', async () => {
    const seed =
      'drop database if exists chinook;\ncreate database chinook;\n\\c chinook;\ncreate table album as select 1 as id;\n';
    const url = await ensureDatabase(
      'postgres',
      await started(),
      'shop',
      join(folder({ 'seed.sql': seed }), 'seed.sql'),
    );
    expect((await query(url, 'select id from album')).rows).toEqual([{ id: 1 }]);
  });
});

test('a due time is not taken for paused because its Schedule has no note of the firing', async () => {
  const project = await created();
  const schedule = project.temporal.schedule.getHandle('alert/ticks');
  const ticks = (time) => ({ every: '4s', starts: new Date(time).toISOString(), misfire: { strategy: 'all' } });
  const first = await project.applyAhead(
    (time) => ({ ticks: { query: 'select 1', actions: [], schedule: ticks(time) } }),
    () => schedule.pause(),
  );
  // What a crash of Temporal can leave: the firing's workflow, and a Schedule that does not list it.
  await project.temporal.workflow.start('check', { workflowId: ids.fired('ticks', first), taskQueue: 'unserved' });
  await expect.poll(() => Date.now()).toBeGreaterThan(first + 1000);
  await schedule.unpause();
  await project.serve();
  await expect.poll(async () => (await project.history('ticks')).at(-1)?.status).toMatch(/succeeded|skipped/);
  expect((await project.history('ticks')).at(-1)).toMatchObject({
    scheduled_for: new Date(first),
    status: 'succeeded',
  });
});

test('a call goes through the proxy that the environment names', async () => {
  const tunnels = [];
  const target = createServer((_, response) => response.end('reached'));
  const proxy = createServer().on('connect', ({ url }, client) => {
    tunnels.push(url);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    const server = connect(target.address().port, '127.0.0.1');
    for (const [from, to] of [
      [client, server],
      [server, client],
    ])
      from.on('error', () => to.destroy()).pipe(to);
  });
  for (const server of [target, proxy]) {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
  }
  const [host, fetch] = [
    `127.0.0.1:${target.address().port}`,
    httpClient({ HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}` }),
  ];
  expect(await (await fetch(`http://${host}`)).text()).toBe('reached');
  expect(tunnels).toEqual([]);
  await expect(fetch(`https://${host}`)).rejects.toThrow();
  expect(tunnels).toEqual([host]);
});
