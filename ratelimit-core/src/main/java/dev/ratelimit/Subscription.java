package dev.ratelimit;

import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link SubscriptionLookup} knows of a client. Immutable.
 *
 * <pre>{@code
 * Subscription.of("paid").withLimit("search", "50/s").renewingFrom(account.signedUp())
 * }</pre>
 *
 * <p>Names and limits are checked when they are used. One that cannot be used is logged once and passed over.
 */
public final class Subscription {

    private final String plan;
    private final Map<String, String> limits;
    private final @Nullable Instant renewal;
    private final @Nullable String account;

    private Subscription(String plan, Map<String, String> limits, @Nullable Instant renewal, @Nullable String account) {
        this.plan = plan;
        this.limits = limits;
        this.renewal = renewal;
        this.account = account;
    }

    /** A subscription to the plan of this name. A live assignment or {@code ratelimit.client.members} takes precedence. */
    public static Subscription of(String plan) {
        return new Subscription(Objects.requireNonNull(plan, "plan"), Map.of(), null, null);
    }

    /**
     * Gives this client a limit of their own under one rule, in place of all that their plan has there.
     *
     * @param rule the name of a rule that counts by client or by account
     * @param limit as in properties, such as {@code 50/s, 1,000,000/month}. Null or blank leaves the plan's, so an
     *     optional column can be passed as it is
     */
    public Subscription withLimit(String rule, @Nullable String limit) {
        Map<String, String> more = new HashMap<>(limits);
        more.compute(
                Objects.requireNonNull(rule, "rule"), (same, old) -> limit == null || limit.isBlank() ? null : limit);
        return new Subscription(plan, Map.copyOf(more), renewal, account);
    }

    /**
     * Begins this client's months on that day of the month and time of day, in {@code ratelimit.time-zone}. A month
     * that is too short for the day renews on its last.
     *
     * @param start any of the client's renewals, such as the first. Null means calendar months
     */
    public Subscription renewingFrom(@Nullable Instant start) {
        return new Subscription(plan, limits, start, account);
    }

    /**
     * Puts this client in an account, whose clients share the limits of every rule with {@code key: account}. Give them
     * all the account's plan, renewal date and own limits.
     *
     * @param id the account's. Instances share it as it is, so it must not be a secret. Null or blank leaves it to
     *     {@code ratelimit.client.account-from}, and failing that the client is an account of one
     */
    public Subscription inAccount(@Nullable String id) {
        return new Subscription(plan, limits, renewal, id == null || id.isBlank() ? null : id);
    }

    /** The plan's name. */
    public String plan() {
        return plan;
    }

    /** The client's own limits, by rule name. */
    public Map<String, String> limits() {
        return limits;
    }

    /** What the client's months are counted from; empty for calendar months. */
    public Optional<Instant> renewal() {
        return Optional.ofNullable(renewal);
    }

    /** The id of the client's account. */
    public Optional<String> account() {
        return Optional.ofNullable(account);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Subscription that
                && plan.equals(that.plan)
                && limits.equals(that.limits)
                && Objects.equals(renewal, that.renewal)
                && Objects.equals(account, that.account);
    }

    @Override
    public int hashCode() {
        return Objects.hash(plan, limits, renewal, account);
    }

    @Override
    public String toString() {
        return "Subscription[plan=" + plan + ", limits=" + limits + ", renewal=" + renewal + ", account=" + account
                + "]";
    }
}
