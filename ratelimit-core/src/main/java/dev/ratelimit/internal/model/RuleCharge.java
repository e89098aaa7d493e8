package dev.ratelimit.internal.model;

import dev.ratelimit.Client;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one call owes one rule.
 *
 * @param plan null where the rule runs before the caller is known
 * @param client null then too, and for an anonymous caller
 * @param lasting whether a month under this key is a customer's, which no eviction may take
 */
public record RuleCharge(
        Rule rule,
        @Nullable Client client,
        @Nullable Plan plan,
        PlanLimits limits,
        Key key,
        long cost,
        boolean lasting,
        @Nullable Doubt doubt) {

    public RuleCharge(Rule rule, @Nullable Client client, @Nullable Plan plan, PlanLimits limits, Key key, long cost) {
        this(rule, client, plan, limits, key, cost, false, null);
    }

    /** This charge once the lookup has renewed its answer, if it is doing so. */
    public CompletableFuture<RuleCharge> renewed() {
        return doubt instanceof Doubt.Expired expired
                ? expired.renewed().get()
                : CompletableFuture.completedFuture(this);
    }

    /** Whether no bucket could ever admit it. */
    public boolean isHopeless() {
        return cost > limits.capacity() || limits.stated().zero();
    }

    /** This charge, at no more than its buckets can hold. */
    public RuleCharge withinCapacity() {
        Doubt later = doubt instanceof Doubt.Expired
                ? new Doubt.Expired(() -> renewed().thenApply(RuleCharge::withinCapacity))
                : doubt;
        return new RuleCharge(rule, client, plan, limits, key, Math.min(cost, limits.capacity()), lasting, later);
    }

    /** The same call under a later version of its rule. */
    public RuleCharge under(Rule later, Plan on, PlanLimits allowed) {
        return new RuleCharge(
                later,
                client,
                on,
                doubt instanceof Doubt.Unknown ? allowed.whileUnknown() : allowed,
                key,
                cost,
                lasting,
                doubt);
    }

    public RuleCharge with(PlanLimits allowed, @Nullable Doubt why) {
        return new RuleCharge(rule, client, plan, allowed, key, cost, lasting, why);
    }

    /**
     * The charge for a request that may never reach sign-in, where the condition cannot be told yet. Every customer's request
     * is such a one at first, so it must not meet what guests have spent, nor what requests without credentials have.
     */
    public RuleCharge beforeSignIn(boolean withCredentials) {
        if (rule.count() == Rule.Count.FAILURES
                || !rule.condition().has(kind -> kind.needsCaller() || kind.needsUser())) {
            return this;
        }
        Key apart = key.reservedFor(withCredentials ? "credentials" : "sign-in");
        return new RuleCharge(rule, client, plan, limits, apart, cost, lasting, doubt);
    }

    /** Whose buckets a reset refills. */
    public Stream<Digest> everyOwner() {
        return Stream.of(this, beforeSignIn(false), beforeSignIn(true))
                .map(each -> each.key.digest())
                .distinct();
    }

    /** Whether it is for a rule that is only for guests, from a caller who may well be a customer. */
    public boolean mayMistakeCustomerForGuest() {
        return (doubt instanceof Doubt.Unknown || doubt instanceof Doubt.Unresolved)
                && rule.condition().isForGuests();
    }

    /** Every bucket that the key can have under the rule: those of each plan, and of a customer's own limit. */
    public Collection<BucketSpec> everyBucket() {
        Map<String, BucketSpec> byName = new LinkedHashMap<>();
        Stream.concat(limits.buckets().stream(), rule.buckets().stream())
                .forEach(spec -> byName.putIfAbsent(spec.name(), spec));
        return byName.values();
    }

    /** Why a caller's plan may not be the one that a charge was made under. */
    public sealed interface Doubt {
        /** The longest that a caller is told to wait while their plan is in doubt. */
        long RETRY_MILLIS = 2000;

        /** Nothing better is to be had: a resolver failed, an expired answer was not renewed, or invented ids flood the lookup. */
        Doubt UNSETTLED = new Unsettled();

        /** As {@link #UNSETTLED}, where a failed resolver leaves open whether a rule for guests applies. */
        Doubt UNRESOLVED = new Unresolved();

        /** See {@link #UNRESOLVED}. */
        record Unresolved() implements Doubt {}

        /** See {@link #UNSETTLED}. */
        record Unsettled() implements Doubt {}

        /**
         * The lookup's answer has expired, and is being renewed.
         *
         * @param renewed gives the charge as it is after that
         */
        record Expired(Supplier<CompletableFuture<RuleCharge>> renewed) implements Doubt {}

        /**
         * The charge has no month. The call is added to the caller's months if those are open.
         *
         * @param owner the key that the rule has for the caller if their id is a customer's; null if that is not their own
         * @param underRule whether their months are still stored rule by rule
         */
        record Unknown(@Nullable Key owner, boolean underRule) implements Doubt {}
    }
}
