package dev.ratelimit;

import java.time.Duration;

/**
 * Where a client stands under one limit.
 *
 * @param rule the rule's name
 * @param limit such as {@code 60/min}, {@code 10000/month} or {@code 2 concurrent}
 * @param used the tokens spent, or the calls in progress. It exceeds the limit after a downgrade or a large {@link
 *     Decision#settle}
 * @param remaining what can be had now; never negative, and zero under the rule's ban
 * @param resetAfter until the month or fixed window ends; for another rate, until the bucket is full again; zero for
 *     concurrent calls
 */
public record Usage(String rule, String limit, long used, long remaining, Duration resetAfter) {}
