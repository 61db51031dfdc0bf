description: Replication slots that nobody reads keep their WAL until the disk is full
owner: ops@example.com
schedule:
  every: 5m
query: |
  select slot_name, slot_type, database,
    pg_size_pretty(pg_wal_lsn_diff(
      case when pg_is_in_recovery() then pg_last_wal_replay_lsn() else pg_current_wal_lsn() end, restart_lsn)) as wal_kept
  from pg_replication_slots
  where not active
key: slot_name
confirm: 2 # A replica that only restarts is no news.
repeat: 1d
actions:
  - email:
      to: ops@example.com
      subject: "The replication slot {{ slot_name }} is inactive"
