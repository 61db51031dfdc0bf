description: This order should have arrived by now.
owner: dana@example.com
schedule:
  every: 15s
query: |
  select o.order_id, s.name as supplier, o.total, o.due_date, b.email as buyer_email
  from orders o join suppliers s using (supplier_id) join buyers b using (buyer_id)
  where o.status = 'placed' and o.due_date < current_date
key: order_id
formats:
  total: { currency: EUR }
  due_date: { date: long }
actions:
  - email:
      to: "{{ buyer_email }}"
      subject: "Order {{ order_id }} from {{ supplier }} is late"
  - level: resolved
    email:
      to: "{{ buyer_email }}"
      subject: "Order {{ order_id }} is no longer late"
