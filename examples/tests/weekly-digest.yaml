description: On Monday each buyer gets their own orders, and nobody else's
now: 2027-03-02 08:00
alerts: weekly-digest
steps:
  - until: 2027-03-08 07:29
    expect: { mail: [] }
  - wait: 1m
    expect:
      mail:
        - { to: ann@example.com, subject: "Your open orders: 2, worth €1,290.75", attachment: ["4704", "4705"] }
        - { to: raj@example.com, subject: "Your open orders: 1, worth €4,420.10", body: "4706" }
        - { to: zoe@example.com, subject: "Your open orders: 1, worth €2,150.00", body: "4703" }
