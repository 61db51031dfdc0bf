description: Each supplier gets only their own orders, in their language and currency
now: 2027-03-05 09:00
alerts: supplier-statement
steps:
  - wait: 6h
    expect:
      mail:
        - to: accounts@brightwater.example
          from: purchasing@example.com
          reply_to: dana@example.com
          subject: Your open orders
          body: [worth £310.75, Order Due Amount, 3 Mar 2027]
        - to: buchhaltung@mueller.example
          subject: Ihre offenen Bestellungen
          body: ["zusammen 980,00 €", Bestellung Liefertermin Betrag, 09.03.2027]
          attachment: [orders.xlsx, "4705,2027-03-09,980", terms.txt]
        - { to: keiri@yamada.example, body: "worth US$6,570.10" }
