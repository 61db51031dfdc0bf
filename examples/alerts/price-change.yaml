# Runs for each committed change, so it has no schedule.
description: A part's price has risen by more than a tenth
owner: dana@example.com
event:
  table: parts
  on: update
  columns: price
query: |
  select p.name as part, :old.price as was, :new.price as now, :changed_by as changed_by, b.email as buyer_email
  from parts p join buyers b using (buyer_id)
  where p.part_id = :new.part_id and :new.price > :old.price * 1.1
formats:
  was: { currency: EUR }
  now: { currency: EUR }
actions:
  - threshold:
      above: 10
      detail:
        email:
          to: "{{ buyer_email }}"
          subject: "{{ part }} now costs {{ now }}, up from {{ was }}"
      summary:
        email: { to: dana@example.com, subject: "{{ count }} prices have risen" }
