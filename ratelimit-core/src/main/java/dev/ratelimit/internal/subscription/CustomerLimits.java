package dev.ratelimit.internal.subscription;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.Subscription;
import dev.ratelimit.internal.caller.Customers.Customer;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.rules.RuleCompiler;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Turns subscriptions into limits. What cannot be used is logged once, and the plan's limits apply instead. */
public final class CustomerLimits {

    private static final int MOST_PROBLEMS = 100;

    private final RuleCompiler compiler;
    private final Supplier<RuleSet> rules;
    private final KeyPart clientKey;
    private final SparseLog log = new SparseLog(CustomerLimits.class);
    private final AtomicInteger problems = new AtomicInteger();

    // Colleagues share buckets, and stores tell those apart by identity.
    private final Cache<Subscription, Customer> inUse =
            Caffeine.newBuilder().weakValues().executor(Runnable::run).build();

    public CustomerLimits(RuleCompiler compiler, Supplier<RuleSet> rules, KeyPart clientKey) {
        this.compiler = compiler;
        this.rules = rules;
        this.clientKey = clientKey;
    }

    /** An unknown name is kept, since a live change may yet define it. */
    public Customer customer(Digest id, Subscription subscription) {
        return inUse.get(subscription, first -> subscriber(id, first));
    }

    private Customer subscriber(Digest id, Subscription subscription) {
        RuleSet known = rules.get();
        String plan = subscription.plan().strip();
        if (known.plan(plan) == null) {
            warn(id, "The plan '" + Setting.printable(plan) + "' does not exist. Define it under ratelimit.plans.");
        }
        Map<String, Setting> limits = new HashMap<>();
        subscription.limits().forEach((rule, limit) -> {
            String where = "The limit under rule '" + Setting.printable(rule) + "'";
            if (known.rule(rule) == null) {
                warn(id, where + " is for a rule that does not exist.");
            }
            Setting setting = new Setting(where, Setting.Layer.LIVE, limit);
            try {
                LimitsParser.parse(setting);
                limits.put(Names.id(rule), setting);
            } catch (InvalidSettingException e) {
                warn(id, e.problem() + " " + e.action());
            }
        });
        Key account = subscription.account().map(KeyValue::account).map(Key::of).orElse(null);
        return new Subscriber(
                id, plan, Map.copyOf(limits), subscription.renewal().orElse(null), account);
    }

    private void warn(Digest id, String problem) {
        if (problems.get() < MOST_PROBLEMS
                && log.once(problem, "Part of the subscription of {} is passed over. {}", id.handle(), problem)) {
            problems.incrementAndGet();
        }
    }

    private record Compiled(Rule rule, Plan plan, PlanLimits limits) {}

    private final class Subscriber implements Customer {

        private final Digest id;
        private final String plan;
        private final Map<String, Setting> ownLimits;
        private final @Nullable Instant renewal;
        private final @Nullable Key account;
        // Stores tell buckets apart by identity, so each is made once for as long as its rule and plan last.
        private final Map<String, Compiled> byRule = new ConcurrentHashMap<>();
        private final Customer withoutOwnLimits;

        Subscriber(
                Digest id,
                String plan,
                Map<String, Setting> ownLimits,
                @Nullable Instant renewal,
                @Nullable Key account) {
            this.account = account;
            this.id = id;
            this.plan = plan;
            this.ownLimits = ownLimits;
            this.renewal = renewal;
            withoutOwnLimits = ownLimits.isEmpty() ? this : new Subscriber(id, plan, Map.of(), renewal, account);
        }

        @Override
        public @Nullable Key account() {
            return account;
        }

        @Override
        public String plan() {
            return plan;
        }

        @Override
        public Customer withoutOwnLimits() {
            return withoutOwnLimits;
        }

        @Override
        @SuppressWarnings("ReferenceEquality") // A change makes a new rule, and comparing its parts would be slow.
        public PlanLimits limits(Rule rule, Plan on) {
            Setting own = ownLimits.get(rule.id());
            boolean asForAll = renewal == null && ownLimits.isEmpty();
            if (own == null && (asForAll || !hasMonth(rule.limits(on)) || !rule.countsByClient(clientKey))) {
                return rule.limits(on);
            }
            Compiled last = byRule.get(rule.id());
            if (last == null || last.rule() != rule || !last.plan().id().equals(on.id())) {
                last = new Compiled(rule, on, compile(rule, on, ownLimits));
                byRule.put(rule.id(), last);
            }
            return last.limits();
        }

        private PlanLimits compile(Rule rule, Plan on, Map<String, Setting> own) {
            // Customers who share a bucket would keep changing each other's limit.
            if (!rule.countsByClient(clientKey)) {
                warn(
                        id,
                        "Rule '" + rule.name()
                                + "' does not count by client or account, so a client can have no limit of their own there.");
                return rule.limits(on);
            }
            try {
                return compiler.forClient(rule, on, own, renewal);
            } catch (InvalidSettingException e) {
                warn(id, e.problem() + " " + e.action());
                return own.isEmpty() ? rule.limits(on) : compile(rule, on, Map.of());
            }
        }
    }

    private static boolean hasMonth(PlanLimits limits) {
        for (BucketSpec bucket : limits.buckets()) {
            if (bucket.isMonth()) {
                return true;
            }
        }
        return false;
    }
}
