description: One director is not enough, the other two are reminded, and a second decides
now: 2027-03-01 09:05
alerts: invoice-release
steps:
  - sql: update invoices set on_hold = true where invoice_id = 9002
  - wait: 10m
    expect:
      mail:
        - { to: dana@example.com, subject: Release invoice 9002, body: RELEASE needs 2 people }
        - { to: ines@example.com, subject: Release invoice 9002 }
        - { to: omar@example.com, subject: Release invoice 9002 }
  - reply: { from: dana@example.com, text: RELEASE }
    expect:
      outcome: valid
      rows: { query: select on_hold from invoices where invoice_id = 9002, are: [true] }
  - wait: 1 business day
    expect:
      mail:
        - { to: ines@example.com, subject: Reminder, body: "has 1 of 2: dana@example.com" }
        - { to: omar@example.com, subject: Reminder }
  - reply: { from: omar@example.com, text: RELEASE }
    expect:
      mail:
        - { to: payables@example.com, body: "Released by dana@example.com, omar@example.com" }
        - { to: dana@example.com, subject: Decided }
        - { to: ines@example.com, subject: Decided }
      rows: { query: select on_hold from invoices where invoice_id = 9002, are: [false] }
