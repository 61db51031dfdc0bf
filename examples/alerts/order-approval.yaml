description: Large orders need a decision
owner: dana@example.com
schedule:
  every: 15s
inputs:
  limit: { type: numeric, default: 5000 }
query: |
  select o.order_id, s.name as supplier, o.total, b.email as buyer_email, b.manager_email
  from orders o join suppliers s using (supplier_id) join buyers b using (buyer_id)
  where o.status = 'requested' and o.total > :limit
key: order_id
formats:
  total: { currency: EUR }
actions:
  - email:
      to: "{{ manager_email }}"
      subject: "Approve order {{ order_id }} from {{ supplier }}, for {{ total }}?"
    responses:
      within: 2 business days
      remind: 1 business day
      link: true
      withdraw_when_resolved: true
      valid:
        APPROVE:
          actions:
            - sql: |
                update orders set status = 'approved', decided_by = :responder
                where order_id = :order_id
            - email:
                to: "{{ buyer_email }}"
                subject: "Order {{ order_id }} is approved"
                body: "{{ responder }} has approved it. You can place it now."
        REJECT:
          variables:
            reason: { type: text, required: true }
          actions:
            - sql: |
                update orders set status = 'rejected', decided_by = :responder, note = :reason
                where order_id = :order_id
            - email:
                to: "{{ buyer_email }}"
                subject: "Order {{ order_id }} is rejected"
                body: "{{ responder }} says: {{ reason }}"
      no_response:
        - email: { to: cfo@example.com, subject: "No decision on order {{ order_id }}" }
