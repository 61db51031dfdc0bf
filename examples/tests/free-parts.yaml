description: It is told at once, again when it changes, and then as the shared ladder says
now: 2027-03-01 06:00
alerts: free-parts
steps:
  - sql: update parts set price = 0 where part_id = 2
  - wait: 1h
    expect:
      mail: [{ to: accounts, subject: "A part has no price: 2", body: Seal kit costs 0.00. }]
  - sql: update parts set price = -1 where part_id = 2
  - wait: 1d
    expect:
      mail: [{ body: [Seal kit costs -1.00., "Before: Seal kit costs 0.00."] }]
  - wait: 14d
    expect:
      mail: [{ at: 2027-03-08 }, { at: 2027-03-15 }]
