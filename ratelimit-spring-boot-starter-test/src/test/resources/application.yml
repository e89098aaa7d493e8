ratelimit:
  store: redis
  redis:
    url: ${A_VARIABLE_THAT_ONLY_PRODUCTION_HAS}
  plans:
    free: 2/min
    paid: 5/min, 100/month
  client:
    key: header:X-API-Key
    account-from: header:X-Org
    trusted-proxies: 127.0.0.1
  rules:
    api:
      path: /api
      notify-at: 100%
    org:
      path: /search
      key: account
      limit: 50/month
    tokens:
      programmatic: true
      limit: 100/month
      notify-at: 50%
    login:
      path: /login
      key: ip
      limit: 2/min
      count: failures
      ban: 1h
    open:
      programmatic: true
      limit: unlimited
    fixed-window:
      programmatic: true
      limit: 3/min
      algorithm: fixed-window
    sliding-counter:
      programmatic: true
      limit: 3/min
      algorithm: sliding-counter
    sliding-log:
      programmatic: true
      limit: 3/min
      algorithm: sliding-log
    leaky-bucket:
      programmatic: true
      limit: 3/min
      algorithm: leaky-bucket
      max-wait: 1s
    permits:
      programmatic: true
      limit: 3 concurrent
