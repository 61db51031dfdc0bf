description: A buyer hears once that an order is late, and once that it has arrived
now: 2027-03-01 08:00
alerts: late-orders
steps:
  - wait: 1m
    expect:
      mail:
        - { to: zoe@example.com, subject: Order 4703 from 山田精機 is late, body: ["€2,150.00", 23 February 2027] }
        - { to: ann@example.com, subject: Order 4704 }
  - sql: update orders set status = 'received' where order_id = 4703
  - wait: 1m
    expect:
      mail: [{ to: zoe@example.com, subject: Order 4703 is no longer late }]
