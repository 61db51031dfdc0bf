// Operations, as the command line, the API and the console each ask for it, in an order in which all succeed.
// A call is a path, or a path and what is posted to it. `{name}` stands for the first value of that query below.

const LATER = '2047-01-01 08:00';

export const VALUES = {
  failed: "select max(id) from rowbell.checks where status = 'failed'",
  pending: "select max(id) from rowbell.checks where status = 'pending'",
  request: "select min(id) from rowbell.requests where status = 'open'",
  action: 'select id from rowbell.actions where check_id = 1 limit 1',
  hour: `select to_char(now() at time zone 'UTC' - interval '1 hour', 'YYYY-MM-DD"T"HH24:MI"Z"')`,
  plan: 'select max(id) from rowbell.plans',
  since: 'select floor(extract(epoch from max(started_at)) * 1000) from rowbell.maintenance',
};

const [ann, rep] = ['ann@example.com', 'rep7@example.com'];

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
    null,
  ],
  ['cancel', 'cancel {pending}', ['/checks/{pending}/cancel', {}], null],
  ['retry', 'retry {failed} --no-wait', ['/checks/{failed}/retry', {}], ['/checks/{failed}/retry', {}]],
  ['history', 'history', '/checks', '/checks'],
  ['history, of failures', 'history --status failed', '/checks?status=failed', '/checks?status=failed'],
  ['show a check', 'show 1', '/checks/1', '/checks/1'],
  ['show an action', null, '/actions/{action}', '/checks/1/actions/{action}'],

  ['list requests', 'requests', '/requests', '/requests'],
  ["list a person's requests", `requests --user ${rep}`, `/requests?user=${rep}`, `/requests?person=${rep}`],
  ['show a request', 'show request/{request}', '/requests/{request}', '/requests/{request}'],
  [
    'respond',
    `respond {request} APPROVE --as ${ann}`,
    ['/requests/{request}/respond', { keyword: 'APPROVE', as: ann }],
    ['/requests/{request}/respond', { keyword: 'APPROVE' }],
  ],
  [
    'reassign',
    'reassign {request} raj@example.com',
    ['/requests/{request}/reassign', { to: 'raj@example.com' }],
    ['/requests/{request}/reassign', { to: 'raj@example.com' }],
  ],
  ['withdraw', 'withdraw {request}', ['/requests/{request}/withdraw', {}], ['/requests/{request}/withdraw', {}]],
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
  ['list subscriptions', `subscriptions --user ${rep}`, `/subscriptions?user=${rep}`, '/me/subscriptions'],
  [
    'unsubscribe',
    `unsubscribe parts 1 --user ${rep}`,
    ['/watches/parts/unsubscribe', { key: '1', user: rep }],
    ['/me/unsubscribe', { watch: 'parts', key: '1' }],
  ],
  ['show a stream', `stream --user ${rep}`, `/stream?user=${rep}`, '/me/stream'],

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
  ['verify', 'maintenance verify', ['/maintenance/verify', {}], ['/maintenance/verify', {}]],
  ['end maintenance', 'maintenance end', ['/maintenance/end', {}], ['/maintenance/end', { since: '{since}' }]],
  ['doctor', 'doctor', ['/doctor', {}], null],
  ['validate', 'validate', null, null],
  ['apply, with no change', 'apply', null, null],
];
