package dev.ratelimit.internal.usage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.QuotaThresholdEvent;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.Ending;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.engine.Pauses;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.engine.WaitingRoom;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.model.Plan;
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
import dev.ratelimit.internal.store.FlakyStore;
import dev.ratelimit.internal.store.layers.SharedBuckets;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.Waiter;
import dev.ratelimit.internal.text.Setting;
import dev.ratelimit.testing.MutableClock;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.springframework.core.task.support.ExecutorServiceAdapter;

/** Timelines on a clock that begins on 1 January. Background work runs when the test says so. */
class ThresholdsTest {

    private static final Instant FEBRUARY = Instant.parse("2026-02-01T00:00:00Z");

    private final MutableClock clock = new MutableClock();
    private final FlakyStore store = new FlakyStore(clock);
    private final Queue<Runnable> background = new ArrayDeque<>();
    private final Queue<Runnable> afterSends = new ArrayDeque<>();
    private final List<QuotaThresholdEvent> events = new ArrayList<>();
    private final RuleCompiler compiler = new RuleCompiler(
            OnStoreFailure.LOCAL, BigDecimal.ONE, BigDecimal.ONE, BigDecimal.ZERO, Months.UTC, List.of());
    private final Plan plan = LimitsParser.plan("free", setting("10/month"));
    private final Engine engine = engine();
    private RuleSet rules = compiler.compile(List.of(plan), List.of(spec("notify-at=80%, 100%")));
    private Consumer<QuotaThresholdEvent> listener = events::add;
    private Key key = Key.of(KeyValue.id("ann"));
    private Instant renewal;
    private boolean full;

    @Test
    void eachThresholdIsAnnouncedOnceInEachMonth() {
        call(7);
        assertThat(heard()).isEmpty();
        call(1);
        assertThat(heard()).containsExactly("0.8 8 10/month");
        assertThat(events.get(0))
                .isEqualTo(new QuotaThresholdEvent(
                        Optional.of(Client.of("ann", "free")), "api", "10/month", 0.8, 8, FEBRUARY));
        call(1);
        assertThat(background).as("a known threshold costs no further call").isEmpty();
        call(1);
        call(1);
        assertThat(heard()).containsExactly("0.8 8 10/month", "1.0 10 10/month");

        clock.advance(Duration.ofDays(31));
        call(9);
        assertThat(heard()).hasSize(3).endsWith("0.8 9 10/month");
    }

    @Test
    void settlingPastBothAnnouncesBoth() {
        Decision decision = call(1);
        decision.settle(25);
        assertThat(heard()).containsExactly("0.8 25 10/month", "1.0 25 10/month");
    }

    @Test
    void settlementsThatReachAThresholdOnlyTogetherAnnounceIt() {
        List.of(call(1), call(1)).forEach(decision -> decision.settle(4));
        assertThat(heard()).containsExactly("0.8 8 10/month");
    }

    @Test
    void estimateThatWasSettledDownAnnouncesNothing() {
        Admission admission = begin(9);
        admission.decision().settle(2);
        admission.end(Ending.SUCCESS);
        assertThat(heard()).isEmpty();
    }

    @Test
    void thresholdThatAnotherInstancesUnsentTokensReachIsAnnounced() {
        change("tolerance=40%");
        call(5);
        assertThat(afterSends).as("far from a threshold").isEmpty();
        call(1);
        RuleDecision last = RuleDecision.deciding(call(1));
        assertThat(heard()).isEmpty();
        assertThat(afterSends).as("one check for the calls of a second").hasSize(1);

        store.await(Operation.ADJUST, last.charges());
        afterSends.remove().run();
        assertThat(heard()).containsExactly("0.8 8 10/month");
    }

    @Test
    void upgradeHasThresholdsOfItsOwn() {
        call(8);
        heard();
        change("limit=20/month");
        call(7);
        assertThat(heard()).hasSize(1);
        call(1);
        assertThat(heard()).containsExactly("0.8 8 10/month", "0.8 16 20/month");
    }

    @Test
    void newRenewalDateBeginsAMonthWithThresholdsOfItsOwn() {
        call(8);
        heard();
        renewal = Instant.parse("2026-01-10T00:00:00Z");
        clock.advance(Duration.ofDays(15));
        call(8);
        heard();
        clock.advance(Duration.ofDays(17));
        call(1);
        heard();
        assertThat(events)
                .extracting(QuotaThresholdEvent::periodEnd)
                .containsExactly(FEBRUARY, Instant.parse("2026-02-10T00:00:00Z"));
    }

