package dev.ratelimit.replay.advice;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import dev.ratelimit.replay.run.Application;
import dev.ratelimit.replay.run.Configuration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.LongStream;

/**
 * Round counts for one of a rule's limits, lowest first, on which the engine tries callers. The period stays, and a burst
 * keeps its proportion.
 */
final class Ladder {

    /** 1 to 10, 15, 20, 25, 30, 40 to 100, 150, and so on. */
    private static final long[] COUNTS = LongStream.iterate(1, power -> power * 10)
            .limit(16)
            .flatMap(power ->
                    LongStream.of(10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 90).map(tenths -> tenths * power / 10))
            .distinct()
            .toArray();

    private final Configuration configuration;
    private final Application application;
    private final Group group;
    private final Limit typed;
    private final Map<Integer, Optional<RuleCharge>> charges = new HashMap<>();

    Ladder(Configuration configuration, Application application, Group group, Limit typed) {
        this.configuration = configuration;
        this.application = application;
        this.group = group;
        this.typed = typed;
    }

    /** The first rung from this one up on which the caller is never refused, or else the first that does not exist. */
    int climb(History history, int from) {
        int rung = from;
        while (charge(rung).filter(charge -> refuses(charge, history)).isPresent()) {
            rung++;
        }
        return rung;
    }

    /** False above the largest limit that the rule can have. */
    boolean exists(int rung) {
        return charge(rung).isPresent();
    }

    Limit limit(int rung) {
        long burst = (long) Math.ceil((double) COUNTS[rung] * typed.capacity() / typed.count());
        return new Limit(
                COUNTS[rung],
                typed.periodMillis(),
                typed.capacity() == typed.count() ? COUNTS[rung] : burst,
                typed.kind());
    }

    private boolean refuses(RuleCharge charge, History history) {
        // Most callers make too few requests to empty the bucket. A queue can refuse before it is full.
        long capacity = charge.limits().buckets().get(0).limit().capacity();
        if (history.size() * Math.max(1, charge.cost()) <= capacity
                && charge.rule().algorithm() != Algorithm.LEAKY_BUCKET) {
            return false;
        }
        List<RuleCharge> due = List.of(charge);
        boolean refused = false;
        for (int i = 0; i < history.size() && !refused; i++) {
            refused = !application.serve(history.millis(i), history.durationMillis(i), history.status(i), due);
        }
        application.reset();
        return refused;
    }

    private Optional<RuleCharge> charge(int rung) {
        return charges.computeIfAbsent(rung, this::compile);
    }

    private Optional<RuleCharge> compile(int rung) {
        String name = group.rule().name();
        RuleSpec enforced = new RuleSpec(
                name, Map.of(Field.SHADOW, new Setting(name, Setting.Layer.PROPERTIES, "false")), Map.of());
        try {
            Rule rule = Objects.requireNonNull(configuration
                    .with(List.of(group.layer(limit(rung).toString()), enforced))
                    .rules()
                    .rule(name));
            return Optional.of(
                    new RuleCharge(rule, null, group.plan(), rule.limits(group.plan()), Key.SHARED, rule.cost()));
        } catch (IllegalArgumentException | InvalidSettingException tooLarge) {
            return Optional.empty();
        }
    }
}
