# A dunning ladder: a step firmer each week, for as long as the refund is unpaid.
description: Refunds that a supplier has not paid
owner: accounts
schedule:
  at: "09:00"
  weekdays: mon-fri
query: |
  select r.refund_id, r.order_id, r.amount, r.due_date, s.name as supplier, s.email as supplier_email, b.manager_email
  from refunds r join orders o using (order_id) join suppliers s using (supplier_id) join buyers b using (buyer_id)
  where not r.paid and r.due_date < current_date
key: refund_id
repeat: 7d
formats:
  amount: { currency: EUR }
  due_date: { date: long }
actions:
  - escalate:
      - email:
          to: "{{ supplier_email }}"
          subject: "Reminder: refund for order {{ order_id }}"
          body: Our records show {{ amount }} as due on {{ due_date }}. Could you look into it?
      - email:
          to: "{{ supplier_email }}"
          cc: accounts
          subject: "Second reminder: refund for order {{ order_id }}"
          body: "{{ amount }} has been due since {{ due_date }}. Please pay it this week."
      - - sql: |
            update invoices set on_hold = true, hold_reason = 'Refund unpaid' where order_id = :order_id
        - email:
            to: "{{ manager_email }}"
            subject: "{{ supplier }} has ignored two reminders"
            body: The invoices for order {{ order_id }} are on hold until {{ amount }} is refunded.
      - stop
