# Run with: promtool test rules monitoring/alerts-test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: an outage pages after a minute, and a blip does not
    interval: 1m
    input_series:
      - {series: 'ratelimit_breaker_open{job="shop",instance="a"}', values: 0 1 0 0 1 1 1 0}
      - {series: 'ratelimit_breaker_open{job="shop",instance="b"}', values: 0 0 0 0 1 1 1 0}
    alert_rule_test:
      - {alertname: RateLimitStoreDown, eval_time: 1m}
      - {alertname: RateLimitStoreDown, eval_time: 7m}
      - alertname: RateLimitStoreDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: shop, severity: critical}
            exp_annotations: {summary: '2 instance(s) of shop decide without Redis, as on-store-failure says.'}

  - name: errors warn only above one in a hundred
    interval: 1m
    input_series:
      - {series: 'ratelimit_store_errors_total{job="shop",kind="timeout"}', values: 0+20x20}
      - {series: 'ratelimit_store_latency_seconds_count{job="shop"}', values: 0+1000x20}
      - {series: 'ratelimit_store_errors_total{job="calm",kind="timeout"}', values: 0+5x20}
      - {series: 'ratelimit_store_latency_seconds_count{job="calm"}', values: 0+1000x20}
    alert_rule_test:
      - alertname: RateLimitStoreErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: shop, severity: warning}
            exp_annotations: {summary: 'Over 1% of the checks of shop get no answer from Redis in time.'}

  - name: the first refusal for want of the store pages
    interval: 1m
    input_series:
      - {series: 'ratelimit_decisions_total{job="shop",rule="pay",plan="free",outcome="unavailable"}', values: 0 0 0 1x10}
    alert_rule_test:
      - {alertname: RateLimitFailingClosed, eval_time: 2m}
      - {alertname: RateLimitFailingClosed, eval_time: 10m}
      - alertname: RateLimitFailingClosed
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: shop, rule: pay, severity: critical}
            exp_annotations: {summary: 'Rule pay of shop refuses callers because it cannot check them.'}

  - name: a rule that refuses many warns, unlike a busy one, a quiet one, a shadow and bans by an operator
    interval: 1m
    input_series:
      - {series: 'ratelimit_decisions_total{job="shop",rule="api",plan="free",outcome="allowed"}', values: 0+100x20}
      - {series: 'ratelimit_decisions_total{job="shop",rule="api",plan="free",outcome="refused"}', values: 0+50x20}
      - {series: 'ratelimit_decisions_total{job="shop",rule="busy",plan="free",outcome="allowed"}', values: 0+1000x20}
      - {series: 'ratelimit_decisions_total{job="shop",rule="busy",plan="free",outcome="refused"}', values: 0+50x20}
      - {series: 'ratelimit_decisions_total{job="shop",rule="quiet",plan="free",outcome="refused"}', values: 0+1x20}
      - {series: 'ratelimit_decisions_total{job="shop",rule="trial",plan="free",outcome="would-refuse"}', values: 0+50x20}
      - {series: 'ratelimit_decisions_total{job="shop",rule="none",plan="none",outcome="banned"}', values: 0+50x20}
    alert_rule_test:
      - alertname: RateLimitRefusingMany
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: shop, rule: api, severity: warning}
            exp_annotations: {summary: 'Rule api of shop refuses over a quarter of its calls.'}

  - name: the floor is on all of a rule's calls, at 0.4 a second
    interval: 1m
    input_series:
      - {series: 'ratelimit_decisions_total{job="shop",rule="below",plan="free",outcome="refused"}', values: 0+23x20}
      - {series: 'ratelimit_decisions_total{job="shop",rule="above",plan="free",outcome="allowed"}', values: 0+18x20}
      - {series: 'ratelimit_decisions_total{job="shop",rule="above",plan="free",outcome="refused"}', values: 0+7x20}
    alert_rule_test:
      - alertname: RateLimitRefusingMany
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: shop, rule: above, severity: warning}
            exp_annotations: {summary: 'Rule above of shop refuses over a quarter of its calls.'}

  - name: evictions warn once they last
    interval: 1m
    input_series:
      - {series: 'ratelimit_evictions_total{job="shop"}', values: 0+10x20}
      - {series: 'ratelimit_evictions_total{job="calm"}', values: 0 500x20}
    alert_rule_test:
      - alertname: RateLimitEvictingBuckets
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: shop, severity: warning}
            exp_annotations:
              summary: 'shop forgets callers before their limits refill. Raise ratelimit.memory.max-buckets.'

  - name: a switch that is left off warns
    interval: 1m
    input_series:
      - {series: 'ratelimit_enforcing{job="shop",instance="a"}', values: 0x40}
      - {series: 'ratelimit_enforcing{job="shop",instance="b"}', values: 1x40}
      - {series: 'ratelimit_enforcing{job="brief",instance="a"}', values: 0x20 1x20}
    alert_rule_test:
      - alertname: RateLimitNotEnforcing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: shop, severity: warning}
            exp_annotations: {summary: '1 instance(s) of shop enforce no limits.'}

  - name: shedding warns, unless it is brief
    interval: 15s
    input_series:
      - {series: 'ratelimit_overload_shedding{job="shop",instance="a"}', values: 0x20 1x20}
      - {series: 'ratelimit_overload_shedding{job="shop",instance="b"}', values: 0x40}
      - {series: 'ratelimit_overload_shedding{job="brief",instance="a"}', values: 0x28 1 0x10}
    alert_rule_test:
      - alertname: RateLimitSheddingLoad
        eval_time: 8m30s
        exp_alerts:
          - exp_labels: {job: shop, severity: warning}
            exp_annotations: {summary: '1 instance(s) of shop have more requests than they can serve.'}
