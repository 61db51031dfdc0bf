alter table rowbell.requests
  -- What each choice needs. Null where one answer decides.
  add quorum jsonb,
  -- The Slack channels that it is posted in.
  add rooms text[] not null default '{}',
  -- When its next reminder is due.
  add remind_at timestamptz;

alter table rowbell.seats add deputy_for text, add channel text not null default 'email';
create index on rowbell.seats (person);

-- With `place`, its channel finds it again to update it.
alter table rowbell.messages add channel text not null default 'email', add place text;

-- A seat has had the reminders that fall due up to `through`. Apart from seats, since one request writes it for others.
create table rowbell.reminded (
  seat_id bigint primary key references rowbell.seats on delete cascade,
  through timestamptz not null
);

-- One that is ended early keeps its row, since a reply is judged by the time at which it came.
create table rowbell.delegations (
  id bigserial primary key,
  person text not null,
  deputy text not null,
  starts timestamptz not null,
  until timestamptz not null,
  actor text not null
);
create index on rowbell.delegations (person, until);

-- That something was erased, and never what.
create table rowbell.erasures (
  id bigserial primary key,
  at timestamptz not null default now(),
  actor text not null,
  -- Null where it was a person.
  alert text,
  -- By table, how many rows it changed or removed.
  counts jsonb not null default '{}'
);

-- It stays known, with nothing but its hashes.
alter table rowbell.exceptions add erased boolean not null default false;
