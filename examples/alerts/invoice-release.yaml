# Two of three directors must agree to pay. Any one of them can keep the hold.
description: An invoice on hold is released only by two directors
owner: accounts
schedule:
  every: 15m
query: |
  select i.invoice_id, i.amount, o.total as ordered, s.name as supplier, i.hold_reason
  from invoices i join orders o using (order_id) join suppliers s using (supplier_id)
  where i.on_hold
key: invoice_id
formats:
  amount: { currency: EUR }
  ordered: { currency: EUR }
actions:
  - email:
      to: directors
      subject: "Release invoice {{ invoice_id }} from {{ supplier }}, for {{ amount }}?"
    responses:
      within: 3 business days
      remind: 1 business day
      operators_may_answer: false
      withdraw_when_resolved: true
      valid:
        RELEASE:
          needs: 2
          actions:
            - sql: update invoices set on_hold = false, hold_reason = null where invoice_id = :invoice_id
            - email:
                to: accounts
                subject: "Invoice {{ invoice_id }} is released"
                body: "Released by {{ responders }}."
        HOLD:
          actions:
            - email: { to: accounts, subject: "Invoice {{ invoice_id }} stays on hold, says {{ responder }}" }
      no_response:
        - email: { to: accounts, subject: "No decision on invoice {{ invoice_id }}" }
