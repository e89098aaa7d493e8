package dev.ratelimit;

import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Checks a named rule from code. Inject it as a bean; it is thread-safe.
 *
 * <p>The client's id stands for the rule's key, so it reaches the same bucket as that client's HTTP requests: pass an
 * address for an {@code ip} rule. A {@code global} rule ignores the id, and an {@code account} rule goes by the client's account. A call blocks for at most {@code
 * ratelimit.redis.timeout} plus the rule's {@code max-wait}, and keeps the thread's interrupt status. An unknown rule
 * is an {@link IllegalArgumentException}.
 */
public interface RateLimiter {

    /** Takes the rule's {@code cost}, by default one token. A failing store never makes this throw. */
    Decision tryAcquire(String rule, Client client);

    /**
     * Takes this many tokens, or none. Zero is free.
     *
     * @throws IllegalArgumentException if the cost is negative
     */
    Decision tryAcquire(String rule, Client client, long cost);

    /**
     * Does the work as an annotated method would: refuses it, counts how it ends, and releases its permit. Work that
     * returns a {@link java.util.concurrent.CompletionStage} ends when that completes.
     *
     * @throws RateLimitExceededException if it is refused, in which case the work is not begun
     */
    default <T extends @Nullable Object, E extends Exception> T call(String rule, Client client, Work<T, E> work)
            throws E {
        Decision decision = tryAcquire(rule, client).orThrow();
        try {
            return work.run();
        } finally {
            decision.release();
        }
    }

    /**
     * Takes an estimate under all of these rules or none, until {@link Reservation#close} charges what was used instead. An
     * estimate above a rule's capacity takes the capacity, and one of zero takes one token. In a request whose response is
     * not yet committed, the limit headers take these rules into account.
     *
     * <p>The default takes the rules one after another with {@link #tryAcquire(String, Client, long)}.
     *
     * @throws RateLimitExceededException if any rule refuses
     * @throws IllegalArgumentException if the estimate is negative, or no rule is named
     */
    default Reservation reserve(Client client, long estimate, String... rules) {
        if (estimate < 0 || rules.length == 0) {
            throw new IllegalArgumentException("A reservation needs a rule, and an estimate that is not negative");
        }
        List<Decision> taken = new ArrayList<>();
        Reservation reservation = new Reservation(used -> taken.forEach(pass -> {
            pass.settle(used);
            pass.release();
        }));
        try {
            for (String rule : new LinkedHashSet<>(List.of(rules))) {
                Decision decision = tryAcquire(rule, client, Math.max(1, estimate));
                boolean tooHigh = decision.outcome() == Decision.Outcome.COST_TOO_HIGH;
                taken.add((tooHigh ? tryAcquire(rule, client, decision.limit()) : decision).orThrow());
            }
        } catch (RuntimeException refused) {
            reservation.close();
            throw refused;
        }
        return reservation;
    }

    /**
     * The caller of the request that this thread serves, with their plan. Empty outside a request, and for a caller who
     * counts by address. Ask before you hand work to another thread.
     */
    default Optional<Client> currentClient() {
        return Optional.empty();
    }

    /** Says whether {@link #tryAcquire(String, Client)} would pass and what is left now. Spends nothing. */
    Decision peek(String rule, Client client);

    /**
     * Where the client stands under each limit of each rule that counts by client alone, or by account. Spends nothing. Shadow rules
     * and {@code unlimited} ones are left out.
     *
     * @throws IllegalStateException if the store cannot be reached
     */
    default List<Usage> usage(Client client) {
        return List.of();
    }

    /**
     * Admits none of the client's calls under this rule for a while, on every instance, as when a provider has answered
     * {@code Retry-After}. Calls wait the pause out if {@code max-wait} allows, and are otherwise refused as {@link
     * Decision.Outcome#PAUSED}. Of two pauses, the one that ends later holds; more than a day counts as a day. This
     * does not block, and a failing store never makes it throw. The default does nothing.
     *
     * @throws IllegalArgumentException if the duration is negative
     */
    default void pause(String rule, Client client, Duration duration) {}

    /**
     * Refills the client's buckets under this rule and lifts the rule's ban and pause on it.
     *
     * @throws IllegalStateException if the store cannot be reached
     */
    void reset(String rule, Client client);

    /**
     * Refills every bucket of this application, lifts its rules' bans and pauses, and forgets what the {@link
     * SubscriptionLookup} has answered. Meant for tests: on Redis it scans the keys.
     *
     * @throws IllegalStateException if the store cannot be reached
     */
    void resetAll();

    /** What {@link #call} does. It may throw a checked exception. */
    @FunctionalInterface
    interface Work<T extends @Nullable Object, E extends Exception> {

        /** Does the work. */
        T run() throws E;
    }

    /**
     * Has every instance ask the {@link SubscriptionLookup} about this client again, before the client's next call
     * there. Call it once the change is committed. It does not wait, and does nothing if there is no lookup. An instance
     * that is cut off from Redis at that moment finds out within {@code ratelimit.client.lookup-cache}.
     */
    default void refresh(Client client) {}

    /**
     * As {@link #refresh}, for every client of an account. It costs the same however many there are. For a client who has
     * joined the account, call {@code refresh}.
     *
     * @param id as in {@link Subscription#inAccount}, or as {@code ratelimit.client.account-from} gives it
     */
    default void refreshAccount(String id) {}
}
