import { expect, onTestFinished, test } from 'vitest';
import { BIN, run } from '../harness/base-project.ts';
import { folder } from '../harness/files.ts';
import { Project } from '../harness/project.ts';
import { freePort, replyTo, sendRaw } from '../harness/replies.ts';
import { QuietProxy } from '../soak/proxy.ts';

test('an approval writes to MariaDB once, though its worker is killed as the commit arrives', async () => {
  const port = await freePort();
  const responses = {
    within: '1h',
    valid: {
      APPROVE: { actions: { sql: ['insert into payments values (:id)', 'delete from orders where id = :id'] } },
    },
  };
  const project = await Project.create({
    dialect: 'mysql',
    seed: 'create table orders (id bigint primary key); insert into orders values (9007199254740993); create table payments (id bigint)',
    settings: { inbound: { address: 'replies@example.com', smtp: `127.0.0.1:${port}` } },
    alerts: {
      pay: {
        query: 'select id from orders',
        key: 'id',
        actions: { email: { to: 'ann@example.com', subject: 'Pay' }, responses },
      },
    },
  });
  const proxy = await QuietProxy.to(Number(new URL(project.sourceUrl).port));
  onTestFinished(() => project.close().then(() => proxy.stop()));
  await project.configure({
    sources: { shop: { url: Object.assign(new URL(project.sourceUrl), { port: proxy.port }).href } },
  });
  await project.apply();
  const server = await project.serve();
  await project.check('pay');

  const committed = proxy.silenceAt(/one phase$/, { delivered: true, patience: 120_000 });
  await sendRaw(port, await replyTo(project.mailbox.about('Pay')[0], 'APPROVE'));
  const links = await committed;
  expect(links, JSON.stringify([await project.json('show', 'request/1'), server.output])).toHaveLength(1);
  await project.kill();
  await project.serve();
  await project.mailbox.waitFor('Carried out: Pay');
  expect(await project.sql('select id from payments')).toEqual([{ id: '9007199254740993' }]);
});

test('rowbell test plays a MySQL dump, on the virtual clock, beside a PostgreSQL source', async () => {
  const dir = folder({
    'rowbell.yaml': {
      admin: 'ops@example.com',
      timezone: 'Asia/Tokyo',
      sources: { erp: { type: 'MariaDB', url: '${UNSET}', dev_seed: 'erp.sql' }, shop: { dev_seed: 'shop.sql' } },
    },
    'erp.sql': `CREATE DATABASE \`Erp\`;\r\nUSE \`Erp\`;\r\ncreate table bills (id int, due date, paid tinyint(1) default 0) collate utf8mb4_0900_ai_ci;
DELIMITER ;;\ncreate function late(d date) returns int deterministic begin return d < curdate(); end;;\nDELIMITER ;\ninsert into bills (id, due) values (1, curdate() + interval 1 day)`,
    'shop.sql': 'create table customers (id int, email text); insert into customers values (1, $$ann@example.com$$)',
    'alerts/late.yaml': {
      schedule: { at: '06:00' },
      with: {
        a: { source: 'erp', query: 'select `id` from bills where late(due) and not paid' },
        b: { source: 'shop', query: 'table customers' },
      },
      query: 'select id, email from a join b using (id)',
      actions: [{ email: { to: '{{ email }}' } }, { source: 'erp', sql: 'update bills set paid = 1 where id = :id' }],
    },
    ...Object.fromEntries(
      ['one', 'two'].map((name) => [
        `tests/${name}.yaml`,
        {
          now: '2030-03-01 07:00',
          steps: [
            { source: 'erp', sql: 'alter table bills add note text; update bills set note = ";"' },
            {
              wait: '3d',
              expect: {
                mail: { at: '2030-03-03' },
                rows: { source: 'erp', query: 'select due, paid from bills', are: [['2030-03-02', true]] },
              },
            },
          ],
        },
      ]),
    ),
  });
  expect(await run(process.execPath, [BIN, '-C', dir, 'test'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('2 passed'),
  });
});
