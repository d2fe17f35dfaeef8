rule_files: [../../deploy/prometheus-rules.yml]
evaluation_interval: 5m
tests:
  - name: a healthy process, and one slow worker beside it, raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="pagecast", instance="a"}', values: 1+0x800}
      - {series: 'up{job="pagecast", instance="b"}', values: 0+0x800}
      - {series: 'pagecast_ready{instance="a"}', values: 1+0x800}
      - {series: 'pagecast_caught_up{instance="a"}', values: 0+0x800}
      - {series: 'pagecast_input_backlog{instance="a"}', values: 90000-100x800}
      - {series: 'pagecast_forecast_state{instance="a", site="s", stream="requests", state="stale"}', values: 0+0x800}
      - {series: 'pagecast_forecast_state{instance="c", site="s", stream="requests", state="stale"}', values: 1+0x800}
      - {series: 'pagecast_lines_read_total', values: 0+1000x800}
      - {series: 'pagecast_lines_skipped_total{reason="asset"}', values: 0+700x800}
      - {series: 'pagecast_lines_skipped_total{reason="late"}', values: 0+10x800}
      - {series: 'pagecast_forecast_error{site="s", forecast="visits"}', values: 9+0x800}
      - {series: 'pagecast_baseline_error{site="s", forecast="visits"}', values: 10+0x800}
      - {series: 'pagecast_warming_verdict{verdict="not_working"}', values: 0+0x800}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 13h, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'up{job="pagecast", instance="a"}', values: 0+0x800}
      - {series: 'pagecast_ready{instance="a"}', values: 0+0x800}
      - {series: 'pagecast_caught_up{instance="a"}', values: 0+0x800}
      - {series: 'pagecast_input_backlog{instance="a"}', values: 0+100x800}
      - {series: 'pagecast_forecast_state{instance="a", site="s", stream="requests", state="stale"}', values: 1+0x800}
      - {series: 'pagecast_lines_read_total', values: 0+1000x800}
      - {series: 'pagecast_lines_skipped_total{reason="malformed"}', values: 0+100x800}
      - {series: 'pagecast_forecast_error{site="s", forecast="visits"}', values: 15+0x800}
      - {series: 'pagecast_baseline_error{site="s", forecast="visits"}', values: 10+0x800}
      - {series: 'pagecast_warming_verdict{verdict="not_working"}', values: 1+0x800}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 13h
        exp_samples:
          - {labels: '{alertname="PagecastDown"}', value: 1}
          - {labels: '{alertname="PagecastNotReady"}', value: 1}
          - {labels: '{alertname="PagecastFallingBehind"}', value: 1}
          - {labels: '{alertname="PagecastStale"}', value: 1}
          - {labels: '{alertname="PagecastLosingLines"}', value: 1}
          - {labels: '{alertname="PagecastWorseThanBaseline"}', value: 1}
          - {labels: '{alertname="PagecastWarmingNotWorking"}', value: 1}
