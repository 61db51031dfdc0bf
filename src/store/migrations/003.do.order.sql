-- An action waits while an earlier one with either of its ordering keys is pending. It has two where a row's key changed.
alter table rowbell.actions add order_key uuid, add order_key_too uuid;
create index on rowbell.actions (order_key, seq) where status = 'pending' and order_key is not null;
create index on rowbell.actions (order_key_too, seq) where status = 'pending' and order_key_too is not null;

-- What an action with an ordering key waits for.
create function rowbell.ahead_of(a rowbell.actions) returns setof rowbell.actions language sql stable as $$
  select * from rowbell.actions b where b.status = 'pending' and b.order_key in (a.order_key, a.order_key_too) and b.order_key is not null and b.seq < a.seq
  union all
  select * from rowbell.actions b where b.status = 'pending' and b.order_key_too in (a.order_key, a.order_key_too) and b.order_key_too is not null and b.seq < a.seq
$$;

-- A function, so that the lease of an action with no ordering key sets up none of these scans.
create function rowbell.has_turn(a rowbell.actions) returns boolean language plpgsql stable as $$
begin
  return not exists (select from rowbell.ahead_of(a))
    and not exists (select from rowbell.actions b where b.id = any(a.after_ids) and b.status || '' = 'pending');
end $$;

create or replace function rowbell.settle_and_lease(successes jsonb, wanted uuid[], seconds integer, running boolean, notice boolean)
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
        result = case when a.lease_until is null then a.result
          else coalesce(a.result, '{}') || jsonb_build_object('doubtful', true, 'crashes', coalesce((a.result ->> 'crashes')::int, 0) + 1) end
      where a.id = action and a.status || '' = 'pending' and coalesce(a.lease_until < now(), true) and coalesce(a.not_before <= now(), true)
        and (a.order_key is null or rowbell.has_turn(a))
      returning a.id, a.attempts, a.first_tried_at, a.result;
  end loop;
end $$;

-- Roughly, in bytes, so that a page can be bounded without reading it.
alter table rowbell.actions add size integer not null default 0;
alter table rowbell.changes add size integer not null default 0;
alter table rowbell.check_rows add size integer not null default 0;
alter table rowbell.exceptions add size integer not null default 0;

alter table rowbell.checks
  -- Those of its actions that announce a resolution, which no limit counts.
  add resolutions integer not null default 0,
  -- Its query failed through no fault of its changes, so the next check takes them.
  add passes_on boolean not null default false,
  -- It is purged, and some of its rows may be left.
  add purging boolean not null default false;
create index on rowbell.checks (id) where purging;

alter table rowbell.alerts
  -- The inputs that it fails with, where they are not its own.
  add failing_inputs jsonb not null default '{}',
  -- It fails only because its source is down, which has one notice for all its alerts.
  add failing_with_source boolean not null default false;

create table rowbell.refresh_tokens (
  id bytea primary key,
  sealed bytea not null
);

-- ${NAME:-text} was plain text, and stays so in what is stored. Without its hash, the next apply reads the file anew.
update rowbell.revisions set hash = '', definition = regexp_replace(definition::text, '(\$\{[A-Za-z_]\w*:-[^{}"]*\})', '$\1', 'g')::json
where definition::text like '%:-%';
update rowbell.watches set definition = regexp_replace(definition::text, '(\$\{[A-Za-z_]\w*:-[^{}"]*\})', '$\1', 'g')::json
where definition::text like '%:-%';
