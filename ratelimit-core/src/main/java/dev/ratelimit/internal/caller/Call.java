package dev.ratelimit.internal.caller;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.model.RuleCharge.Doubt;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.support.Waiter;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One call's caller, worked out once and only if a rule asks, and what the call owes each rule. Thread-safe. */
public final class Call {

    // Only a resolver that waits for another thread of its own request would take this long.
    private static final long RESOLVER_PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(5);

    private static final long RESOLVER_POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final AtomicReferenceFieldUpdater<Call, @Nullable Thread> RESOLVING =
            AtomicReferenceFieldUpdater.newUpdater(Call.class, Thread.class, "resolving");

    private final Callers callers;
    private final Policy policy;
    private final CallSource source;
    private volatile @Nullable Thread resolving;
    // Both are immutable, and whoever does not see them yet asks again.
    private @Nullable Caller caller;
    private @Nullable Key address;

    public Call(Callers callers, Policy policy, CallSource source) {
        this.callers = callers;
        this.policy = policy;
        this.source = source;
    }

    public CallSource source() {
        return source;
    }

    /** The one snapshot of rules, plans and bans that this call sees. */
    public Policy policy() {
        return policy;
    }

    /** Blocks for the lookup, unless {@link #identify} is over. The first thread to ask resolves, and any other waits for it. */
    public Caller caller() {
        Caller known = caller;
        if (known != null) {
            return known;
        } else if (RESOLVING.compareAndSet(this, null, Thread.currentThread())) {
            Waiter.join(resolve(Waiter.BLOCKING));
            return Objects.requireNonNull(caller);
        }
        // A resolver may itself call a limited method, which asks again. Meanwhile the caller counts by address.
        long giveUpAt = System.nanoTime() + RESOLVER_PATIENCE_NANOS;
        while (!Thread.currentThread().equals(resolving) && caller == null && giveUpAt - System.nanoTime() > 0) {
            LockSupport.parkNanos(RESOLVER_POLL_NANOS);
        }
        return Objects.requireNonNullElseGet(caller, this::unresolved);
    }

    /** Works out the caller ahead of the rules that may ask, for a waiter that must not block. */
    public CompletableFuture<?> identify(Waiter waiter) {
        return waiter.blocks() || !RESOLVING.compareAndSet(this, null, Thread.currentThread())
                ? Waiter.DONE
                : resolve(waiter);
    }

    /** The caller as far as they are known without waiting for the lookup, or asking it. */
    public Caller glance() {
        try {
            CallSource.Credentials given = credentials();
            return callers.identify(policy, given, this::anonymousKey, callers.known(given.id()));
        } catch (CallSource.ResolverFailed logged) {
            return unresolved();
        }
    }

    /** Has the lookup asked if that is due. Says whether the caller's id was new here, and is no customer's. */
    public CompletableFuture<Boolean> lookUp() {
        CallSource.Credentials given = glance().credentials();
        Key id = given.id();
        boolean isNew = callers.known(id).certainty().isUnknown();
        return id == null
                ? CompletableFuture.completedFuture(false)
                : callers.find(id, given.account(), this::anonymousKey)
                        .thenApply(found -> isNew && found.customer() == null);
    }

    private CompletableFuture<?> resolve(Waiter waiter) {
        try {
            CallSource.Credentials given = credentials();
            Key id = given.id();
            if (id == null || !callers.hasCustomers()) {
                caller = callers.identify(policy, given, this::anonymousKey, Customers.Found.NOBODY);
                return Waiter.DONE;
            }
            return waiter.resume(callers.find(id, given.account(), this::anonymousKey))
                    .thenAccept(found -> caller = callers.identify(policy, given, this::anonymousKey, found));
        } catch (CallSource.ResolverFailed logged) {
            caller = unresolved();
            return Waiter.DONE;
        } catch (RuntimeException | Error e) {
            caller = unresolved();
            throw e;
        }
    }

    /** What a later version of a rule and a plan would give this caller. It does not keep the request alive. */
    public BiFunction<Rule, Plan, PlanLimits> laterLimits() {
        return callers.limitsOf(caller());
    }

    /** The key to hold operators' bans against: the caller's, or their account's. */
    public Key bannable() {
        return caller().bannable(policy);
    }

    /** Whether there is any exempt plan. Unlike {@link #isExempt}, this does not work out the caller. */
    public boolean mayBeExempt() {
        return !callers.options().exemptPlans().isEmpty();
    }

    public boolean isExempt() {
        return callers.isExempt(caller().plan());
    }

    /** Whether the application has a record of the caller, or may have. If it keeps none, this does not work out the caller. */
    public boolean isCustomer() {
        return callers.hasCustomers()
                && (caller().customer() != null || caller().certainty().isUnknown());
    }

    /** Whether the caller's plan is only a stand-in, for want of an answer from the lookup or a resolver. */
    boolean isPlanInDoubt() {
        Caller known = caller();
        return (known.certainty().isUnknown() || known.certainty() == Customers.Certainty.NOT_ASKED)
                && !policy.assignments().containsKey(known.key().digest())
                && !policy.assignments().containsKey(known.asAccount().key().digest())
                && !callers.options().members().containsKey(known.key().digest())
                && (known.client() == null || known.credentials().plans().isEmpty());
    }

