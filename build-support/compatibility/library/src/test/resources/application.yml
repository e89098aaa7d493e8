spring:
  application:
    name: library
  jpa:
    open-in-view: false

ratelimit:
  client:
    trusted-proxies: 10.0.0.0/16
  exempt: 10.20.0.0/16
  rules:
    hours:
      path: /hours
      key: ip
      limit: 2/h
    books:
      path: /books
      method: GET
      limit: 5/h
    login:
      path: /login
      method: POST
      key: param:username
      limit: 3/h
      count: failures
