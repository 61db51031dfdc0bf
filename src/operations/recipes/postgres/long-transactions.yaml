# The source's role needs pg_read_all_stats to see the sessions of other roles.
description: Transactions that have been open for long hold back vacuum, and may hold locks
owner: ops@example.com
schedule:
  every: 5m
inputs:
  longer_than: { type: interval, default: 30 minutes }
query: |
  select pid, usename as role, datname as database, application_name, state, xact_start,
    date_trunc('second', now() - xact_start) as open_for, left(query, 200) as last_statement
  from pg_stat_activity
  where backend_type = 'client backend' and pid <> pg_backend_pid() and xact_start < now() - :longer_than
  order by xact_start
key: [pid, xact_start]
actions:
  - level: summary
    email:
      to: ops@example.com
      subject: "Long transactions: {{ count }}"
