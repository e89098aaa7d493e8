management.endpoints.web.exposure.include: '*'
management.endpoint.ratelimit.access: unrestricted
ratelimit:
  usage-path: /usage
