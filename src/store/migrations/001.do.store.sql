-- One row. Its id tells this store from others that reach the same namespace or source.
create table rowbell.installation (
  id uuid primary key default gen_random_uuid(),
  -- The earliest time at which mail.rate lets the next mail leave.
  next_mail_at timestamptz not null default now()
);
insert into rowbell.installation default values;

create table rowbell.alerts (
  id serial primary key,
  name text not null,
  revision_id integer,
  applied_at timestamptz not null default now(),
  dropped_at timestamptz,
  -- Every due time from scheduled_since to accounted_through has a line in history.
  scheduled_since timestamptz not null default now(),
  accounted_through timestamptz not null default now(),
  -- Up to here, `pauses` holds every span in which the alert was paused.
  seen_through timestamptz not null default now(),
  pauses jsonb not null default '[]',
  next_due_at timestamptz,
  last_run timestamptz,
  last_checked timestamptz,
  -- A copy of Temporal's flag, which is the truth.
  paused boolean not null default false,
  paused_by_all boolean not null default false,
  -- What was last written to Temporal, so that an unchanged apply writes nothing.
  schedule_hash text,
  -- For an event alert: its source, and its table's full name and column types as apply found them.
  capture jsonb,
  quiet_since timestamptz,
  quiet_check_id bigint,
  failing_since timestamptz
);
create unique index on rowbell.alerts (name) where dropped_at is null;

create table rowbell.revisions (
  id serial primary key,
  alert_id integer not null references rowbell.alerts,
  hash text not null,
  -- json, not jsonb, which would reorder a request's choices.
  definition json not null,
  queues text[] not null,
  keep interval not null,
  applied_at timestamptz not null default now()
);

create table rowbell.checks (
  id bigserial primary key,
  alert_id integer not null references rowbell.alerts,
  revision_id integer not null references rowbell.revisions,
  cause text not null,
  cause_key text not null,
  parent_id bigint references rowbell.checks,
  -- The check that a person or a schedule began, where another check began this one.
  root_id bigint,
  status text not null,
  inputs jsonb not null default '{}',
  baseline boolean not null default false,
  actor text,
  submitted_by text,
  scheduled_for timestamptz not null,
  -- A line for several due times that did not run covers scheduled_for to this.
  covers_through timestamptz,
  due_times integer not null default 1,
  run_at timestamptz,
  created_at timestamptz not null default now(),
  started_at timestamptz,
  finished_at timestamptz,
  attempt integer not null default 1,
  -- For an event alert: how many changes it took, and how many alerts had fired one another to make them.
  changes integer,
  depth integer not null default 0,
  workflow_id text,
  run_id text,
  exceptions integer not null default 0,
  actions integer not null default 0,
  -- Why the check itself failed, was aborted or did not run.
  error text,
  -- An action with on_error: abort has failed, so no further action set is evaluated.
  stop boolean not null default false,
  retry_at timestamptz,
  maintenance_id integer,
  slow_notices integer not null default 0,
  group_open boolean not null default false,
  purged_at timestamptz,
  unique (alert_id, cause, cause_key)
);
create index on rowbell.checks (alert_id, id);
create index on rowbell.checks (alert_id, started_at);
create index on rowbell.checks (alert_id, status) where status in ('pending', 'running', 'delivering');
create index on rowbell.checks (alert_id, finished_at) where purged_at is null;
create index on rowbell.checks (parent_id) where parent_id is not null;
create index on rowbell.checks (alert_id) where retry_at is not null;
create index on rowbell.checks (id) where group_open;
create index on rowbell.checks (maintenance_id) where maintenance_id is not null;

create table rowbell.logs (
  id bigserial primary key,
  check_id bigint not null,
  request_id bigint,
  at timestamptz not null default clock_timestamp(),
  message text not null
);
create index on rowbell.logs (check_id);

-- State belongs to an alert, an action set, and the inputs in which a check differs from the alert's file.
create table rowbell.scopes (
  id serial primary key,
  alert_id integer not null references rowbell.alerts,
  action_set text not null,
  inputs jsonb not null,
  inputs_hash bytea not null,
  columns jsonb not null default '[]',
  -- Rises with each change of state, so that an evaluation can tell that what it read is stale.
  version bigint not null default 0,
  queried_at timestamptz,
  latest_due timestamptz,
  last_checked timestamptz,
  unique (alert_id, action_set, inputs_hash)
);

create table rowbell.evaluations (
  check_id bigint not null,
  position integer not null,
  action_set text not null,
  scope_id integer not null,
  columns jsonb not null,
  inputs jsonb not null,
  -- How many rows each reason applied to.
  counts jsonb not null,
  exceptions integer not null,
  actions integer not null,
  -- Whether :last_checked may move on once the check has succeeded.
  complete boolean not null,
  primary key (check_id, position)
);

