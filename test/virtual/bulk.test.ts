import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { VirtualProject } from '../harness/virtual-project.ts';

async function started(options) {
  const project = await VirtualProject.start(options);
  onTestFinished(() => project.close());
  return project;
}

test('a webhook makes as many calls at once as its concurrency says, and no more', async () => {
  const [held, ids] = [[], []];
  let most = 0;
  const server = createServer(async (request, response) => {
    ids.push(Number((await json(request)).row.id));
    most = Math.max(most, held.push(response));
    if (held.length === 4) setImmediate(() => held.splice(0).map((each) => each.end()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const actions = { webhook: { url: `http://127.0.0.1:${server.address().port}` }, concurrency: 4 };
  const project = await started({
    alerts: { each: { query: 'select generate_series(1, 12) as id', key: 'id', actions } },
  });
  expect((await project.check('each')).status).toBe('succeeded');
  expect([most, ids.length, new Set(ids).size]).toEqual([4, 12, 12]);
});

test('a baseline takes in rows that are new, that share a key, and that had resolved, and counts each key once', async () => {
  const project = await started({
    seed: 'create table t as select 1 as id',
    alerts: {
      all: { query: 'table t', key: 'id', actions: { email: { to: 'ann@example.com', subject: 'Row {{ id }}' } } },
    },
  });
  await project.check('all');
  await project.sql('delete from t');
  await project.check('all');
  await project.sql('insert into t select g % 2500 from generate_series(1, 5000) g');
  await project.check('all', { baseline: true });
  await project.sql('insert into t values (-1)');
  await project.check('all');
  expect(project.mailbox.about('Row').map(({ subject }) => subject)).toEqual(['Row 1', 'Row -1']);
  expect(await project.json('alerts')).toMatchObject([{ open: 2501 }]);
});
