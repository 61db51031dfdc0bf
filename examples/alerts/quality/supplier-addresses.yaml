extends: ../../shared/data-quality.yaml
description: A supplier cannot be mailed
query: |
  select supplier_id as id, email || ' is no address.' as problem from suppliers where email !~ '^\S+@\S+$'
