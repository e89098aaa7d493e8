# Prometheus alert rules for ratelimit. Name this file under rule_files, and tune the thresholds to your traffic.
groups:
  - name: ratelimit
    rules:
      - alert: RateLimitStoreDown
        expr: sum by (job) (ratelimit_breaker_open) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: '{{ $value }} instance(s) of {{ $labels.job }} decide without Redis, as on-store-failure says.'

      - alert: RateLimitStoreErrors
        expr: |
          sum by (job) (rate(ratelimit_store_errors_total[5m]))
            > 0.01 * sum by (job) (rate(ratelimit_store_latency_seconds_count[5m]))
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: 'Over 1% of the checks of {{ $labels.job }} get no answer from Redis in time.'

      - alert: RateLimitFailingClosed
        expr: sum by (job, rule) (increase(ratelimit_decisions_total{outcome="unavailable"}[5m])) > 0
        labels:
          severity: critical
        annotations:
          summary: 'Rule {{ $labels.rule }} of {{ $labels.job }} refuses callers because it cannot check them.'

      - alert: RateLimitNotEnforcing
        expr: count by (job) (ratelimit_enforcing == 0)
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value }} instance(s) of {{ $labels.job }} enforce no limits.'

      - alert: RateLimitRefusingMany
        expr: |
          sum by (job, rule) (
            rate(ratelimit_decisions_total{rule!="none", outcome=~"refused|banned|no-quota|cost-too-high"}[5m])
          ) > 0.25 * sum by (job, rule) (rate(ratelimit_decisions_total[5m]))
          and sum by (job, rule) (rate(ratelimit_decisions_total[5m])) > 0.4
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: 'Rule {{ $labels.rule }} of {{ $labels.job }} refuses over a quarter of its calls.'

      - alert: RateLimitEvictingBuckets
        expr: sum by (job) (rate(ratelimit_evictions_total[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.job }} forgets callers before their limits refill. Raise ratelimit.memory.max-buckets.'

      - alert: RateLimitSheddingLoad
        expr: count by (job) (avg_over_time(ratelimit_overload_shedding[2m]) > 0.25)
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value }} instance(s) of {{ $labels.job }} have more requests than they can serve.'
