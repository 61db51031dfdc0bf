description: The ladder climbs a step each week, and then stops
now: 2027-03-01 08:00
alerts: refund-dunning
steps:
  - wait: 30d
    expect:
      mail:
        - { at: 2027-03-01 09:00, to: accounts@brightwater.example, subject: "Reminder: refund for order 4701" }
        - { at: 2027-03-08 09:00, to: accounts@brightwater.example, cc: accounts, subject: Second reminder }
        - { at: 2027-03-15 09:00, to: dana@example.com, subject: Brightwater Pumps has ignored two reminders }
      rows: { query: select on_hold from invoices where order_id = 4701, are: [[true]] }
