package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.engine.Pauses;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.Waiter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * A client's buckets under many rules at once, for an operator. Throws {@link StoreException} if the store does not
 * answer.
 */
record ClientBuckets(Buckets buckets, Pauses pauses) {

    // A script can read no more than 8,000 keys at once.
    private static final int MOST_KEYS_PER_CALL = 7500;
    private static final long EXTRA_NANOS_PER_KEY = TimeUnit.MILLISECONDS.toNanos(1);

    /** Spends nothing and creates no bucket. */
    Map<Charge, Reading> inspect(List<Charge> charges) {
        return apply(Operation.PEEK, charges);
    }

    /**
     * Whether anything is spent under this very key, on any plan. What has been read already may spare a round trip.
     */
    boolean anySpent(Digest key, List<RuleCharge> charges, Map<Charge, Reading> read) {
        List<Charge> all = charges.stream()
                .filter(charge -> charge.key().digest().equals(key))
                .flatMap(charge -> charge.everyBucket().stream().map(spec -> new Charge(key, spec, 1)))
                .distinct()
                .toList();
        return anySpent(key, read) || anySpent(key, inspect(all));
    }

    private static boolean anySpent(Digest key, Map<Charge, Reading> readings) {
        return readings.entrySet().stream()
                .filter(it -> it.getKey().owner().equals(key))
                .anyMatch(it ->
                        it.getValue().remaining() < it.getKey().spec().limit().capacity());
    }

    /** Refills the caller's buckets under these rules, on every plan, and lifts the rules' bans and pauses. */
    void reset(Call call, List<Rule> rules) {
        List<Charge> charges = new ArrayList<>();
        for (Rule rule : rules) {
            RuleCharge charge = call.charge(rule, 0);
            charge.everyOwner()
                    .forEach(owner -> charge.everyBucket().forEach(spec -> charges.add(new Charge(owner, spec, 0))));
        }
        apply(Operation.RESET, charges);
        pauses.lift(rules.stream().map(rule -> call.charge(rule, 0)).toList());
    }

    /** In one call, unless there are more than a call can hold. */
    private Map<Charge, Reading> apply(Operation operation, List<Charge> charges) {
        Map<Charge, Reading> readings = new HashMap<>();
        int keys = charges.stream()
                .flatMap(charge -> Stream.concat(
                        Stream.of(charge.spec()),
                        Stream.ofNullable(charge.spec().strikes())))
                .mapToInt(spec -> (spec.banMillis() > 0 ? 2 : 1)
                        + Math.min(2, spec.formers().count()))
                .sum();
        if (keys > MOST_KEYS_PER_CALL) {
            readings.putAll(apply(operation, charges.subList(0, charges.size() / 2)));
            readings.putAll(apply(operation, charges.subList(charges.size() / 2, charges.size())));
        } else if (keys > 0) {
            // The timeout is meant for a request's few buckets, so thousands get time on top of it.
            StoreDeadline deadline = StoreDeadline.extendedBy(keys * EXTRA_NANOS_PER_KEY);
            Iterator<Reading> answers =
                    Waiter.join(buckets.apply(operation, charges, deadline)).iterator();
            charges.forEach(charge -> readings.put(charge, fromTheStore(answers.next())));
        }
        return readings;
    }

    /** What the fallback holds would mislead an operator. */
    private static Reading fromTheStore(Reading reading) {
        if (reading.outage() != null) {
            throw new StoreException(StoreException.Kind.ERROR, reading.outage().reason());
        }
        return reading;
    }
}
