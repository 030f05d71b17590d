# Sample alerts. Prometheus reads this file as it is.
groups:
  - name: ipctl
    rules:
      - alert: IpctlNoLeader
        expr: absent(ipctl_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No ipctl replica leads, so no address fails over.
      - alert: IpctlCannotWork
        expr: ipctl_ready == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: ipctl cannot use the API server or the cloud. Its log and /readyz say which.
      - alert: IpctlStalled
        expr: time() - max(ipctl_last_run_timestamp_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: ipctl has made no pass for 15 minutes.
      - alert: IpctlStepFailed
        expr: sum by (action) (increase(ipctl_steps_total{status=~"failed|rolled-back"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A step ({{ $labels.action }}) failed. Run: ipctl diagnose"
      - alert: IpctlFinding
        expr: max by (code) (ipctl_findings{severity="error"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "ipctl reports {{ $labels.code }}. Run: ipctl diagnose"
      - alert: IpctlConfigRejected
        expr: min(ipctl_config_valid) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: ipctl runs on its last good config, and would not start with the current one.
      - alert: IpctlRequestBudgetLow
        expr: ipctl_cloud_requests_remaining < 360 and ipctl_leader == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The cloud's request budget is nearly spent, so ipctl does nothing but failover.
      - alert: IpctlRangeNearlyFull
        expr: ipctl_range_blocks_free / (ipctl_range_blocks_free + ipctl_range_blocks_used) < 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Under a tenth of the range {{ $labels.range }} is free."
