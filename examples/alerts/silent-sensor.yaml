description: A sensor in the warehouse has stopped reporting.
owner: ops@example.com
schedule:
  every: 1m
lapse:
  query: |
    select s.name as series, max(r.read_at) as last_seen, s.period
    from sensors s left join readings r using (sensor_id)
    group by s.name, s.period
formats:
  last_seen: { date: medium, time: short }
actions:
  - email:
      to: ops@example.com
      subject: "{{ series }} has been silent for {{ silent_for | default: 'ever' }}"
  - level: resolved
    email: { to: ops@example.com, subject: "{{ series }} is reporting again" }
