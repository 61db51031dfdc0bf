extends: ../../shared/data-quality.yaml
description: A part has no price
query: |
  select part_id as id, name || ' costs ' || price || '.' as problem from parts where price <= 0
