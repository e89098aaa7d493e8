package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.rules.RuleCompiler;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.FlakyStore;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.layers.SharedBuckets;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.Waiter;
import dev.ratelimit.internal.text.Setting;
import dev.ratelimit.testing.MutableClock;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/** An engine over the real layers and a store in memory, on a clock that the test moves. */
final class Bench {

    final MutableClock clock = new MutableClock();
    final FlakyStore store = new FlakyStore(clock);
    final List<RuleDecision> reported = new ArrayList<>();
    final WaitingRoom room = new WaitingRoom(0);
    final Engine engine;
    private final RuleCompiler compiler = new RuleCompiler(
            OnStoreFailure.LOCAL, BigDecimal.ONE, BigDecimal.ONE, BigDecimal.ZERO, Months.UTC, List.of());
    private RuleSet rules = compiler.compile(List.of(LimitsParser.plan("free", setting("1/s"))), List.of());

    Bench(boolean cluster) {
        store.cluster = cluster;
        AtomicLong ticks = new AtomicLong();
        Buckets layers = new SharedBuckets(
                store,
                new MemoryStore(1000, clock),
                () -> BigDecimal.ONE,
                1000,
                Notices.NONE,
                () -> clock.millis() * 1_000_000 + ticks.incrementAndGet(),
                millis -> task -> {},
                () -> 0);
        engine = new Engine(true, layers, room, Pauses.NONE, List.of(reported::add), Runnable::run, clock);
    }

    /** Adds a rule or edits it, as a live change does. Fields are {@code name=value}. */
    void rule(String name, String... fields) {
        Map<Field, Setting> settings = new HashMap<>();
        for (String field : fields) {
            String[] sides = field.split("=", 2);
            settings.put(setting(sides[0]).choice(Field.class), setting(sides[1]));
        }
        rules = compiler.overlay(rules, List.of(), List.of(new RuleSpec(name, settings, Map.of())));
    }

    Admission open() {
        return new Admission(engine, Policy.of(rules), Waiter.BLOCKING, () -> Origin.UNKNOWN);
    }

    RuleCharge charge(String name, String owner, long cost) {
        Rule rule = rules.rule(name);
        return new RuleCharge(
                rule, null, null, rule.limits(null), owner.isEmpty() ? Key.SHARED : Key.of(KeyValue.id(owner)), cost);
    }

    /** A whole call of one stage. */
    Decision call(Ending ending, RuleCharge... charges) {
        Admission admission = open();
        admission.admit(List.of(charges));
        admission.end(ending);
        return admission.decision();
    }

    RuleDecision peek(RuleCharge charge) {
        return engine.decide(Operation.PEEK, List.of(charge), null, new StoreDeadline(), 0)
                .join()
                .get(0);
    }

    /** What the shared store holds. */
    long left(String rule, String owner) {
        RuleCharge charge = charge(rule, owner, 0);
        return store.left(
                new Charge(charge.key().digest(), charge.limits().buckets().get(0), 0));
    }

    private static Setting setting(String text) {
        return new Setting("The test's setting", Setting.Layer.PROPERTIES, text);
    }
}
