description: Databases whose oldest transaction or multixact id is ageing towards the 2 billion at which writes stop
owner: ops@example.com
schedule:
  every: 1h
inputs:
  older_than: { type: bigint, default: 500000000 }
query: |
  select datname as database, age(datfrozenxid) as transaction_age, mxid_age(datminmxid) as multixact_age
  from pg_database
  where greatest(age(datfrozenxid), mxid_age(datminmxid)) > :older_than
  order by transaction_age desc
key: database
repeat: 1d
actions:
  - level: summary
    email:
      to: ops@example.com
      subject: "Databases that need a freezing vacuum: {{ count }}"