    @Test
    void fixedWindowInDebtIsAnnouncedInEachWindowButOtherRatesNever() {
        change("limit=10/h");
        call(10);
        assertThat(heard()).isEmpty();
        change("algorithm=fixed-window");
        clock.advance(Duration.ofMinutes(10));
        call(1).settle(18);
        heard();
        clock.advance(Duration.ofHours(1));
        call(1);
        assertThat(heard()).containsExactly("0.8 18 10/h", "1.0 18 10/h", "0.8 9 10/h");
        assertThat(events.get(0).periodEnd()).isEqualTo("2026-01-01T01:00:00Z");
    }

    @Test
    void crossingThatWasMissedIsAnnouncedAtTheNextCall() {
        full = true;
        call(8);
        full = false;
        call(1);
        store.fails = charge -> charge.spec().name().contains(":at");
        assertThat(heard()).isEmpty();
        store.fails = charge -> false;
        call(5);
        assertThat(heard()).containsExactly("0.8 9 10/month");
    }

    @Test
    void monthThatEndsBetweenReadingAndClaimLeavesTheNextOneItsEvent() {
        call(8);
        store.asked.clear();
        store.fails = charge -> {
            if (store.asked.equals(List.of(Operation.PEEK, Operation.TAKE))) {
                clock.advance(Duration.ofDays(31));
            }
            return false;
        };
        assertThat(heard()).isEmpty();
        call(8);
        assertThat(heard()).containsExactly("0.8 8 10/month");
    }

    @Test
    void emptiedStoreAnnouncesAgain() {
        call(8);
        heard();
        store.clear();
        call(8);
        assertThat(heard()).hasSize(2);
    }

    @Test
    void listenerThatThrowsStillHearsTheNextThreshold() {
        listener = listener.andThen(event -> {
            throw new IllegalStateException("no mail server");
        });
        call(10);
        assertThat(heard()).hasSize(2);
    }

    @Test
    void addressThatStandsInForAnIdIsNobodysAndShadowRulesAreSilent() {
        key = Key.of(new KeyValue(KeyValue.Kind.ADDRESS, "203.0.113.7"));
        call(8);
        heard();
        change("shadow=true");
        call(2);
        heard();
        assertThat(events).singleElement().returns(Optional.empty(), QuotaThresholdEvent::client);
    }

    private Decision call(long cost) {
        Admission admission = begin(cost);
        admission.end(Ending.SUCCESS);
        return admission.decision();
    }

    private Admission begin(long cost) {
        Rule rule = rules.rule("api");
        Admission admission = new Admission(engine, Policy.of(rules), Waiter.BLOCKING, () -> Origin.UNKNOWN);
        admission.admit(List.of(
                new RuleCharge(rule, null, plan, compiler.forClient(rule, plan, Map.of(), renewal), key, cost)));
        return admission;
    }

    private List<String> heard() {
        while (!background.isEmpty()) {
            background.remove().run();
        }
        return events.stream()
                .map(event -> event.share() + " " + event.used() + " " + event.limit())
                .toList();
    }

    private void change(String field) {
        rules = compiler.overlay(rules, List.of(), List.of(spec(field)));
    }

    private Engine engine() {
        Buckets buckets = new SharedBuckets(
                store,
                new MemoryStore(100, clock),
                () -> BigDecimal.ONE,
                0,
                Notices.NONE,
                System::nanoTime,
                millis -> task -> {},
                () -> 0);
        ExecutorServiceAdapter queue = new ExecutorServiceAdapter(task -> {
            if (full) {
                throw new RejectedExecutionException();
            }
            background.add(task);
        });
        Thresholds thresholds =
                new Thresholds(buckets, clock, queue, millis -> afterSends::add, event -> listener.accept(event));
        return new Engine(true, buckets, new WaitingRoom(0), Pauses.NONE, List.of(thresholds), Runnable::run, clock);
    }

    private static RuleSpec spec(String field) {
        String[] sides = field.split("=", 2);
        return new RuleSpec("api", Map.of(setting(sides[0]).choice(Field.class), setting(sides[1])), Map.of());
    }

    private static Setting setting(String text) {
        return new Setting("The test's setting", Setting.Layer.PROPERTIES, text);
    }
}
