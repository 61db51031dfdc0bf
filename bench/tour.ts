// Operations, as the command line, the API and the console each ask for it, in an order in which all succeed.
// A call is a path, or a path and what is posted to it. `{name}` stands for that value below, which is not timed.

import { replyTo, requestIdOf } from '../test/harness/replies.ts';

const LATER = '2047-01-01 08:00';

/** `rep` is asked, and is the user of the pages under /me. */
const [ann, rep] = ['ann@example.com', 'rep7@example.com'];

const OPEN = "select id from rowbell.requests where status = 'open' order by id";

async function mailOfRequest(project) {
  const [{ id }] = (await project.store.query(`${OPEN} limit 1`)).rows;
  return project.mailbox.about(/^Approve order/).find((mail) => requestIdOf(mail) === id);
}

const linkIn = (mail, kind) => mail && new RegExp(`/${kind}/[\\w-]+`).exec(mail.text)[0];

/** A query, whose first value is meant, or a function of the project. Either is asked again until it has one. */
export const VALUES = {
  failed: "select max(id) from rowbell.checks where status = 'failed'",
  pending: async (project) => (await project.json('check', 'empty', '--at', LATER, '--as', rep)).id,
  request: `${OPEN} limit 1`,
  requests: `select string_agg('id=' || id, '&') from (${OPEN} limit 5) five`,
  unfinished: 'select max(id) from rowbell.requests where not carried_out',
  message: 'select min(id) from rowbell.messages where request_id = 1',
  reply: async (project) => String(await replyTo(await mailOfRequest(project), 'APPROVE')),
  answerLink: async (project) => linkIn(await mailOfRequest(project), 'answer'),
  snoozeLink: async (project) => {
    await project.check('nagging');
    return linkIn(project.mailbox.about('Nagging').at(-1), 'snooze');
  },
  // It works once, so its mail is taken away.
  signInLink: ({ mailbox: { mails } }) => {
    const at = mails.findIndex(({ text }) => text?.includes('/sign-in/'));
    return at < 0 ? undefined : linkIn(mails.splice(at, 1)[0], 'sign-in');
  },
  exception: `select '/exceptions/' || scope_id || '/' || encode(key_hash, 'hex') from rowbell.exceptions
    where scope_id = (select s.id from rowbell.scopes s join rowbell.alerts a on a.id = alert_id where a.name = 'big') limit 1`,
  newest: 'select max(id) from rowbell.stream',
  silence: 'select max(id) from rowbell.silences',
  action: 'select id from rowbell.actions where check_id = 1 limit 1',
  summary: "select id from rowbell.actions where name = 'digest'",
  summaryCheck: "select check_id from rowbell.actions where name = 'digest'",
  hour: `select to_char(now() at time zone 'UTC' - interval '1 hour', 'YYYY-MM-DD"T"HH24:MI"Z"')`,
  plan: 'select max(id) from rowbell.plans',
  since: 'select floor(extract(epoch from max(started_at)) * 1000) from rowbell.maintenance',
};

