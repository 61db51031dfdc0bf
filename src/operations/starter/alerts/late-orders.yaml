# yaml-language-server: $schema=../schema/alert.json
description: Orders that should have shipped by now
schedule:
  every: 15s
query: |
  select order_id, customer, required_date, rep_email
  from orders
  where shipped_date is null and required_date < current_date
key: order_id
actions:
  - email:
      to: "{{ rep_email }}"
      subject: "Order {{ order_id }} for {{ customer }} is late"
