extends: ../../shared/data-quality.yaml
description: An invoice has no placed order
query: |
  select invoice_id as id, 'Its order is ' || status || '.' as problem
  from invoices join orders using (order_id) where status not in ('placed', 'received')
repeat: 1d
