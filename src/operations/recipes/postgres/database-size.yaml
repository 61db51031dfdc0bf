description: Databases that have grown past a size
owner: ops@example.com
schedule:
  at: "06:00"
inputs:
  larger_than: { type: text, default: 100 GB }
query: |
  select datname as database, pg_size_pretty(bytes) as size
  from pg_database,
    lateral (select case when has_database_privilege(oid, 'connect') then pg_database_size(oid) end as bytes) measured
  where bytes > pg_size_bytes(:larger_than)
  order by bytes desc
key: database
repeat: 7d
actions:
  - email:
      to: ops@example.com
      subject: "The database {{ database }} has grown to {{ size }}"