-- These three take millions of rows at a time, so they have no foreign keys to check.
create table rowbell.exceptions (
  scope_id integer not null,
  key_hash bytea not null,
  row_hash bytea not null,
  "row" jsonb not null,
  first_seen timestamptz not null,
  streak integer not null,
  reports integer not null,
  -- The due time of the check that last reported it.
  reported_at timestamptz,
  action_ids uuid[] not null,
  reason text not null,
  check_id bigint not null,
  missing_since timestamptz,
  resolved_at timestamptz,
  primary key (scope_id, key_hash)
);
create index on rowbell.exceptions (scope_id, resolved_at) where resolved_at is not null;

-- Only rows that were acted on, or held back.
create table rowbell.check_rows (
  check_id bigint not null,
  position integer not null,
  n integer not null,
  key_hash bytea not null,
  "row" jsonb not null,
  reason text not null,
  action_ids uuid[] not null,
  -- Those of its actions that are summaries by group_by.
  groups uuid[] not null,
  primary key (check_id, position, n)
);
create index on rowbell.check_rows using gin (groups) where groups <> '{}';

create table rowbell.actions (
  id uuid primary key,
  seq bigserial,
  batch text not null,
  step integer not null,
  -- It waits while any of these is pending.
  after_ids uuid[] not null,
  check_id bigint,
  request_id bigint,
  scope_id integer,
  key_hash bytea,
  type text not null,
  name text not null,
  queue text not null,
  on_error text not null,
  payload jsonb not null,
  status text not null default 'pending',
  attempts integer not null default 0,
  first_tried_at timestamptz,
  not_before timestamptz,
  lease_until timestamptz,
  error text,
  result jsonb,
  created_at timestamptz not null default now(),
  finished_at timestamptz
) with (fillfactor = 80);
create index on rowbell.actions (batch, step, seq) where status = 'pending';
create index on rowbell.actions using gin (after_ids) where after_ids <> '{}';
create index on rowbell.actions (check_id, seq);
create index on rowbell.actions (request_id) where request_id is not null;
create index on rowbell.actions (scope_id) where status in ('pending', 'failed', 'skipped', 'aborted', 'unmet', 'replaced');
create index on rowbell.actions (finished_at) where check_id is null;

create table rowbell.requests (
  id bigserial primary key,
  action_id uuid not null unique,
  alert_id integer not null,
  check_id bigint not null,
  parent_id bigint,
  scope_id integer,
  key_hash bytea,
  -- The payload of the action that asks, which its follow-ups are made from.
  payload jsonb not null,
  token text not null,
  subject text not null,
  -- The hashed words of each mail sent for it, which show what a reply has added to its quote.
  sketches text[] not null default '{}',
  recipients text[] not null,
  responders text[] not null,
  excepted text[] not null,
  withdraw_when_resolved boolean not null,
  status text not null default 'open',
  created_at timestamptz not null default now(),
  sent_at timestamptz,
  deadline timestamptz,
  reminders integer not null default 0,
  -- When its workflow should next have looked at it.
  wake_at timestamptz,
  response text,
  responder text,
  variables jsonb,
  ended_at timestamptz,
  note text,
  undeliverable boolean not null default false
);
create index on rowbell.requests (check_id);
create index on rowbell.requests (scope_id, key_hash);
create index on rowbell.requests (wake_at) where status = 'open';
create index on rowbell.requests (alert_id, id) where status = 'open';
create index on rowbell.requests using gin ((recipients || responders)) where status = 'open';

create table rowbell.request_links (
  hash bytea primary key,
  request_id bigint not null references rowbell.requests on delete cascade,
  address text not null
);
create index on rowbell.request_links (request_id);

create table rowbell.replies (
  id bigserial primary key,
  -- Null where its token matches no request.
  request_id bigint references rowbell.requests on delete cascade,
  -- The same for the same reply delivered twice.
  fingerprint text not null unique,
  channel text not null,
  sender text not null,
  submitted_by text,
  message_id text,
  subject text,
  kind text not null,
  content jsonb not null,
  received_at timestamptz not null,
  -- Null until it has been judged.
  outcome text,
  detail text,
  written_back_at timestamptz
);
create index on rowbell.replies (request_id, received_at);
create index on rowbell.replies (request_id) where outcome is null;
create index on rowbell.replies (sender, written_back_at) where written_back_at is not null;

-- Unbroken spans in which a gateway was taking replies in.
create table rowbell.listening (
  id uuid primary key,
  channel text not null,
  since timestamptz not null,
  through timestamptz not null
);
create index on rowbell.listening (through);

