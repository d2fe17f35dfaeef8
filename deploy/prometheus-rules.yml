# Alerts about pagecast itself. Its spike alerts go straight to their receivers.
# The scrape job must be called "pagecast". Every worker reports every site, hence `max by`.
groups:
  - name: pagecast
    rules:
      - alert: PagecastDown
        expr: absent(up{job="pagecast"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No pagecast process answers, so no spike will be predicted.

      - alert: PagecastNotReady
        expr: pagecast_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot load its state or reach its input."

      - alert: PagecastFallingBehind
        expr: pagecast_caught_up == 0 and deriv(pagecast_input_backlog[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} reads its input more slowly than it is written."

      - alert: PagecastStale
        expr: min by (site, stream) (pagecast_forecast_state{state="stale"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Forecasts from the {{ $labels.stream }} of {{ $labels.site }} are stale."

      - alert: PagecastLosingLines
        expr: >-
          sum by (reason) (rate(pagecast_lines_skipped_total{reason=~"malformed|too_long|late|wrong_clock|too_many_sites"}[15m]))
          / on () group_left sum(rate(pagecast_lines_read_total[15m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of lines are skipped as {{ $labels.reason }}."

      - alert: PagecastWorseThanBaseline
        expr: max by (site, forecast) (pagecast_forecast_error / (pagecast_baseline_error > 0)) > 1.25
        for: 12h
        labels: {severity: info}
        annotations:
          summary: "A simple baseline beats the {{ $labels.forecast }} forecast of {{ $labels.site }}."

      - alert: PagecastWarmingNotWorking
        expr: max(pagecast_warming_verdict{verdict="not_working"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Warmed pages do not stay in the cache. /v1/warming says why.
