package dev.ratelimit.internal.usage;

import dev.ratelimit.Client;
import dev.ratelimit.Usage;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.CallSource;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Conditions;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Condition;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Policy.Mode;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreException;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads where a caller stands under every rule that counts them alone, or their account. It spends nothing and creates no bucket. */
public final class Usages {

    private static final int MOST_BUCKETS_PER_CALL = 500;

    private final boolean enabled;
    private final Buckets buckets;
    private final Callers callers;
    private final Supplier<Policy> policies;
    private final Clock clock;

    /** One limit's figures, which stay true as time passes. */
    public record Line(String rule, String limit, long used, long remaining, long resetAtMillis, boolean ofAccount) {}

    public Usages(boolean enabled, Buckets buckets, Callers callers, Supplier<Policy> policies, Clock clock) {
        this.enabled = enabled;
        this.buckets = buckets;
        this.callers = callers;
        this.policies = policies;
        this.clock = clock;
    }

    /** Throws {@link StoreException} if the store does not answer. */
    public List<Usage> of(Client client) {
        return of(new Call(callers, policies.get(), new Named(client, callers))).stream()
                .map(line -> new Usage(
                        line.rule(),
                        line.limit(),
                        line.used(),
                        line.remaining(),
                        Duration.ofMillis(Math.max(0, line.resetAtMillis() - clock.millis()))))
                .toList();
    }

    public List<Line> of(Call call) {
        Policy policy = call.policy();
        if (!enabled || policy.mode() == Mode.OFF) {
            return List.of();
        }
        if (call.caller().certainty().isUnknown()) {
            throw new StoreException(StoreException.Kind.ERROR, "the client's plan is not known");
        }
        List<RuleCharge> own = policy.rules().rules().stream()
                .filter(rule -> rule.enabled() && rule.key().size() == 1)
                .filter(rule -> rule.countsByClient(callers.options().key()))
                // While an operator has every rule in shadow, quotas are still being spent.
                .filter(rule -> !rule.shadow() || policy.suspended().contains(rule.id()))
                .filter(rule -> Conditions.mayHoldForCaller(call, rule))
                .sorted(Comparator.comparing(Rule::id))
                .map(rule -> call.charge(rule, 0))
                // An id that was presented and not believed may be somebody else's.
                .filter(charge ->
                        charge.key().equals(call.caller().under(charge.rule()).key()))
                .toList();
        Iterator<Reading> readings =
                read(own.stream().flatMap(Usages::looks).toList()).iterator();
        long now = clock.millis();
        List<Line> lines = new ArrayList<>();
        for (RuleCharge charge : own) {
            List<Line> ofRule = new ArrayList<>();
            if (charge.limits().stated().zero()) {
                ofRule.add(new Line(charge.rule().name(), "0", 0, 0, now, isAccounts(charge)));
            }
            charge.limits().buckets().forEach(spec -> ofRule.add(line(charge, new Gauge(spec, readings.next(), now))));
            // A rule for other requests than this one matters to a caller who makes those.
            if (ofRule.stream().anyMatch(line -> line.used() > 0)
                    || Conditions.test(call, charge.rule()) != Condition.Truth.NO) {
                lines.addAll(ofRule);
            }
        }
        return lines;
    }

    private List<Reading> read(List<Charge> looks) {
        List<Reading> readings = new ArrayList<>();
        for (int from = 0; from < looks.size(); from += MOST_BUCKETS_PER_CALL) {
            List<Charge> some = looks.subList(from, Math.min(looks.size(), from + MOST_BUCKETS_PER_CALL));
            readings.addAll(buckets.await(Operation.PEEK, some));
        }
        for (Reading reading : readings) {
            // The fallback knows nothing of the month so far.
            if (reading.outage() != null) {
                throw new StoreException(
                        StoreException.Kind.ERROR, reading.outage().reason());
            }
        }
        return readings;
    }

    private static boolean isAccounts(RuleCharge charge) {
        return charge.key().values().stream().anyMatch(value -> value.kind() == KeyValue.Kind.ACCOUNT);
    }

    private static Stream<Charge> looks(RuleCharge charge) {
        return charge.limits().buckets().stream()
                .map(spec -> new Charge(charge.key().digest(), spec, 0));
    }

    private static Line line(RuleCharge charge, Gauge gauge) {
        return new Line(
                charge.rule().name(),
                gauge.spec().limit().toString(),
                gauge.used(),
                gauge.reading().remaining(),
                gauge.spec().holdsPermits() ? gauge.atMillis() : gauge.resetAtMillis(),
                isAccounts(charge));
    }

    /** A client whom code names, under all rules at once. */
    private record Named(Client client, Callers callers) implements CallSource {

        @Override
        public Credentials credentials() {
            return callers.credentials(callers.idKey(client.id()), client);
        }

        @Override
        public @Nullable Address address() {
            return null;
        }

        @Override
        public String read(KeyPart part, Rule rule) {
            return client.id();
        }
    }
}
