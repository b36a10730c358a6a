# docs/operating/monitoring.md says what to do for each alert.
# A counter may first appear at 1, which increase() misses, so each rule on one also looks for a series that is new.
groups:
  - name: countersign
    rules:
      - alert: CountersignDown
        expr: absent(countersign_ready)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica is being scraped, and if none is running, no agent can act."

      - alert: CountersignNotReady
        expr: countersign_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot do its job; its /readyz says why."

      - alert: CountersignParameterMismatch
        expr: |
          sum by (tier, group, action) (
            increase(countersign_parameter_mismatches_total[15m]) > 0
            or (countersign_parameter_mismatches_total > 0 unless last_over_time(countersign_parameter_mismatches_total[1h] offset 15m))
          )
        labels: {severity: critical}
        annotations:
          summary: "What was about to run as {{ $labels.action }} was not what had been approved."

      - alert: CountersignTargetDisagrees
        expr: |
          sum by (tier, group, action) (
            increase(countersign_outcomes_total{state="contradictory"}[15m]) > 0
            or (countersign_outcomes_total{state="contradictory"} > 0 unless last_over_time(countersign_outcomes_total{state="contradictory"}[1h] offset 15m))
          )
        labels: {severity: critical}
        annotations:
          summary: "The target of {{ $labels.action }} does not show what was sent."

      - alert: CountersignOutcomeUnknown
        expr: |
          sum by (tier, group, action) (
            increase(countersign_outcomes_total{state="indeterminate"}[15m]) > 0
            or (countersign_outcomes_total{state="indeterminate"} > 0 unless last_over_time(countersign_outcomes_total{state="indeterminate"}[1h] offset 15m))
          )
        labels: {severity: warning}
        annotations:
          summary: "A call of {{ $labels.action }} may or may not have had its effect."

      - alert: CountersignDuplicateAttempt
        expr: |
          sum by (tier, group, action) (
            increase(countersign_duplicate_attempts_total[15m]) > 0
            or (countersign_duplicate_attempts_total > 0 unless last_over_time(countersign_duplicate_attempts_total[1h] offset 15m))
          )
        labels: {severity: info}
        annotations:
          summary: "Something tried {{ $labels.action }} twice."

      - alert: CountersignOverrideUsed
        expr: |
          sum by (tier, group, action) (
            increase(countersign_overrides_total[15m]) > 0
            or (countersign_overrides_total > 0 unless last_over_time(countersign_overrides_total[1h] offset 15m))
          )
        labels: {severity: warning}
        annotations:
          summary: "A commander overrode the review of {{ $labels.action }}."

      - alert: CountersignOverrideOverdue
        expr: max(countersign_overrides_overdue) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The after-action review of an override is overdue."

      - alert: CountersignQueueStale
        expr: max by (group) (countersign_queue_oldest_age_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A proposal has waited over an hour for {{ $labels.group }}."

      - alert: CountersignOutboxStuck
        expr: max(countersign_outbox_oldest_job_age_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A card, call or callback has waited over ten minutes."
