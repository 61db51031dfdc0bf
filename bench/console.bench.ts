import { expect, test } from 'vitest';
import { freePort } from '../test/harness/replies.ts';
import { inTurns, projectOf, report, seconds } from './measure.ts';

const orders = (count) =>
  `select g as id, 'rep' || g % 50 || '@example.com' as rep, g * 1.25 as amount from generate_series(1, ${count}) g`;

/** Copies of the one real check, request and seat. Every tenth request is open. */
const COPIES = `
  insert into rowbell.checks (alert_id, revision_id, cause, cause_key, status, scheduled_for, started_at, finished_at, exceptions)
  select alert_id, revision_id, 'schedule', g, 'succeeded', at, at, at, g % 50
  from rowbell.checks, generate_series(1, 100000) g, lateral (select now() - (100000 - g) * interval '1 minute' as at) t where id = 1;
  insert into rowbell.requests (action_id, alert_id, check_id, scope_id, key_hash, payload, question, subject, responders, excepted,
    withdraw_when_resolved, status, sent_at, deadline, ended_at, response, responder, carried_out)
  select gen_random_uuid(), alert_id, check_id, scope_id, decode(md5(g::text), 'hex'), payload, question, 'Approve order ' || g || '?', '{}', '{}',
    false, case when g % 10 = 0 then 'open' else 'answered' end, sent_at, deadline, case when g % 10 > 0 then now() + g * interval '1 second' end,
    case when g % 10 > 0 then 'APPROVE' end, 'ann@example.com', true
  from rowbell.requests, generate_series(2, 100000) g;
  insert into rowbell.seats (request_id, person, role, asked, vote)
  select id, 'rep' || id % 47 || '@example.com', 'to', true,
    case when status <> 'open' then jsonb_build_object('response', 'APPROVE', 'variables', '{}'::jsonb, 'at', now()) end
  from rowbell.requests where id > 1`;

test('the console, with a million exceptions, 100,000 requests and 100,000 checks', async () => {
  const port = await freePort();
  const asking = {
    email: { to: '{{ rep }}', subject: 'Approve order {{ id }}?' },
    responses: { within: '1d', valid: { APPROVE: null } },
  };
  const small = Array.from({ length: 48 }, (_, index) => [
    `small-${index}`,
    { query: orders(300), key: 'id', actions: [] },
  ]);
  const project = await projectOf({
    settings: { inbound: { address: 'replies@example.com' }, web: { listen: port, proxy: { header: 'x-user' } } },
    alerts: {
      asking: { query: orders(1), key: 'id', actions: asking },
      big: { query: orders(1_000_000), key: 'id', actions: [] },
      ...Object.fromEntries(small),
    },
  });
  await project.serve();
  await project.check('asking');
  await project.store.query(COPIES);
  for (const name of ['big', ...small.map(([each]) => each)]) await project.check(name, { baseline: true });
  const get = async (path, user = /^\/me\b/.test(path) ? 'rep7@example.com' : 'admin@example.com') => {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, { headers: { 'x-user': user } });
    expect(response.status, path).toBe(200);
    return response.text();
  };
  const [story, scope] = /\/exceptions\/(\d+)\/\w+/.exec(await get('/search?q=777777'));
  const paths =
    `/ /alerts /alerts/big /alerts/big?exceptions-${scope}.page=200 /alerts/asking?days=365 /alerts/small-1 ${story}
    /search?q=777777 /search?q=rep7@example.com /search?q=nowhere /search?q=small /checks /checks?alert=empty /checks?to=2020-01-01
    /checks?checks.sort=exceptions /checks/1 /misfires /requests /requests?status=open /requests?requests.sort=subject
    /requests?person=rep7@example.com /requests/1 /me /me/decisions /api/checks /metrics`.split(/\s+/);
  const times = await inTurns(5, ...paths.map((path) => () => seconds(() => get(path))));
  for (const [time, path] of times
    .map((each, index) => [each, paths[index]])
    .sort(([a], [b]) => b - a)
    .slice(0, 8))
    report(`of ${paths.length} pages, ${path}`, `${Math.round(time * 1000)} ms`, time <= 0.2);
  for (const [work, query] of [
    ['sorting', `exceptions-${scope}.sort=.amount`],
    ['downloading', `download=exceptions-${scope}`],
  ])
    report(`${work} a million exceptions`, `${(await seconds(() => get(`/alerts/big?${query}`))).toFixed(1)} s`);
});
