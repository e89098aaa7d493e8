spring:
  application:
    name: bookshop
  # Accounts are in memory. To share them, add '--spring.datasource.url=jdbc:h2:./target/accounts;AUTO_SERVER=TRUE'
  sql:
    init:
      mode: always

ratelimit:
  # To share the limits between instances, add --ratelimit.redis.url=redis://localhost:6379
  # or '--ratelimit.postgres.url=jdbc:postgresql://localhost/shop?user=shop&password=...'
  plans:                      # beside free and paid, which always exist
    trial: 60/min, 10/month
    pro: 600/min, 5,000,000/month
  plan-extends:
    pro: paid
  usage-path: /api/usage
  overload:
    enabled: true
    exclude: /try/overload, /try/stock/unprotected   # so that the page can show the difference
  client:
    key: header:X-API-Key
    unlisted: anonymous
    members:
      free: [demo-free]
      paid: [demo-paid]
  rules:
    api:                      # the plan's limits, shared by an organisation's users
      path: /api/**
      key: account
      notify-at: 80%, 100%
    user:                     # and what one of them may take of that
      path: /api/**
      exclude: /api/export/**   # exports have limits of their own
      limit: unlimited
      plans:
        trial: 20/min
        pro: 200/min
    full-export:
      limit: 1 concurrent
      plans:
        paid: 3 concurrent
    account:
      path: /account/**
      key: ip
      limit: 30/h
    search:
      limit: 2/s, 1000/day
      plans:
        paid: 10/s
    carrier:
      key: global
      limit: 5/s burst 1
      max-wait: 2s
    login-account:
      limit: 1/3min burst 5
      count: failures
      on-store-failure: closed
    login-address:
      path: /login
      method: POST
      key: ip
      limit: 30/min
      on-store-failure: closed

# The endpoints below let anyone change the limits, so this demo listens on loopback only.
server:
  address: 127.0.0.1

management:
  endpoints:
    web:
      exposure:
        include: health, prometheus, ratelimit, ratelimitclients, ratelimitui
  endpoint:
    health:
      show-details: always
    ratelimit:
      access: unrestricted
    ratelimitclients:
      access: unrestricted
