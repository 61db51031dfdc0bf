# The source's user needs PROCESS. InnoDB gives its times in the zone of the server's machine.
description: Transactions that have been open for long hold back purging, and may hold locks
owner: ops@example.com
schedule:
  every: 5m
inputs:
  longer_than: { type: interval, default: 30 minutes }
query: |
  select trx_mysql_thread_id as pid, p.user as role, p.db as `database`, trx_started, trx_rows_modified as rows_changed,
    left(trx_query, 200) as statement
  from information_schema.innodb_trx join information_schema.processlist p on p.id = trx_mysql_thread_id
  where p.id <> connection_id() and timestampdiff(second, trx_started, convert_tz(sysdate(), @@time_zone, 'SYSTEM')) >= :longer_than
  order by trx_started
key: [pid, trx_started]
actions:
  - level: summary
    email:
      to: ops@example.com
      subject: "Long transactions: {{ count }}"
