package dev.ratelimit.internal.caller;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.support.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One call's caller, worked out once and only if a rule asks, and what the call owes each rule. Thread-safe. */
public final class Call {

    // Only a resolver that waits for another thread of its own request would take this long.
    private static final long RESOLVER_PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(5);

    private final Callers callers;
    private final Policy policy;
    private final CallSource source;
    private final AtomicReference<@Nullable Thread> resolving = new AtomicReference<>();
    private final CompletableFuture<Caller> caller = new CompletableFuture<>();
    private volatile @Nullable Key address;

    Call(Callers callers, Policy policy, CallSource source) {
        this.callers = callers;
        this.policy = policy;
        this.source = source;
    }

    /** The one snapshot of rules, plans and bans that this call sees. */
    public Policy policy() {
        return policy;
    }

    /** The first thread to ask resolves the caller, and any other waits for its answer. */
    public Caller caller() {
        if (resolving.compareAndSet(null, Thread.currentThread())) {
            Caller found = null;
            try {
                found = callers.identify(policy, credentials(), this::anonymousKey);
            } catch (CallSource.ResolverFailed logged) {
                // The caller counts by address.
            } finally {
                caller.complete(found != null ? found : unresolved());
            }
        }
        // A resolver may itself call a limited method, which asks again. Meanwhile the caller counts by address.
        boolean known = caller.isDone()
                || (!Thread.currentThread().equals(resolving.get())
                        && Threads.completes(caller, RESOLVER_PATIENCE_NANOS));
        return known ? caller.join() : unresolved();
    }

    /** What a later version of a rule and a plan would give this caller. It does not keep the request alive. */
    public BiFunction<Rule, Plan, PlanLimits> laterLimits() {
        return callers.limitsOf(caller().customer());
    }

    /** Whether there is any exempt plan. Unlike {@link #isExempt}, this does not work out the caller. */
    public boolean mayBeExempt() {
        return !callers.options().exemptPlans().isEmpty();
    }

    public boolean isExempt() {
        return callers.isExempt(caller().plan());
    }

    /** Whether the application has a record of the caller. If it keeps none, this does not work out the caller. */
    public boolean isCustomer() {
        return callers.hasCustomers() && caller().customer() != null;
    }

    /** The same call, with its caller still to be worked out. */
    public Call again() {
        return new Call(callers, policy, source);
    }

    /** Whether the caller has been worked out, and presented no id. */
    public boolean isKnownAnonymous() {
        // A client has an id, which spares working out the address.
        return caller.isDone()
                && caller.join().client() == null
                && caller.join().presented().equals(anonymousKey());
    }

    /** The caller's address, and their id if it has been worked out. Asks no resolver. */
    public List<Key> knownKeys() {
        List<Key> keys = new ArrayList<>(2);
        if (source.address() != null) {
            keys.add(address());
        }
        if (caller.isDone() && !caller.join().presented().isShared()) {
            keys.add(caller.join().presented());
        }
        return keys;
    }

    /** What the rule {@code key: ip} counts this call by. */
    public Key address() {
        Key known = address;
        if (known == null) {
            known = callers.addressKey(KeyPart.IP, source.address());
            address = known;
        }
        return known;
    }

    public RuleCharge charge(Rule rule, long cost) {
        return charge(rule, cost, part -> null);
    }

    /** {@code given} has the parts that only the adapter knows, such as path variables, and null for the others. */
    public RuleCharge charge(Rule rule, long cost, Function<KeyPart, @Nullable String> given) {
        return charge(rule, caller(), cost, given);
    }

    /** Under the rule's own limit, for a stage at which the caller cannot be known yet. */
    public RuleCharge chargeWithoutPlan(Rule rule, long cost, Function<KeyPart, @Nullable String> given) {
        return charge(rule, null, cost, given);
    }

    private RuleCharge charge(Rule rule, @Nullable Caller known, long cost, Function<KeyPart, @Nullable String> given) {
        Plan plan = known == null ? null : known.plan();
        try {
            return new RuleCharge(
                    rule,
                    known == null ? null : known.client(),
                    plan,
                    known == null ? rule.limits(null) : callers.limits(rule, known.plan(), known.customer()),
                    source.key(rule, () -> key(rule, given)),
                    cost);
        } catch (CallSource.ResolverFailed logged) {
            Plan fallback = unresolved().plan();
            return new RuleCharge(rule, null, fallback, rule.limits(fallback), source.key(rule, this::address), cost);
        }
    }

    private Key key(Rule rule, Function<KeyPart, @Nullable String> given) {
        if (rule.key().size() == 1) {
            return part(rule.key().get(0), rule, given);
        }
        List<KeyValue> values = new ArrayList<>();
        rule.key().forEach(part -> values.addAll(part(part, rule, given).values()));
        return Key.of(values);
    }

    private Key part(KeyPart part, Rule rule, Function<KeyPart, @Nullable String> given) {
        if (part.source() == KeyPart.Source.CLIENT || source.isUnverifiedId(part)) {
            return caller().key();
        } else if (part.source() == KeyPart.Source.GLOBAL) {
            return Key.SHARED;
        }
        String text = given.apply(part);
        Key key = callers.key(part, text != null ? text : source.read(part, rule));
        if (key == null && !part.isAddress()) {
            key = callers.standIn(source.user(), part, "rule '" + rule.name() + "'");
        }
        return key != null ? key : byAddress(part);
    }

    private CallSource.Credentials credentials() {
        CallSource.Credentials given = source.credentials();
        KeyPart key = callers.options().key();
        return given.id() == null && (key.source() == KeyPart.Source.CLAIM || key.source() == KeyPart.Source.BEAN)
                ? new CallSource.Credentials(
                        callers.standIn(source.user(), key, "ratelimit.client.key"), given.plans(), false)
                : given;
    }

    private Key anonymousKey() {
        return byAddress(callers.options().key());
    }

    private Key byAddress(KeyPart part) {
        return part.source() == KeyPart.Source.SUBNET ? callers.addressKey(part, source.address()) : address();
    }

    private Caller unresolved() {
        return callers.unresolved(policy, anonymousKey());
    }
}
