# yaml-language-server: $schema=../schema/test.json
# `rowbell test` plays this on a new database from shop.sql. The clock stands still, except in a wait.
now: 2027-03-01 08:00
alerts: late-orders
steps:
  - wait: 1m
    expect:
      mail:
        - { to: ann@example.com, subject: Order 1001 for Harbour Bakery is late }
        - { to: raj@example.com, subject: Order 1002 }
  - sql: update orders set required_date = current_date - 1 where order_id = 1003
  - wait: 1m
    expect:
      mail: # Only the new one: nobody is told twice.
        - { to: ann@example.com, subject: Order 1003 }
