description: A sensor is reported after twice its period of silence, and so is its return
now: 2027-03-01 08:00
alerts: silent-sensor
steps:
  - wait: 1m
    expect:
      mail: [{ to: ops@example.com, subject: Loading dock has been silent for 3h1m }]
  - sql: insert into readings values (2, now(), 10)
  - wait: 30m
    expect:
      mail:
        - { at: 2027-03-01 08:02, subject: Loading dock is reporting again }
        - { at: 2027-03-01 08:22, subject: Loading dock has been silent for 21m }
