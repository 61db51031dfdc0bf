# A write-back: the invoice is put on hold, exactly once, and only then is anyone told so.
description: Invoices for more than was ordered
owner: accounts
schedule:
  every: 1m
inputs:
  tolerance: { type: numeric, default: 0.02 }
query: |
  select i.invoice_id, i.amount, o.order_id, o.total, b.email as buyer_email
  from invoices i join orders o using (order_id) join buyers b using (buyer_id)
  where i.amount > o.total * (1 + :tolerance)
key: invoice_id
formats:
  amount: { currency: EUR }
  total: { currency: EUR }
actions:
  - name: hold
    sql: update invoices set on_hold = true, hold_reason = 'More than was ordered' where invoice_id = :invoice_id
    expect_rows: 1
  - email:
      to: "{{ buyer_email }}"
      cc: accounts
      subject: "Invoice {{ invoice_id }} is on hold"
      body: "It asks for {{ amount }}, which is {{ amount | minus: total }} more than order {{ order_id }}."
