# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]

tests:
  - name: a healthy gate with old counts, and a gap in its scrapes, is quiet
    interval: 1m
    input_series:
      - {series: 'countersign_ready{instance="a"}', values: 1x30 0 1x30}
      - {series: 'countersign_overrides_total{action="x"}', values: 3x20 stale _x9 3x30}
      - {series: 'countersign_outcomes_total{state="executed"}', values: 0+1x60}
      - {series: 'countersign_queue_oldest_age_seconds{group="g"}', values: 0+60x50}
      - {series: countersign_overrides_overdue, values: 0x60}
      - {series: countersign_outbox_oldest_job_age_seconds, values: 5x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 32m, exp_samples: []}
      - {expr: ALERTS, eval_time: 40m, exp_samples: []}

  - name: a counter alerts when it first appears, stops, and alerts when it rises
    interval: 1m
    input_series:
      - {series: 'countersign_ready{instance="a"}', values: 1x70}
      - {series: 'countersign_parameter_mismatches_total{action="x"}', values: _x10 1x39 2x20}
      - {series: 'countersign_duplicate_attempts_total{action="x"}', values: _x10 1x39 2x20}
      - {series: 'countersign_overrides_total{action="x"}', values: _x10 1x39 2x20}
      - {series: 'countersign_outcomes_total{action="x", state="indeterminate"}', values: _x10 1x39 2x20}
      - {series: 'countersign_outcomes_total{action="x", state="contradictory"}', values: _x10 1x39 2x20}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples: &counters
          - {labels: '{alertname="CountersignParameterMismatch"}', value: 1}
          - {labels: '{alertname="CountersignDuplicateAttempt"}', value: 1}
          - {labels: '{alertname="CountersignOverrideUsed"}', value: 1}
          - {labels: '{alertname="CountersignOutcomeUnknown"}', value: 1}
          - {labels: '{alertname="CountersignTargetDisagrees"}', value: 1}
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - {expr: *firing, eval_time: 52m, exp_samples: *counters}

  - name: two replicas that report the same queue give one alert
    interval: 1m
    input_series:
      - {series: 'countersign_ready{instance="a"}', values: 1x10}
      - {series: 'countersign_ready{instance="b"}', values: 0x10}
      - {series: 'countersign_queue_oldest_age_seconds{instance="a", group="g"}', values: 4000x10}
      - {series: 'countersign_queue_oldest_age_seconds{instance="b", group="g"}', values: 4000x10}
      - {series: 'countersign_overrides_overdue{instance="a"}', values: 1x10}
      - {series: 'countersign_outbox_oldest_job_age_seconds{instance="a"}', values: 700x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="CountersignNotReady"}', value: 1}
          - {labels: '{alertname="CountersignQueueStale"}', value: 1}
          - {labels: '{alertname="CountersignOverrideOverdue"}', value: 1}
          - {labels: '{alertname="CountersignOutboxStuck"}', value: 1}

  - name: no replica is left
    interval: 1m
    input_series:
      - {series: 'countersign_ready{instance="a"}', values: 1x3 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m, exp_samples: [{labels: '{alertname="CountersignDown"}', value: 1}]}
