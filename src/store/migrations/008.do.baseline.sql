-- Adds a page of exceptions that share one state; or none, where a key is taken. ON CONFLICT would take half as long again.
-- Each page is a subtransaction. Past 64 of them, other sessions look transactions up more slowly until the commit.
create function rowbell.add_alike(scope integer, by_check bigint, hashes bytea, "rows" jsonb, sizes integer[], state rowbell.exceptions)
returns boolean language plpgsql as $$
begin
  insert into rowbell.exceptions (scope_id, key_hash, row_hash, "row", size, first_seen, streak, reports, reported_at, action_ids, reason, check_id)
  select scope, substr(hashes, n::int * 32 - 31, 16), substr(hashes, n::int * 32 - 15, 16), r."row", r.size,
    state.first_seen, state.streak, state.reports, state.reported_at, '{}', state.reason, by_check
  from rows from (jsonb_array_elements("rows"), unnest(sizes)) with ordinality as r("row", size, n);
  return true;
exception when unique_violation then
  return false;
end $$;
