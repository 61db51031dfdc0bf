description: Say here what a row of this query means
owner: ops@example.com
query: |
  select 1 as id, 'Put your own query here' as note
key: id
actions:
  - email:
      to: ops@example.com
      subject: "Exception {{ id }}"
