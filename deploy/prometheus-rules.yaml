# For a scrape job named rowbell. Each process gives the same figures, so they are taken by max.
groups:
  - name: rowbell
    rules:
      - alert: RowbellDown
        expr: absent(up{job="rowbell"} == 1)
        for: 3m
        labels: { severity: critical }
        annotations: { summary: "No Rowbell answers, or none can read its store. Run rowbell doctor." }
      - alert: RowbellCheckOverdue
        expr: max by (alert) (rowbell_alert_overdue_seconds) > 900 unless on () max(rowbell_maintenance) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          { summary: "{{ $labels.alert }} is long past its due time. Is Temporal away, or its queue unserved?" }
      - alert: RowbellAlertFailing
        expr: max by (alert) (rowbell_alert_failing) == 1
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.alert }} keeps failing. See rowbell history --status failed." }
      - alert: RowbellActionsWaiting
        expr: min_over_time(max(rowbell_actions_pending)[30m:1m]) > 0 unless on () max(rowbell_maintenance) == 1
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "Actions have been waiting all the while. Is the mail server or a webhook away?" }
      - alert: RowbellChangesLagging
        expr: max by (source) (rowbell_outbox_lag_seconds) > 300
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Changes of {{ $labels.source }} wait in its outbox. Run rowbell doctor." }
      - alert: RowbellLongMaintenance
        expr: max(rowbell_maintenance) == 1
        for: 4h
        labels: { severity: warning }
        annotations: { summary: "Maintenance has held all alerts for hours. To end it, run rowbell maintenance end." }
