# One mail for each buyer, holding only that buyer's orders.
description: Each buyer's open orders
owner: dana@example.com
schedule:
  weekdays: mon
  at: "07:30"
query: |
  select o.order_id, s.name as supplier, o.total, o.due_date, b.email as buyer_email
  from orders o join suppliers s using (supplier_id) join buyers b using (buyer_id)
  where o.status = 'placed'
  order by o.due_date
formats:
  total: { currency: EUR }
  due_date: { date: medium }
actions:
  - level: summary
    group_by: buyer_email
    email:
      to: "{{ buyer_email }}"
      subject: "Your open orders: {{ count }}, worth {{ rows | sum: 'total' }}"
      body: Good morning. These orders are placed and have not arrived.
      attach: { columns: [order_id, supplier, total, due_date], filename: open-orders.csv }
