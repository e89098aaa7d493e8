package dev.ratelimit;

import java.time.Instant;
import java.util.Optional;

/**
 * A Spring application event: a quota has reached one of its rule's {@code notify-at} shares. One instance of the fleet
 * publishes it, at most once for each share, limit and period, on a background thread.
 *
 * @param client whose quota it is. The id stands for the rule's key: under {@code key: account} it is the account's, unless the client is in none. Empty for an anonymous
 *     caller and for a {@code global} rule
 * @param rule the rule's name
 * @param limit such as {@code 10000/month}
 * @param share the threshold, such as 0.8 for {@code 80%}
 * @param used the tokens spent so far, which may be well past the threshold
 * @param periodEnd when the month or window ends
 */
public record QuotaThresholdEvent(
        Optional<Client> client, String rule, String limit, double share, long used, Instant periodEnd) {}
