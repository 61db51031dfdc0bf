# What the alerts in alerts/quality/ have in common. Each query gives an id, and what is wrong.
owner: dana@example.com
schedule: { weekdays: mon-fri, at: "06:30" }
key: id
when_changed: problem
repeat: [6d, 7d]
actions:
  - email:
      to: accounts
      subject: "{{ alert.description }}: {{ id }}"
      body: '{% render "quality.txt" %}'
      snooze: 14d
