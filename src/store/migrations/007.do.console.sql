-- How many exceptions are open, so that no page has to count them. Each check sets it anew.
alter table rowbell.scopes add open integer not null default 0;
update rowbell.scopes s set open = coalesce(
  nullif((select count(*) from rowbell.exceptions where scope_id = s.id and resolved_at is null), 0),
  -- An alert that remembers nothing has what its last check found.
  (select e.exceptions from rowbell.checks c join rowbell.evaluations e on e.check_id = c.id and e.scope_id = s.id
   where c.alert_id = s.alert_id and s.inputs = '{}' and c.changes is null order by c.id desc limit 1),
  0);

create index on rowbell.exceptions (scope_id, first_seen) where resolved_at is null;
create index on rowbell.check_rows (key_hash);
create index on rowbell.requests (alert_id, id);

-- A form that was sent, and where it led. That is null while it is being dealt with.
create table rowbell.submissions (
  hash bytea primary key,
  at timestamptz not null default now(),
  location text
);

-- For a session that single sign-on began: the operators' group, if they were in it.
alter table rowbell.credentials add sign_on jsonb;

-- What was still at work when `maintenance start` last looked. Null until it has.
alter table rowbell.maintenance add busy text[];
alter table rowbell.installation add verified jsonb;
