package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.http.LimitHeaders;
import dev.ratelimit.internal.http.Refusals;
import org.springframework.http.HttpHeaders;
import org.springframework.web.server.ResponseStatusException;

/**
 * A refusal's status, for a Spring MVC that has none of the starter's beans, such as a standalone MockMvc. Spring MVC
 * looks for a status among an exception's causes.
 */
final class RefusalStatus extends ResponseStatusException {

    private static final long serialVersionUID = 1;

    private final HttpHeaders headers = new HttpHeaders();

    private RefusalStatus(Decision refusal) {
        super(Refusals.status(refusal));
        LimitHeaders.writeRetryAfter(refusal, 0, headers::set);
    }

    static RateLimitExceededException attachedTo(Decision refusal) {
        RateLimitExceededException exception = new RateLimitExceededException(refusal);
        exception.initCause(new RefusalStatus(refusal));
        return exception;
    }

    @Override
    public HttpHeaders getHeaders() {
        return headers;
    }
}
