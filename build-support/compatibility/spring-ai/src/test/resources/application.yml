ratelimit:
  rules:
    llm:                        # each customer's tokens
      programmatic: true
      limit: 20,000/min, 1,000,000/month
    provider:                   # what your provider allows you in all
      programmatic: true
      key: global
      limit: 400,000/min
      status: 503               # not the caller's fault
spring.mvc.async.request-timeout: 5m      # or Tomcat ends a stream after 30 s
logging.level.org.springframework.ai.chat.model.MessageAggregator: "off"   # or each refusal logs stack traces
