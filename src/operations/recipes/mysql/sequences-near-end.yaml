# It sees the tables that the source's user may see. MySQL's figures may be a day old.
description: AUTO_INCREMENT columns that are running out
owner: ops@example.com
schedule:
  at: "06:00"
inputs:
  percent: { type: numeric, default: 75 }
query: |
  select name as `sequence`, next_value, last_possible, round(100 * next_value / last_possible, 1) as percent_used
  from (
    select concat_ws('.', t.table_schema, t.table_name, c.column_name) as name, t.auto_increment as next_value,
      ~0 >> (64 - 8 * elt(field(c.data_type, 'tinyint', 'smallint', 'mediumint', 'int', 'bigint'), 1, 2, 3, 4, 8)
        + (c.column_type not like '%unsigned%')) as last_possible
    from information_schema.tables t
    join information_schema.columns c on c.table_schema = t.table_schema and c.table_name = t.table_name
    where c.extra like '%auto_increment%'
  ) counters
  where 100.0 * next_value / last_possible >= :percent
  order by percent_used desc
key: sequence
repeat: 7d
actions:
  - level: summary
    email:
      to: ops@example.com
      subject: "Counters near their end: {{ count }}"
