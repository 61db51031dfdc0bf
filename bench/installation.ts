import { expect } from 'vitest';
import { freePort, requestIdOf } from '../test/harness/replies.ts';
import { projectOf } from './measure.ts';

/** Requests 1 to this are real, and open. */
const ASKED = 60;

const orders = (count) =>
  `select g as id, 'rep' || g % 50 || '@example.com' as rep, g * 1.25 as amount from generate_series(1, ${count}) g`;

/** Copies of what the first check left, one a minute up to now. Every tenth request is open. */
const copies = (count) => `
  create temp table n as select g, now() - (${count} - g) * interval '1 minute' as at, gen_random_uuid() as action,
    'rep' || g % 47 || '@example.com' as person from generate_series(1, ${count}) g;
  insert into rowbell.checks (alert_id, revision_id, cause, cause_key, status, scheduled_for, started_at, finished_at, exceptions)
  select alert_id, revision_id, 'schedule', g, 'succeeded', at, at, at, g % 50 from rowbell.checks, n where id = 1 order by g;
  insert into rowbell.actions (id, batch, batch_kind, step, after_ids, check_id, scope_id, key_hash, type, name, queue, on_error, payload, status, result, finished_at)
  select action, 'copy', batch_kind, step, after_ids, g + 1, scope_id, decode(md5(g::text), 'hex'), type, name, queue, on_error, payload, status, result, at
  from (select * from rowbell.actions limit 1) a, n order by g;
  insert into rowbell.requests (action_id, alert_id, check_id, scope_id, key_hash, payload, question, subject, responders, excepted,
    withdraw_when_resolved, status, sent_at, deadline, ended_at, response, responder, carried_out)
  select action, alert_id, g + 1, scope_id, decode(md5(g::text), 'hex'), payload, question, 'Approve order ' || g || '?', '{}', '{}',
    false, case when g % 10 = 0 then 'open' else 'answered' end, sent_at, deadline, case when g % 10 > 0 then at end,
    case when g % 10 > 0 then 'APPROVE' end, 'ann@example.com', true
  from rowbell.requests, n where id = 1 order by g;
  insert into rowbell.seats (request_id, person, role, asked, vote)
  select id, 'rep' || id % 47 || '@example.com', 'to', true,
    case when status <> 'open' then jsonb_build_object('response', 'APPROVE', 'variables', '{}'::jsonb, 'at', now()) end
  from rowbell.requests where id > ${ASKED};
  insert into rowbell.logs (check_id, request_id, at, message) select g + 1, g + ${ASKED}, at, 'Sent to ' || person from n;
  insert into rowbell.subscriptions (watch, key, person, columns, email, since)
  select watch, jsonb_build_array(g::text), n.person, columns, email, since from rowbell.subscriptions, n where g > 1;
  insert into rowbell.stream (person, at, message) select n.person, n.at, message from rowbell.stream, n`;

/** A served project with so many exceptions, and a tenth as many checks, actions, requests, subscriptions and messages in streams. */
export async function installationOf(exceptions) {
  const port = await freePort();
  const asking = {
    email: { to: 'rep7@example.com', subject: 'Approve order {{ id }}?' },
    responses: { within: '1d', link: true, valid: { APPROVE: null } },
  };
  const small = Array.from({ length: 45 }, (_, index) => [
    `small-${index}`,
    { query: orders(300), key: 'id', actions: [] },
  ]);
  const project = await projectOf({
    seed: 'create table parts (id int primary key, price int); insert into parts values (1, 1)',
    settings: {
      inbound: { address: 'replies@example.com' },
      web: { listen: port, proxy: { header: 'x-user' } },
      watches: { parts: { table: 'parts', columns: ['price'], allow: '*@example.com' } },
    },
    alerts: {
      asking: { query: orders(ASKED), key: 'id', actions: asking },
      big: { query: orders(exceptions), key: 'id', actions: { email: { to: '{{ rep }}', subject: 'Order {{ id }}' } } },
      broken: { query: orders(1), key: 'id', repeat: 'always', actions: { sql: 'select 1 / (:id - 1)' } },
      digest: {
        query: orders(1000),
        actions: {
          name: 'digest',
          level: 'summary',
          email: { to: 'ann@example.com', subject: 'Orders', attach: 'csv' },
        },
      },
      nagging: {
        query: 'select clock_timestamp()::text as id',
        key: 'id',
        actions: { email: { to: 'ann@example.com', subject: 'Nagging', snooze: '7d' } },
      },
      refusing: {
        query: orders(1),
        key: 'id',
        actions: {
          email: { to: 'ann@example.com', subject: 'Refusing' },
          responses: { within: '1d', valid: { APPROVE: { actions: { sql: 'select 1 / (:id - 1)' } } } },
        },
      },
      ...Object.fromEntries(small),
    },
  });
  await project.serve();
  await project.check('asking');
  await project.json('subscribe', 'parts', '1', '--user', 'sue@example.com');
  await project.sql('update parts set price = 2');
  await expect.poll(async () => (await project.store.query('select from rowbell.stream')).rowCount).toBe(1);
  await project.store.query(copies(exceptions / 10));
  await project.check('digest');
  await project.check('refusing');
  await project.json('respond', requestIdOf(project.mailbox.about('Refusing')[0]), 'APPROVE');
  for (const name of ['big', ...small.map(([each]) => each)]) await project.check(name, { baseline: true });

  /** The console's answer, after any redirect. With `form`, that is posted. */
  async function visit(path, form) {
    const user = /^\/(me|subscribe)\b/.test(path) ? 'rep7@example.com' : 'admin@example.com';
    const response = await fetch(`http://127.0.0.1:${port}${path}`, {
      headers: { 'x-user': user, 'sec-fetch-site': 'same-origin' },
      ...(form && { method: 'POST', body: new URLSearchParams(form) }),
    });
    const text = await response.text();
    expect(response.status, `${path} ${/<main.*/s.exec(text)?.[0].slice(0, 1000)}`).toBe(
      path === '/me/stream/read' ? 204 : 200,
    );
    return text;
  }
  return { project, visit, url: `http://127.0.0.1:${port}` };
}
