package dev.ratelimit.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Decision;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Random rules, stages, endings, edits and failures, with fixed seeds. */
class EnginePropertiesTest {

    private static final int SEEDS = 150;
    private static final List<String> OWNERS = List.of("", "ann", "bob");
    private static final List<String> RULES = List.of("a", "b", "c");

    private record Owed(String rule, String owner, long cost) {

        String bucket() {
            return rule + "/" + owner;
        }
    }

    /** What the engine should do while no time passes: plain counters. */
    private static final class Model {

        final Map<String, Long> limit = new HashMap<>();
        final Map<String, Rule.Count> count = new HashMap<>();
        final Set<String> banning = new HashSet<>();
        final Map<String, Long> held = new HashMap<>();
        final Map<String, Long> counted = new HashMap<>();
        final Set<String> banned = new HashSet<>();

        boolean admit(List<Owed> stage) {
            boolean fits = stage.stream().noneMatch(owed -> banned.contains(owed.bucket()) || exceeds(held, owed));
            for (Owed owed : stage) {
                if (fits) {
                    add(held, owed, 1);
                } else if (banning.contains(owed.rule())
                        && exceeds(held, owed)
                        && (count.get(owed.rule()) == Rule.Count.ALL || exceeds(counted, owed))) {
                    banned.add(owed.bucket());
                }
            }
            return fits;
        }

        void end(Owed owed, Ending ending) {
            boolean counts = switch (count.get(owed.rule())) {
                case ALL -> true;
                case FAILURES ->
                    Set.of(Ending.FAILURE, Ending.SERVER_ERROR, Ending.UNCLEAR).contains(ending);
                case SUCCESSES -> Set.of(Ending.SUCCESS, Ending.UNCLEAR).contains(ending);
            };
            add(counts ? counted : held, owed, counts ? 1 : -1);
        }

        boolean exceeds(Map<String, Long> spent, Owed owed) {
            return owed.cost() > 0 && spent.getOrDefault(owed.bucket(), 0L) + owed.cost() > limit.get(owed.rule());
        }

        static void add(Map<String, Long> spent, Owed owed, int sign) {
            spent.merge(owed.bucket(), sign * owed.cost(), Long::sum);
        }
    }

    /** A call in progress, in the engine and in the model. */
    private static final class Running {

        final Admission admission;
        final List<Owed> actedOn = new ArrayList<>();
        final List<Owed> pending = new ArrayList<>();
        boolean refused;

        Running(Bench bench) {
            admission = bench.open();
        }

        void admit(List<Owed> stage, Bench bench, Model model) {
            admission.admit(stage.stream()
                    .map(owed -> bench.charge(owed.rule(), owed.owner(), owed.cost()))
                    .toList());
            Set<String> seen = all().map(Owed::rule).collect(Collectors.toCollection(HashSet::new));
            List<Owed> due =
                    stage.stream().filter(owed -> seen.add(owed.rule())).toList();
            if (!refused && model.admit(due)) {
                pending.addAll(due);
            } else {
                refused = true;
                pending.forEach(owed -> Model.add(model.held, owed, -1));
                pending.clear();
            }
        }

        void commit() {
            admission.commit();
            actedOn.addAll(pending);
            pending.clear();
        }

        Stream<Owed> all() {
            return Stream.concat(actedOn.stream(), pending.stream());
        }
    }

