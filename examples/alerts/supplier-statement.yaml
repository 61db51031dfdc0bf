# A branded mail to someone outside, in their language and currency.
description: Each supplier's open orders
owner: dana@example.com
schedule: { weekdays: fri, at: "14:00" }
query: |
  select o.order_id, o.due_date, o.total, s.name as supplier, s.email, s.lang, s.currency
  from orders o join suppliers s using (supplier_id)
  where o.status = 'placed'
  order by o.due_date
formats:
  total: { currency: "{{ currency }}" }
actions:
  - level: summary
    group_by: [email, supplier, lang, currency]
    email:
      to: "{{ email }}"
      from: Example Works <purchasing@example.com>
      reply_to: dana@example.com
      locale: "{{ lang }}"
      layout: brand.html
      footer: false
      subject: "{% if lang == 'de' %}Ihre offenen Bestellungen{% else %}Your open orders{% endif %}"
      body: '{% render "statement.txt" %}'
      columns:
        order_id: { en: Order, de: Bestellung }
        due_date: { en: Due, de: Liefertermin }
        total: { en: Amount, de: Betrag }
      attach: [{ filename: orders.xlsx }, { file: terms.txt }]