-- A change stays until the check that took it has evaluated it.
create table rowbell.changes (
  id bigserial primary key,
  alert_id integer not null,
  check_id bigint,
  at timestamptz not null default now(),
  operation text not null,
  old jsonb,
  new jsonb,
  changed_by text,
  depth integer not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
create index on rowbell.changes (alert_id, id) where check_id is null;
create index on rowbell.changes (check_id, id) where check_id is not null;

create table rowbell.relays (
  id text primary key,
  marks text[] not null default '{}',
  seen jsonb not null default '{}'
);

create table rowbell.watches (
  name text primary key,
  source text not null,
  relation text not null,
  key_columns text[] not null,
  types jsonb not null,
  definition json not null
);

create table rowbell.subscriptions (
  id bigserial primary key,
  watch text not null references rowbell.watches on delete cascade,
  key text not null,
  person text not null,
  columns text[],
  email boolean not null,
  since float8 not null,
  unique (watch, key, person)
);
create index on rowbell.subscriptions (person);

create table rowbell.people (
  address text primary key,
  locale text,
  timezone text
);

-- Sign-in links, sessions and API tokens, each by the hash of its secret.
create table rowbell.credentials (
  hash bytea primary key,
  kind text not null,
  holder text not null,
  scope text,
  created_at timestamptz not null default now(),
  expires_at timestamptz
);
create unique index on rowbell.credentials (holder) where kind = 'token';

create table rowbell.attempts (
  key text primary key,
  since timestamptz not null,
  count integer not null
);

create table rowbell.silences (
  id serial primary key,
  alert_id integer not null references rowbell.alerts,
  -- Null silences the whole alert.
  key text,
  until timestamptz not null,
  actor text
);

-- When each lasting trouble was last told, so that it is told once a day.
create table rowbell.notices (
  key text primary key,
  told_at timestamptz not null
);

create table rowbell.stream (
  id bigserial primary key,
  person text not null,
  at timestamptz not null default now(),
  message jsonb not null,
  read boolean not null default false
);
create index on rowbell.stream (person, id);
create index on rowbell.stream (person) where not read;
create index on rowbell.stream (at);

-- Pauses, resumptions and maintenance windows that were asked for with --at.
create table rowbell.plans (
  id serial primary key,
  at timestamptz not null,
  plan jsonb not null,
  actor text
);

create table rowbell.maintenance (
  id serial primary key,
  started_at timestamptz not null default now(),
  grace_until timestamptz not null,
  expected_end timestamptz,
  reason text,
  actor text,
  ended_at timestamptz
);
create unique index on rowbell.maintenance ((true)) where ended_at is null;

-- Closing the gate takes this lock exclusively, so once it has committed no claim or lease is still on its way.
-- Being volatile, the function reads with a snapshot taken after the lock.
-- A check that is running already may pass until the grace is over.
create function rowbell.gate_open(running boolean) returns boolean language plpgsql volatile as $$
begin
  perform pg_advisory_xact_lock_shared(1919907682, 1);
  return not exists (select from rowbell.maintenance where ended_at is null and not (running and clock_timestamp() < grace_until));
end $$;

-- These two run for every mail. As functions they are planned once per connection.
create function rowbell.settle(action uuid, attempt integer, outcome text, cause text, detail jsonb, delay float8)
returns boolean language plpgsql as $$
begin
  update rowbell.actions
  set status = case when outcome = 'pending' then status else outcome end, error = cause, result = coalesce(result || detail, detail, result), lease_until = null,
    not_before = now() + delay * interval '1 millisecond', finished_at = case when outcome <> 'pending' then now() end
  where id = action and status <> 'done' and (attempts = attempt or outcome = 'done');
  return found;
end $$;

create function rowbell.settle_and_lease(successes jsonb, wanted uuid[], seconds integer, running boolean, notice boolean)
returns table (id uuid, attempts integer, first_tried_at timestamptz, result jsonb) language plpgsql as $$
declare
  action uuid;
  -- Notices pass the gate, since they are how people hear of the maintenance. Its lock comes before those of the rows.
  passes boolean := wanted <> '{}' and (notice or rowbell.gate_open(running));
begin
  perform rowbell.settle(s.id, s.attempts, s.status, null, s.result, null)
  from jsonb_to_recordset(successes) as s(id uuid, attempts integer, status text, result jsonb);
  -- A lease that a crash of the store loses is only taken again, so alone it need not wait for the disk.
  if not found then perform set_config('synchronous_commit', 'off', true); end if;
  if not passes then return; end if;
  foreach action in array wanted loop
    return query
      update rowbell.actions a
      set lease_until = now() + seconds * interval '1 second', attempts = a.attempts + 1, first_tried_at = coalesce(a.first_tried_at, now()),
        result = case when a.lease_until is null then a.result else coalesce(a.result, '{}') || '{"doubtful": true}' end
      where a.id = action and a.status || '' = 'pending' and coalesce(a.lease_until < now(), true) and coalesce(a.not_before <= now(), true)
      returning a.id, a.attempts, a.first_tried_at, a.result;
  end loop;
end $$;
