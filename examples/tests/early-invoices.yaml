description: Its own repeat replaces the shared one
now: 2027-03-01 06:00
alerts: early-invoices
steps:
  - sql: insert into invoices values (9003, 4711, 100)
  - wait: 1h
    expect:
      mail: [{ to: accounts, subject: "An invoice has no placed order: 9003", body: Its order is requested. }]
  - wait: 2d
    expect:
      mail: [{ at: 2027-03-02 }, { at: 2027-03-03 }]
