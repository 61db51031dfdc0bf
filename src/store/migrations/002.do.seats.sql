-- Someone who may vote on a request.
create table rowbell.seats (
  id bigserial primary key,
  request_id bigint not null references rowbell.requests on delete cascade,
  person text not null,
  role text not null,
  -- The action that sends its copy of the request.
  action_id uuid,
  asked boolean not null default false,
  lost boolean not null default false,
  vote jsonb
);
create index on rowbell.seats (request_id);
create unique index on rowbell.seats (person, request_id) where not lost;

-- Each is mailed to one seat alone, so a reply that carries it comes from that mailbox.
create table rowbell.tokens (
  id bigserial primary key,
  request_id bigint not null references rowbell.requests on delete cascade,
  token text not null,
  -- Null where several people were sent it, so that it proves nobody's mailbox.
  seat_id bigint,
  -- The answer that a reply with this token confirms.
  confirms jsonb,
  unique (request_id, token)
);

-- As they went out, with tokens, links and the values of variables masked.
create table rowbell.messages (
  id bigserial primary key,
  request_id bigint not null references rowbell.requests on delete cascade,
  action_id uuid not null,
  token_id bigint,
  kind text not null,
  sender jsonb not null,
  recipients text[] not null,
  subject text not null,
  text text not null,
  html text not null,
  attachment text,
  -- The same for the same message sent twice.
  digest bytea not null,
  at timestamptz not null default clock_timestamp(),
  -- False while it is not known whether the mail server took it.
  accepted boolean not null default false,
  unique (request_id, digest)
);

create table rowbell.signatures (
  person text not null,
  key text not null,
  text text not null,
  -- Until it counts as signature: the one request on which it has been confirmed.
  confirmed_on bigint references rowbell.requests on delete cascade,
  primary key (person, key)
);
create index on rowbell.signatures (confirmed_on) where confirmed_on is not null;

alter table rowbell.requests
  -- What it asks, as its pages show it. Null until that has been restored, for a request of format 1.
  add question json,
  add comment text,
  add carried_out boolean,
  -- The columns that had changed when its answer came. Empty where the row was gone.
  add outdated_by text[],
  -- The next check that finds its row asks again.
  add ask_again boolean not null default false;
alter table rowbell.replies add token_id bigint;

insert into rowbell.seats (request_id, person, role, action_id, asked)
select r.id, person, 'to', a.id, coalesce(a.result -> 'delivered' ? person, false)
from rowbell.requests r, unnest(r.recipients) with ordinality as asked(person, place)
  left join lateral (
    select id, result from rowbell.actions
    where id = r.action_id or request_id = r.id and payload ->> 'again' = 'reassigned' order by seq desc limit 1) a on true
where r.status <> 'open' or not r.excepted && array[person, regexp_replace(person, '^.*@', '*@')]
order by r.id, place;

-- With nobody to answer it, it waits to be reassigned, and its owner is told.
update rowbell.requests r set sent_at = null, deadline = null, wake_at = null
where status = 'open' and responders = '{}' and not exists (select from rowbell.seats where request_id = r.id);

-- Only the trail says who was asked before a reassignment.
insert into rowbell.seats (request_id, person, role, asked, lost)
select distinct r.id, person, 'to', true, true
from rowbell.requests r join rowbell.logs l on l.check_id = r.check_id and l.request_id = r.id,
  unnest(string_to_array(substring(l.message from ' reassigned it from (.+) to \S+\.$'), ', ')) person
where person <> all(r.recipients) and person is distinct from r.responder;

insert into rowbell.seats (request_id, person, role)
select id, responder, 'responder' from rowbell.requests where responder is not null and responder <> all(recipients);

update rowbell.seats s
set vote = jsonb_build_object('response', r.response, 'variables', r.variables, 'comment', null, 'from', r.responder,
  'at', to_char(r.ended_at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'),
  'channel', (select channel from rowbell.replies where request_id = r.id and outcome = 'valid' limit 1))
from rowbell.requests r where r.id = s.request_id and r.responder = s.person;

-- Format 1 had one token for all who got the mail. It is a seat's own only if nobody else can have been sent it.
insert into rowbell.tokens (request_id, token, seat_id)
select r.id, r.token, (
  select s.id from rowbell.seats s
  where s.request_id = r.id and r.recipients = array[s.person]
    and not exists (
      select from rowbell.actions a
      where (a.id = r.action_id or a.request_id = r.id and (a.payload ? 'again' or a.payload #> '{thread,reference}' is not null))
        and (a.payload ->> 'again' = 'reassigned' or a.status = 'pending' and a.id = r.action_id or a.result ? 'doubtful'
          or not to_jsonb(r.recipients) @> coalesce(a.payload -> 'to', a.result -> 'delivered', '[]'))))
from rowbell.requests r;

update rowbell.replies p set token_id = t.id from rowbell.tokens t where t.request_id = p.request_id and p.channel in ('smtp', 'imap', 'http', 'stdin') and p.content ? 'parts';

-- A reply that is not judged yet keeps its quote, so that the judge can read it whole.
update rowbell.replies
set content = case
  when content ? 'reading' then jsonb_build_object('keyword', content #> '{reading,keyword}', 'given', jsonb_strip_nulls(content #> '{reading,variables}'), 'extra', '[]'::jsonb,
    'words', concat_ws(e'\n', content #>> '{reading,keyword}', (select string_agg(key || ': ' || value, e'\n') from jsonb_each_text(content #> '{reading,variables}'))))
  when outcome is null then jsonb_build_object('words', '', 'unread', (
    select coalesce(jsonb_agg(concat_ws(e'\n\n', part ->> 'above', regexp_replace(part ->> 'quote', '^', '> ', 'gn'), part ->> 'between', part ->> 'below',
      case when part ? 'cut' then '[the rest could not be read]' end)), '[]')
    from jsonb_array_elements(content -> 'parts') part))
  else jsonb_build_object('words', (
    select coalesce(string_agg(distinct concat_ws(e'\n[quote]\n', part ->> 'above', part ->> 'between', part ->> 'below'), e'\n— and in its other part —\n'), '')
    from jsonb_array_elements(content -> 'parts') part)) end;

update rowbell.requests r
set (carried_out, note) = (
  select case when bool_or(status in ('failed', 'skipped', 'aborted')) then false when not coalesce(bool_or(status = 'pending'), false) then true end,
    (array_agg('the step "' || name || '" did not succeed: ' || error order by step) filter (where status in ('failed', 'aborted')))[1]
  from rowbell.actions where request_id = r.id and batch = 'request/' || r.id || '/response')
where status = 'answered';

alter table rowbell.requests drop token, drop sketches, drop recipients;
create index on rowbell.requests using gin (responders) where status = 'open';
create index on rowbell.requests (scope_id) where ask_again;
create index on rowbell.requests (id) where status = 'answered' and carried_out is null;
create index on rowbell.requests (ended_at);
create index on rowbell.logs (request_id) where request_id is not null;
