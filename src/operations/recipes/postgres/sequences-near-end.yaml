# The source's role needs SELECT or USAGE on a sequence to see its value.
description: Sequences that are running out, by their own limit or by that of the column they fill
owner: ops@example.com
schedule:
  at: "06:00"
inputs:
  percent: { type: numeric, default: 75 }
query: |
  select sequence, last_value, last_possible, round(used, 1) as percent_used
  from (
    select format('%I.%I', s.schemaname, s.sequencename) as sequence, s.last_value, bound.last_possible,
      100 * (s.last_value::numeric - s.start_value) / nullif(bound.last_possible::numeric - s.start_value, 0) as used
    from pg_sequences s
    -- A bigint sequence often fills an integer column, which runs out first.
    cross join lateral (
      select min(case a.atttypid when 'int2'::regtype then 32767 when 'int4'::regtype then 2147483647 end) as most
      from pg_class c
      join pg_namespace n on n.oid = c.relnamespace
      join lateral (
        select refobjid, refobjsubid from pg_depend where classid = 'pg_class'::regclass and objid = c.oid
        union
        select adrelid, adnum from pg_depend join pg_attrdef on pg_attrdef.oid = objid
        where classid = 'pg_attrdef'::regclass and refobjid = c.oid
      ) d on true
      join pg_attribute a on a.attrelid = d.refobjid and a.attnum = d.refobjsubid
      where n.nspname = s.schemaname and c.relname = s.sequencename
    ) filled
    cross join lateral (
      select case when s.increment_by > 0 then least(s.max_value, filled.most)
        else greatest(s.min_value, -filled.most - 1) end as last_possible
    ) bound
    where not s.cycle
  ) sequences
  where used >= :percent
  order by used desc
key: sequence
repeat: 7d
actions:
  - level: summary
    email:
      to: ops@example.com
      subject: "Sequences near their end: {{ count }}"