    Plan anonymousPlan() {
        return Objects.requireNonNull(policy.rules().plan(callers.options().anonymousPlan()));
    }

    /** The same call, with its caller still to be worked out. */
    public Call again() {
        return new Call(callers, policy, source);
    }

    /** Whether the caller has been worked out, and presented no id. */
    public boolean isKnownAnonymous() {
        // A client has an id, which spares working out the address.
        Caller known = caller;
        return known != null && known.client() == null && known.presented().equals(anonymousKey());
    }

    /** Asks no resolver. */
    public KnownKeys knownKeys() {
        Key from = source.address() == null ? null : address();
        Caller known = caller;
        if (known == null) {
            return new KnownKeys(from, new CallSource.Credentials(idInHeader(), List.of(), false), null);
        }
        CallSource.Credentials given = known.credentials();
        List<String> plans = given.plans().isEmpty()
                ? List.of()
                : given.plans().stream()
                        .filter(name -> policy.rules().plan(name) != null)
                        .distinct()
                        .toList();
        return new KnownKeys(
                from,
                new CallSource.Credentials(given.id(), plans, given.vouched(), given.account()),
                known.account() == null ? null : known.account().key());
    }

    /** A ban on an address refuses a call before anyone asks who it is from, and that client will want to know why. */
    private @Nullable Key idInHeader() {
        KeyPart key = callers.options().key();
        List<String> ids = key.source() == KeyPart.Source.HEADER
                ? source.values(new Term(Term.Kind.HEADER, key.name(), null, null, ""))
                : null;
        return ids == null || ids.isEmpty() ? null : callers.idKey(ids.get(0));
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
        Key key;
        try {
            key = source.key(rule, () -> key(rule, given));
        } catch (CallSource.ResolverFailed logged) {
            return charge(rule, unresolved(), source.key(rule, this::address), cost);
        }
        return known == null
                ? new RuleCharge(rule, null, null, rule.limits(null), key, cost, key.isShared(), null)
                : charge(rule, known.under(rule), key, cost);
    }

    private RuleCharge charge(Rule rule, Caller caller, Key key, long cost) {
        KeyPart clientKey = callers.options().key();
        PlanLimits limits = callers.limits(rule, caller.plan(), caller.customer());

        Doubt doubt = caller.certainty() != Customers.Certainty.KNOWN
                        && (rule.dependsOnPlan()
                                || rule.condition().has(Term.Kind::needsCaller)
                                || rule.countsByClient(clientKey))
                ? doubt(rule, caller, key, cost)
                : null;
        return new RuleCharge(
                rule,
                caller.client(),
                caller.plan(),
                doubt instanceof Doubt.Unknown ? limits.whileUnknown() : limits,
                key,
                cost,
                lasting(rule, caller, key),
                doubt);
    }

    private boolean lasting(Rule rule, Caller caller, Key key) {
        return key.isShared()
                || (caller.vouched() && rule.hasBoundedKeys(callers.options().key()));
    }

    private Doubt doubt(Rule rule, Caller caller, Key key, long cost) {
        boolean byCaller = key.equals(caller.key())
                && rule.countsByClient(callers.options().key());
        if (caller.certainty() == Customers.Certainty.EXPIRED) {
            // Read now, since the request may be over by the time that anyone asks.
            Key anonymous = anonymousKey();
            return new Doubt.Expired(() -> callers.renewed(
                            Objects.requireNonNull(caller.credentials().id()))
                    .thenApply(found -> {
                        Caller renewed = callers.identify(policy, caller.credentials(), () -> anonymous, found)
                                .under(rule);
                        return renewed.certainty() == Customers.Certainty.EXPIRED
                                ? new RuleCharge(
                                        rule,
                                        caller.client(),
                                        caller.plan(),
                                        callers.limits(rule, caller.plan(), caller.customer()),
                                        key,
                                        cost,
                                        lasting(rule, caller, key),
                                        Doubt.UNSETTLED)
                                : charge(rule, renewed, byCaller ? renewed.key() : key, cost);
                    }));
        } else if (caller.certainty() == Customers.Certainty.NOT_ASKED) {
            return Doubt.UNSETTLED;
        }
        // Under a key that strangers share, each plan has a month of its own.
        boolean shared =
                rule.key().stream().allMatch(part -> part.isAddress() || part.source() == KeyPart.Source.GLOBAL);
        return new Doubt.Unknown(
                byCaller ? caller.presented() : shared ? null : key,
                caller.certainty() == Customers.Certainty.SERVED_BEFORE);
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
        } else if (part.source() == KeyPart.Source.ACCOUNT) {
            return caller().asAccount().key();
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
                        callers.standIn(source.user(), key, "ratelimit.client.key"),
                        given.plans(),
                        false,
                        given.account())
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

    /**
     * Who made a call, as far as that has been worked out.
     *
     * @param offered what the call said of itself, without the names that are no plan's
     * @param account the one that they are counted in, which the lookup may have named
     */
    public record KnownKeys(
            @Nullable Key address,
            CallSource.Credentials offered,
            @Nullable Key account) {

        public static final KnownKeys NONE =
                new KnownKeys(null, new CallSource.Credentials(null, List.of(), false), null);
    }
}
