import { expect, test } from 'vitest';
import { mysqlDatabase } from '../test/harness/mysql.ts';
import { checkTime, freshWorker, inTurns, peak, projectOf, report, seconds } from './measure.ts';

const ROWS = 1_000_000;
const TABLE = 'create table orders (id bigint primary key, rep varchar(40), amount decimal(12, 2), due date)';
const query = 'select * from orders';

async function onBoth(alerts) {
  const project = await projectOf({
    seed: `${TABLE}; insert into orders select g, 'rep' || g % 50 || '@example.com', g * 1.25, date '2027-01-01' + g % 365 from generate_series(1, ${ROWS}) g`,
  });
  const erp = await mysqlDatabase(project.name);
  await erp.query(
    `${TABLE}; insert into orders select seq, concat('rep', seq % 50, '@example.com'), seq * 1.25, '2027-01-01' + interval seq % 365 day from seq_1_to_${ROWS}`,
  );
  await project.configure({ sources: { ...project.settings.sources, erp: { url: erp.url } } });
  await project.apply({ empty: { source: 'shop', query: 'select 1 where false', actions: [] }, ...alerts });
  await project.serve();
  return { project, erp };
}

test('a million known rows, and a million compared', async () => {
  const known = (source) => ({ source, query, key: 'id', actions: [] });
  const compared = {
    with: { a: { source: 'shop', query }, b: { source: 'erp', query } },
    query:
      'select id from a full join b using (id) where (a.rep, a.amount, a.due) is distinct from (b.rep, b.amount, b.due)',
    actions: [],
  };
  const { project, erp } = await onBoth({ postgres: known('shop'), mariadb: known('erp'), compared });
  for (const name of ['postgres', 'mariadb']) await checkTime(project, name, { baseline: true });
  const [postgres, mariadb] = await inTurns(
    3,
    ...['postgres', 'mariadb'].map((name) => () => checkTime(project, name)),
  );
  report(
    'a million known rows in MariaDB',
    `${mariadb.toFixed(1)} s against ${postgres.toFixed(1)} s in PostgreSQL (${(mariadb / postgres).toFixed(2)}×)`,
    mariadb / postgres <= 1.5,
  );

  await erp.query('update orders set amount = 0 where id = 7');
  const { server } = await freshWorker(project);
  const [time] = await inTurns(3, () => checkTime(project, 'compared'));
  expect((await project.history('compared'))[0].exceptions).toBe(1);
  report('a million rows on each side', `${time.toFixed(1)} s, in ${peak(server)} MB`, time < 20 && peak(server) < 500);
  await erp.end();
});

test("what MariaDB's triggers cost a writer", async () => {
  const table = (name) =>
    `create table ${name} (id int primary key, total int, note text); insert into ${name} select seq, 0, 'x' from seq_1_to_20000;`;
  const project = await projectOf({
    dialect: 'mysql',
    seed: table('plain') + table('watched'),
    alerts: {
      changed: {
        event: { table: 'watched', on: 'update', columns: 'total' },
        query: 'select :new.id as id',
        actions: [],
      },
    },
  });
  const writer = await project.source.connect();
  const oneByOne = (name) => () =>
    seconds(async () => {
      for (let id = 1; id <= 1000; id++) await writer.query(`update ${name} set total = total + 1 where id = ${id}`);
    });
  const atOnce = (name) => () => seconds(() => writer.query(`update ${name} set total = total + 1`));
  const [plain, watched, bulk, watchedBulk] = await inTurns(
    5,
    oneByOne('plain'),
    oneByOne('watched'),
    atOnce('plain'),
    atOnce('watched'),
  );
  writer.release();
  report(
    'an UPDATE of one row in MariaDB, with a trigger',
    `${watched.toFixed(2)} ms against ${plain.toFixed(2)} ms (${(watched / plain).toFixed(2)}×)`,
  );
  report(
    'one of 20,000 rows',
    `${watchedBulk.toFixed(2)} s against ${bulk.toFixed(2)} s (${(watchedBulk / bulk).toFixed(1)}×)`,
  );
});
