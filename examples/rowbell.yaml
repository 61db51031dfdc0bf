# `npm start` runs this on local servers, and needs none of the variables. docker-compose.yml sets them all.
timezone: Europe/Berlin
locale: en-GB
admin: ops@example.com
store: ${ROWBELL_STORE}
sources:
  purchasing:
    url: ${PURCHASING_URL}
    dev_seed: purchasing.sql
mail:
  url: ${MAIL_URL}
  from: Purchasing Alerts <alerts@example.com>
inbound:
  address: replies@example.com
  smtp: ${ROWBELL_INBOUND}
web:
  listen: ${ROWBELL_LISTEN}
  url: ${ROWBELL_URL}
lists:
  accounts: [payables@example.com]
  directors: [dana@example.com, ines@example.com, omar@example.com]
watches:
  orders:
    table: orders
    title: "Order {{ order_id }}"
    link: "https://erp.example.com/orders/{{ order_id }}"
    columns: [status, total, due_date, note]
    allow: "*@example.com"
    labels:
      en: { status: Status, total: Total, due_date: Due date, note: Note }
      de: { status: Status, total: Summe, due_date: Liefertermin, note: Notiz }
    formats:
      total: { currency: EUR }
