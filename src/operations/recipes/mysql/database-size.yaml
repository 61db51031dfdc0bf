# It counts the tables that the source's user may see.
description: Databases that have grown past a size
owner: ops@example.com
schedule:
  at: "06:00"
inputs:
  gigabytes: { type: numeric, default: 100 }
query: |
  select table_schema as `database`, round(sum(data_length + index_length) / 1073741824, 1) as gigabytes
  from information_schema.tables
  group by table_schema
  having sum(data_length + index_length) > :gigabytes * 1073741824
  order by 2 desc
key: database
repeat: 7d
actions:
  - email:
      to: ops@example.com
      subject: "The database {{ database }} has grown to {{ gigabytes }} GB"