    /** So a refusal leaves nothing charged, no rule is charged twice, and one server and a Cluster agree. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void overlappingCallsAreDecidedChargedAndBannedAsTheModelSays(boolean cluster) {
        for (int seed = 0; seed < SEEDS; seed++) {
            Random random = new Random(seed);
            Bench bench = new Bench(cluster);
            Model model = new Model();
            RULES.forEach(rule -> define(rule, random, bench, model));
            List<Running> calls =
                    Stream.generate(() -> new Running(bench)).limit(4).collect(Collectors.toList());
            for (int step = 0; step < 80; step++) {
                // A remembered refusal starts no further ban for up to a second, which the model does not know.
                bench.clock.advance(Duration.ofMillis(model.banning.isEmpty() ? 1 : 1001));
                step(random, calls, bench, model);
                for (Running call : calls) {
                    assertThat(call.admission.refusal() != null)
                            .as("seed %d, step %d", seed, step)
                            .isEqualTo(call.refused);
                }
            }
            for (String rule : RULES) {
                for (String owner : OWNERS) {
                    String bucket = rule + "/" + owner;
                    long left = model.banned.contains(bucket)
                            ? 0
                            : Math.max(0, model.limit.get(rule) - model.held.getOrDefault(bucket, 0L));
                    RuleDecision seen = bench.peek(bench.charge(rule, owner, 0));
                    assertThat(seen.remaining()).as("seed %d, %s", seed, bucket).isEqualTo(left);
                    assertThat(seen.outcome() == Outcome.BANNED)
                            .as("seed %d, %s", seed, bucket)
                            .isEqualTo(model.banned.contains(bucket));
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void throughFailuresTheStoreHoldsJustWhatItAdmittedAndNoMoreIsDoneThanAllowed(boolean cluster) {
        for (int seed = 0; seed < SEEDS; seed++) {
            Random random = new Random(seed);
            Bench bench = new Bench(cluster);
            Map<String, Integer> most = new HashMap<>();
            for (String rule : RULES) {
                boolean closed = random.nextInt(4) == 0;
                bench.rule(rule, "limit=4/week", "on-store-failure=" + (closed ? "closed" : "local"));
                // With local, the store's allowance and this instance's own.
                most.put(rule, closed ? 4 : 8);
            }
            Map<String, Integer> done = new HashMap<>();
            Map<String, Integer> inStore = new HashMap<>();
            for (int step = 0; step < 80; step++) {
                Digest lost = bench.charge("a", pick(OWNERS, random), 1).key().digest();
                int trouble = random.nextInt(4);
                bench.store.fails = charge -> trouble == 0
                        || (trouble == 1 && cluster && charge.owner().equals(lost));
                Map<String, String> owners =
                        RULES.stream().collect(Collectors.toMap(rule -> rule, rule -> pick(OWNERS, random)));
                Admission admission = bench.open();
                admission.admit(List.of(bench.charge("a", owners.get("a"), 1)));
                admission.admit(List.of(bench.charge("b", owners.get("b"), 1), bench.charge("c", owners.get("c"), 1)));
                admission.end(Ending.SUCCESS);
                for (Decision pass :
                        admission.refusal() == null ? admission.decision().results() : List.<Decision>of()) {
                    String bucket = pass.rule() + "/" + owners.get(pass.rule());
                    assertThat(done.merge(bucket, 1, Integer::sum))
                            .as("seed %d", seed)
                            .isLessThanOrEqualTo(most.get(pass.rule()));
                    inStore.merge(bucket, pass.degraded() ? 0 : 1, Integer::sum);
                }
            }
            for (String rule : RULES) {
                for (String owner : OWNERS) {
                    assertThat(4 - bench.left(rule, owner)).as("seed %d", seed).isEqualTo((long)
                            inStore.getOrDefault(rule + "/" + owner, 0));
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void callerWhoWaitsAsToldIsAdmitted(boolean cluster) {
        int refusals = 0;
        for (int seed = 0; seed < SEEDS; seed++) {
            Random random = new Random(seed);
            Bench bench = new Bench(cluster);
            for (String rule : RULES) {
                bench.rule(
                        rule,
                        "limit=%d/%dms, 9/min".formatted(2 + random.nextInt(4), 100 + random.nextInt(5000)),
                        "algorithm="
                                + pick(
                                        List.of("token-bucket", "fixed-window", "sliding-log", "sliding-counter"),
                                        random),
                        "count=" + pick(List.of("all", "failures"), random),
                        "ban=" + pick(List.of("0", "0", "300ms", "20s"), random));
            }
            boolean away = random.nextInt(4) == 0;
            bench.store.fails = any -> away;
            RuleCharge[] charges = RULES.stream()
                    .map(rule -> bench.charge(rule, pick(OWNERS, random), 1 + random.nextInt(2)))
                    .toArray(RuleCharge[]::new);
            for (int step = 0; step < 30; step++) {
                bench.clock.advance(Duration.ofMillis(random.nextInt(200)));
                Decision decision = bench.call(Ending.FAILURE, charges);
                if (!decision.allowed() && random.nextBoolean()) {
                    refusals++;
                    bench.clock.advance(decision.retryAfter());
                    assertThat(bench.call(Ending.FAILURE, charges).outcome())
                            .as("seed %d, step %d", seed, step)
                            .isEqualTo(Outcome.ALLOWED);
                }
            }
        }
        assertThat(refusals).isGreaterThan(SEEDS);
    }

    private static void define(String rule, Random random, Bench bench, Model model) {
        model.limit.put(rule, 2L + random.nextInt(8));
        model.count.put(rule, pick(List.of(Rule.Count.values()), random));
        if (random.nextInt(4) == 0) {
            model.banning.add(rule);
        }
        bench.rule(
                rule,
                "limit=" + model.limit.get(rule) + "/week",
                "count=" + model.count.get(rule),
                "ban=" + (model.banning.contains(rule) ? "1h" : "0"));
    }

    private static void step(Random random, List<Running> calls, Bench bench, Model model) {
        int index = random.nextInt(calls.size());
        Running call = calls.get(index);
        int action = random.nextInt(20);
        if (action < 10) {
            call.admit(
                    Stream.generate(() -> new Owed(pick(RULES, random), pick(OWNERS, random), random.nextInt(3)))
                            .limit(1 + random.nextInt(3))
                            .toList(),
                    bench,
                    model);
        } else if (action < 13) {
            call.commit();
        } else if (action < 19) {
            Ending ending = pick(List.of(Ending.values()), random);
            call.admission.end(ending);
            call.admission.end(Ending.NEITHER);
            call.all().forEach(owed -> model.end(owed, ending));
            calls.set(index, new Running(bench));
        } else {
            String rule = pick(RULES, random);
            model.limit.put(rule, 2L + random.nextInt(8));
            bench.rule(rule, "limit=" + model.limit.get(rule) + "/week");
        }
    }

    private static <T> T pick(List<T> choices, Random random) {
        return choices.get(random.nextInt(choices.size()));
    }
}
