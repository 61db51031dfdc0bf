# Put each side's own query under "with". Both give id, and the columns to compare under the same names.
description: Rows that one database lacks, or in which the two differ
owner: ops@example.com
schedule:
  at: "06:00"
with:
  left_side:
    source: left
    query: select 1 as id, 10.00 as total
  right_side:
    source: right
    query: select 1 as id, 10.00 as total
query: |
  select id, l.total as left_total, r.total as right_total,
    case when l.id is null then 'missing on the left' when r.id is null then 'missing on the right' else 'differs' end as problem
  from left_side l full join right_side r using (id)
  where l.id is null or r.id is null or l.total is distinct from r.total
  order by id
key: id
when_changed: [problem, left_total, right_total]
# The two are read one after the other. Where they change all day, set this to 2, so that a row on its way is not reported.
confirm: 1
actions:
  - level: summary
    email:
      to: ops@example.com
      subject: "Differences: {{ count }}"
