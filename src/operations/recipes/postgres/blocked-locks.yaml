# The source's role needs pg_read_all_stats to see the sessions of other roles.
description: Statements that are waiting for a lock, and the sessions in their way
owner: ops@example.com
schedule:
  every: 1m
inputs:
  longer_than: { type: interval, default: 1 minute }
query: |
  select waiting.pid, waiting.usename as role, waiting.query_start, left(waiting.query, 200) as statement,
    blocker.pid as blocked_by, blocker.usename as blocker_role, blocker.state as blocker_state,
    left(blocker.query, 200) as blocker_statement
  from pg_stat_activity waiting
  cross join lateral unnest(pg_blocking_pids(waiting.pid)) as blocking(pid)
  left join pg_stat_activity blocker on blocker.pid = blocking.pid
  where waiting.wait_event_type = 'Lock' and waiting.query_start < now() - :longer_than
  order by waiting.query_start
key: [pid, query_start]
actions:
  - level: summary
    email:
      to: ops@example.com
      subject: "Waiting for locks: {{ count }}"
