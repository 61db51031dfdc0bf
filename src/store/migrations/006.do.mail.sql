-- Null until the first `apply` or `serve`, and empty for the settings without an environment.
alter table rowbell.installation add environment text;
update rowbell.installation set environment = '' where exists (select from rowbell.alerts);

-- Null where it is the alert's.
alter table rowbell.requests add locale text;

-- For "when_changed": the watched values at its last report, and at the one before.
alter table rowbell.exceptions add told jsonb;

-- A snooze is of one exception, and ends with it.
alter table rowbell.silences add scope_id integer, add key_hash bytea;

create table rowbell.snooze_links (
  hash bytea primary key,
  action_id uuid not null references rowbell.actions on delete cascade,
  address text not null,
  -- Its first use sets how far it can ever snooze.
  used_at timestamptz
);
create index on rowbell.snooze_links (action_id);

-- ${file:…} was plain text, and stays so in what is stored. Without its hash, the next apply reads the file anew.
update rowbell.revisions set hash = '', definition = regexp_replace(definition::text, '(\$\{file:[^-{}"][^{}"]*\})', '$\1', 'g')::json
where definition::text like '%${file:%';
update rowbell.watches set definition = regexp_replace(definition::text, '(\$\{file:[^-{}"][^{}"]*\})', '$\1', 'g')::json
where definition::text like '%${file:%';
