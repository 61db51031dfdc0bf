# The source's user needs PROCESS, and SELECT and EXECUTE on sys. MySQL also asks for SELECT on performance_schema.
description: Statements that are waiting for a lock, and the sessions in their way
owner: ops@example.com
schedule:
  every: 1m
inputs:
  longer_than: { type: interval, default: 20 seconds }
query: |
  select waiting_pid as pid, wait_started, locked_table, left(waiting_query, 200) as statement, blocking_pid as blocked_by,
    left(blocking_query, 200) as blocker_statement
  from sys.`x$innodb_lock_waits`
  where timestampdiff(second, wait_started, convert_tz(sysdate(), @@time_zone, 'SYSTEM')) >= :longer_than
  order by wait_started
key: [pid, wait_started]
actions:
  - level: summary
    email:
      to: ops@example.com
      subject: "Waiting for locks: {{ count }}"