/** The operation, its command, its endpoint, and its page. */
export const TOUR = [
  ['list alerts', 'alerts', '/alerts', '/alerts'],
  ['show an alert', null, '/alerts/big', '/alerts/big'],
  ['list exceptions', null, '/alerts/big/exceptions', null],
  ['why', 'why big 777', '/alerts/big/why?key=777', '/search?q=777'],
  ['dry run', 'check small-1 --dry-run', ['/alerts/small-1/preview', {}], '/alerts/small-1/preview'],
  ['dry run, of all exceptions', 'check big --dry-run', ['/alerts/big/preview', {}], '/alerts/big/preview'],
  [
    'silence a key',
    'silence big --key 777 --for 1h',
    ['/alerts/big/silence', { key: '777', for: '1h' }],
    ['/alerts/big/silence', { key: '777', for: '1h' }],
  ],
  [
    'end a silence',
    'silence big --key 777 --for 0',
    ['/alerts/big/silence', { key: '777', for: '0' }],
    ['/alerts/big/unsilence', { id: '{silence}' }],
  ],
  ['snooze', null, null, ['{exception}/snooze', { for: '1h' }]],
  ['snooze by a link', null, null, ['{snoozeLink}', { for: '86400000' }]],
  ['pause', 'pause big', ['/alerts/big/pause', {}], ['/alerts/big/pause', {}]],
  ['resume', 'resume big', ['/alerts/big/resume', {}], ['/alerts/big/resume', {}]],
  ['pause all', 'pause --all', ['/pause', {}], null],
  ['resume all', 'resume --all', ['/resume', {}], null],
  [
    'plan',
    ['pause', 'big', '--at', LATER],
    ['/alerts/big/pause', { at: LATER }],
    ['/maintenance/start', { at: LATER }],
  ],
  ['list plans', 'plans', '/plans', '/maintenance'],
  ['unplan', 'unplan {plan}', ['/plans/{plan}/cancel', {}], ['/maintenance/plans/{plan}/cancel', {}]],

  ['check, and wait', 'check empty', ['/alerts/empty/check', { wait: true }], null],
  ['ask for a check', 'check empty --no-wait', ['/alerts/empty/check', {}], ['/alerts/empty/check', {}]],
  ['check later', ['check', 'empty', '--at', LATER], ['/alerts/empty/check', { at: LATER }], null],
  ['list pending checks', 'pending', '/checks?status=pending', '/checks?status=pending'],
  [
    'reschedule',
    ['reschedule', '{pending}', '--at', '2048-01-01'],
    ['/checks/{pending}/reschedule', { at: '2048-01-01' }],
    ['/me/checks/{pending}', { at: '2048-01-01T08:00' }],
  ],
  ['cancel', 'cancel {pending}', ['/checks/{pending}/cancel', {}], ['/checks/{pending}/cancel', {}]],
  ["cancel one's own", null, null, ['/me/checks/{pending}/cancel', {}]],
  ['retry', 'retry {failed} --no-wait', ['/checks/{failed}/retry', {}], ['/checks/{failed}/retry', {}]],
  ['history', 'history', '/checks', '/checks'],
  ['history, of failures', 'history --status failed', '/checks?status=failed', '/checks?status=failed'],
  ['show a check', 'show 1', '/checks/1', '/checks/1'],
  ['show an action', null, '/actions/{action}', '/checks/1/actions/{action}'],
  ['show its HTML', null, null, '/checks/1/actions/{action}/html'],
  ['get an attachment', 'attachment {summary}', null, '/checks/{summaryCheck}/actions/{summary}/attachment'],

  ['list requests', 'requests', '/requests', '/requests'],
  ["list a person's requests", `requests --user ${rep}`, `/requests?user=${rep}`, `/requests?person=${rep}`],
  ['show a request', 'show request/{request}', '/requests/{request}', '/requests/{request}'],
  ['show its mail', null, null, '/requests/1/messages/{message}'],
  [
    'respond',
    `respond {request} APPROVE --as ${rep}`,
    ['/requests/{request}/respond', { keyword: 'APPROVE', as: rep }],
    ['/requests/{request}/respond', { keyword: 'APPROVE' }],
  ],
  ["answer one's own", null, null, ['/me/requests/{request}', { keyword: 'APPROVE' }]],
  ['answer by a link', null, null, ['{answerLink}', { keyword: 'APPROVE' }]],
  ['answer five together', null, null, ['/me/together?{requests}', { keyword: 'APPROVE' }]],
  [
    'retry a request',
    'retry request/{unfinished} --no-wait',
    ['/requests/{unfinished}/retry', {}],
    ['/requests/{unfinished}/retry', {}],
  ],
  [
    'reassign',
    'reassign {request} raj@example.com',
    ['/requests/{request}/reassign', { to: 'raj@example.com' }],
    ['/requests/{request}/reassign', { to: 'raj@example.com' }],
  ],
  ['withdraw', 'withdraw {request}', ['/requests/{request}/withdraw', {}], ['/requests/{request}/withdraw', {}]],
  // Last of the answers, since its request closes a moment later.
  ['hand in a reply', ['inbound', { input: '{reply}' }], ['/../inbound', '{reply}'], null],
  ['show a signature', `signature ${ann}`, `/signatures/${ann}`, null],
  ['forget it', `signature ${ann} --forget`, [`/signatures/${ann}/forget`, {}], null],
  [
    'delegate',
    `delegate ${rep} --to ${ann} --from 2047-01-01 --until 2047-02-01`,
    [`/people/${rep}/delegate`, { to: ann, from: '2047-01-01', until: '2047-02-01' }],
    ['/me/deputy', { to: ann, from: '2047-01-01', until: '2047-02-01' }],
  ],
  ['list delegations', 'delegations', '/delegations', '/me/deputy'],
  ['undelegate', `undelegate ${rep}`, [`/people/${rep}/undelegate`, {}], ['/me/deputy/end', {}]],

  [
    'subscribe',
    `subscribe parts 1 --user ${rep}`,
    ['/watches/parts/subscribe', { key: '1', user: rep }],
    ['/subscribe/parts/1', { column: 'price' }],
  ],
  ['find a row to subscribe to', null, null, ['/subscribe', { watch: 'parts', key: '1' }]],
  ['list subscriptions', `subscriptions --user ${rep}`, `/subscriptions?user=${rep}`, '/me/subscriptions'],
  [
    'unsubscribe',
    `unsubscribe parts 1 --user ${rep}`,
    ['/watches/parts/unsubscribe', { key: '1', user: rep }],
    ['/me/unsubscribe', { watch: 'parts', key: '1' }],
  ],
  ['show a stream', `stream --user ${rep}`, `/stream?user=${rep}`, '/me/stream'],
  ['mark it read', null, null, ['/me/stream/read', { through: '{newest}' }]],
  ['set preferences', null, null, ['/me/preferences', { locale: 'en-GB', timezone: 'UTC' }]],

  ['ask for a sign-in link', null, null, ['/sign-in', { address: rep }]],
  ['sign in', null, null, ['{signInLink}', {}]],
  ['sign out', null, null, ['/sign-out', {}]],
  ['make a token', 'token create other', null, null],
  ['list tokens', 'token list', null, null],
  ['revoke one', 'token revoke other', null, null],
  ['describe the API', null, '/openapi.json', null],

  [
    "export the open and the last hour's requests",
    ['export', 'requests', '--from', '{hour}'],
    '/export/requests?from={hour}',
    null,
  ],
  [
    'count what erasing a row takes',
    'erase --alert big --key 777 --dry-run',
    ['/erase', { alert: 'big', key: '777', dry_run: true }],
    null,
  ],
  [
    'count what erasing a person takes',
    `erase sue@example.com --dry-run`,
    ['/erase', { address: 'sue@example.com', dry_run: true }],
    null,
  ],
  ['list erasures', 'erasures', '/erasures', null],
  ['purge', 'purge', ['/purge', {}], null],

  ['start maintenance', 'maintenance start', ['/maintenance/start', {}], ['/maintenance/start', {}]],
  ['its status', 'maintenance status', '/maintenance', '/maintenance'],
  ['look again', null, null, ['/maintenance/look', {}]],
  ['verify', 'maintenance verify', ['/maintenance/verify', {}], ['/maintenance/verify', {}]],
  ['end maintenance', 'maintenance end', ['/maintenance/end', {}], ['/maintenance/end', { since: '{since}' }]],
  ['doctor', 'doctor', ['/doctor', {}], null],
  ['validate', 'validate', null, null],
  ['print the SQL of uninstalling', 'uninstall shop --print-sql', null, null],
  ['apply, with no change', 'apply', null, null],
];
