description: One order is approved, and the other is reminded of and then goes to the CFO
now: 2027-03-05 10:00 # A Friday
alerts: order-approval
steps:
  - wait: 15s
    expect:
      mail:
        - { to: dana@example.com, subject: "Approve order 4711 from Brightwater Pumps, for €12,400.00?" }
        - { to: dana@example.com, subject: Approve order 4712 }
  - reply: { from: dana@example.com, subject: "4711", text: APPROVE }
    expect:
      mail: [{ to: ann@example.com, subject: Order 4711 is approved }]
      rows:
        query: select order_id, status, decided_by from orders where total > 5000 order by order_id
        are: [[4711, approved, dana@example.com], [4712, requested, null]]
  # Four days of a check every 15 seconds would be 23,040 checks. An open request goes on without them.
  - pause: order-approval
  - wait: 2 business days
    expect:
      mail:
        - { at: 2027-03-08 10:00, to: dana@example.com, subject: "Reminder: Approve order 4712" }
        - { at: 2027-03-09 10:00, to: cfo@example.com, subject: No decision on order 4712 }
