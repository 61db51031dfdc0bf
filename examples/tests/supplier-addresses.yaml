description: It is told once, and not again the next day
now: 2027-03-01 06:00
alerts: supplier-addresses
steps:
  - sql: update suppliers set email = 'none' where supplier_id = 1
  - wait: 1h
    expect:
      mail: [{ to: accounts, subject: "A supplier cannot be mailed: 1", body: none is no address. }]
  - wait: 1d
    expect: { mail: [] }
