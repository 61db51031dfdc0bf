description: An invoice for too much is put on hold, and one within the tolerance is not
now: 2027-03-01 08:00
alerts: overbilled-invoices
steps:
  - sql: insert into invoices (invoice_id, order_id, amount) values (9003, 4703, 2170.00)
  - wait: 5m
    expect:
      mail: [{ to: raj@example.com, cc: accounts, subject: Invoice 9002 is on hold, body: €150.00 more }]
      rows: { query: select invoice_id from invoices where on_hold, are: [9002] }
  - check: overbilled-invoices
    inputs: { tolerance: 0 }
    expect:
      rows: { query: select invoice_id from invoices where on_hold, are: [9002, 9003] }
