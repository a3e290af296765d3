# Example alerts for Prometheus. They assume that the scrape job is named "berth".
# docs/operations.md says what to do about each.
groups:
  - name: berth
    rules:
      - alert: BerthDown
        expr: up{job="berth"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped: it is down, or cannot check the scraper's key."

      - alert: BerthStoreDown
        expr: berth_database_up == 0 or berth_storage_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach its database or its storage."

      - alert: BerthEventLoopsLag
        expr: rate(berth_event_loop_lag_seconds_sum[5m]) / rate(berth_event_loop_lag_seconds_count[5m]) > 0.025
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Requests on {{ $labels.instance }} wait {{ $value | humanizeDuration }} for an event loop."

      - alert: BerthStorageLow
        expr: berth_storage_room_bytes - berth_pending_bytes < 5 * 1024 ^ 3
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Less than 5 GiB is left for new uploads on {{ $labels.instance }}."

      - alert: BerthServerErrors
        expr: >-
          sum by (job, instance) (rate(berth_http_requests_total{status=~"5.."}[5m]))
          / sum by (job, instance) (rate(berth_http_requests_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of its requests."

      - alert: BerthRecoveryParked
        expr: max by (job) (berth_recovery_queue_parked) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} uploads wait for an operator: see `berth recovery`."

      - alert: BerthRecoveryStalled
        expr: >-
          max by (job) (berth_recovery_queue_age_seconds) > 900
          and max by (job) (berth_recovery_queue_depth - berth_recovery_queue_parked) > 0
        for: 5m # The age may be a parked upload's, beside another that is about to recover.
        labels: { severity: warning }
        annotations:
          summary: "An upload has been in the recovery queue for {{ $value | humanizeDuration }}."

      - alert: BerthAmbiguousCompletions
        expr: increase(berth_events_total{event="ambiguous_completion"}[15m]) > 0
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.instance }} published content and could not record it at once."

      - alert: BerthContentDamaged
        expr: increase(berth_events_total{event=~"conflict|recovery_found_lost"}[15m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "Stored content changed or vanished under {{ $labels.instance }}."

      - alert: BerthOutboxStalled
        expr: max by (job) (berth_outbox_age_seconds) > 600
        labels: { severity: warning }
        annotations:
          summary: "An event has waited {{ $value | humanizeDuration }} for the hook receiver."

      - alert: BerthActorCrashed
        expr: increase(berth_events_total{event="actor_crashed"}[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "An actor crashed on {{ $labels.instance }}, and was replaced."
