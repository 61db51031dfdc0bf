import { statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { asking, Shop } from '../test/harness/shop.ts';
import { commandCost, report } from './measure.ts';

const REQUESTS = Number(process.env.BENCH_REQUESTS ?? 333_334);

/** One real request of three seats, copied. */
const COPIES = `
  create temp table copies as select g + 1 as n from generate_series(1, ${REQUESTS - 1}) g;
  insert into rowbell.requests select (jsonb_populate_record(r, jsonb_build_object('id', n, 'action_id', gen_random_uuid()))).* from rowbell.requests r, copies;
  insert into rowbell.seats select (jsonb_populate_record(s, jsonb_build_object('id', n * 3 + s.id, 'request_id', n))).* from copies, rowbell.seats s;
  insert into rowbell.messages (request_id, action_id, kind, sender, recipients, subject, text, html, digest, accepted)
    select n, action_id, kind, sender, recipients, subject, text || md5(n::text), '', digest, true from copies, rowbell.messages where kind = 'request' order by n`;

test('an export of a million lines, and an erasure among them', async () => {
  const to = ['ann', 'raj', 'zoe'].map((name) => `${name}@example.com`);
  const shop = await Shop.start({ team: asking('team', { email: { to } }) });
  const { project } = shop;
  await shop.reply((await shop.ask('team')).first, 'APPROVE');
  await project.settle();
  await project.kill();
  await project.store.query(COPIES);
  for (const format of ['csv', 'xlsx', 'json']) {
    const file = join(project.dir, `all.${format}`);
    const { time, memory } = await commandCost(project, 'export', 'requests', '-o', file);
    report(
      `${REQUESTS * 3} lines as ${format}`,
      `${time} s, in ${memory} MB, for ${Math.round(statSync(file).size / 1e6)} MB`,
      memory < 500,
    );
  }
  report('erasing a person from that store', `${(await commandCost(project, 'erase', 'nobody@example.com')).time} s`);
  await project.close();
});
