package dev.ratelimit.internal.controller;

import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.support.SparseLog;
import org.springframework.messaging.handler.annotation.MessageExceptionHandler;
import org.springframework.web.bind.annotation.ControllerAdvice;

/** Drops a refused message that the application does not answer. Spring would log a stack trace for each. */
@ControllerAdvice
final class StompRefusals {

    private final SparseLog log = new SparseLog(StompRefusals.class);

    @MessageExceptionHandler
    public void drop(RateLimitExceededException refusal) {
        String rule = refusal.decision().rule();
        log.once(
                rule,
                "Rule '{}' refused a message, which was dropped. To tell the sender, write a @MessageExceptionHandler "
                        + "for RateLimitExceededException. This is logged once.",
                rule);
    }
}
