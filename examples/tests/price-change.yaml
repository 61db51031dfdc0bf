description: A rise of more than a tenth reaches its buyer, and many at once make one mail
now: 2027-03-01 08:00
alerts: price-change
steps:
  - sql: update parts set price = price * case part_id when 1 then 1.2 else 1.05 end
    expect:
      mail: [{ to: ann@example.com, subject: "Impeller, 120 mm now costs €101.40, up from €84.50" }]
  - sql: insert into parts select n, 'Washer ' || n, 2, 1 from generate_series(10, 29) n
    expect: { mail: [] }
  - sql: update parts set price = 2 where part_id >= 10
    expect:
      mail: [{ to: dana@example.com, subject: 20 prices have risen }]
