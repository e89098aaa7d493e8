package dev.ratelimit.internal.live;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.testing.MutableClock;
import java.time.Duration;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;

/** A temporary change ends to the millisecond, and the thread that finds it due compiles nothing. */
class CompiledAheadTest {

    private final MutableClock clock = new MutableClock();
    private final Set<Thread> compiling = ConcurrentHashMap.newKeySet();
    private final Node node = Node.on(OverrideStore.NONE, clock, rule -> compiling.add(Thread.currentThread()));

    @Test
    void rulesAndSwitchesEndOneAfterAnother() {
        setCost("api", 2, 0);
        setCost("api", 3, 3000);
        setCost("api", 4, 1000);
        node.editor()
                .edit(
                        Kind.SWITCHES,
                        Switches.ID,
                        Edit.Action.SET,
                        old -> old.with(Map.of("scale", "2"), clock.millis() + 2000),
                        Submission.by("olga"));
        node.editor()
                .editThisInstance(
                        Edit.Action.SET,
                        old -> old.with(Map.of("mode", "shadow"), clock.millis() + 4000),
                        Submission.by("olga"));
        compiling.clear();

        assertThat(costAfter(999)).isEqualTo(4);
        assertThat(costAfter(1)).isEqualTo(3);
        assertThat(node.policy().switches().isScaled()).isTrue();
        assertThat(costAfter(1000)).isEqualTo(3);
        assertThat(node.policy().switches().isScaled()).isFalse();
        assertThat(costAfter(1999)).isEqualTo(2);
        assertThat(node.policy().get().rules().rule("api").shadow()).isTrue();
        assertThat(costAfter(1)).isEqualTo(2);
        assertThat(node.policy().get().rules().rule("api").shadow()).isFalse();
        assertThat(compiling).doesNotContain(Thread.currentThread());
    }

    @Test
    void aChangeThatOnlyMovesTheEndCounts() {
        setCost("api", 3, 1000);
        setCost("api", 3, 5000);

        assertThat(costAfter(4999)).isEqualTo(3);
        assertThat(costAfter(1)).isEqualTo(1);
    }

    @Test
    void aClockMayJumpPastAllThatWasCompiled() {
        for (int left = 10; left > 0; left--) {
            setCost("api", 1 + left, left * 1000);
            setCost("search", 1 + left, left * 1000 + 1);
        }

        assertThat(costAfter(8000)).isEqualTo(10);
        assertThat(costAfter(1000)).isEqualTo(11);
        assertThat(costAfter(1000)).isEqualTo(1);
    }

    @Test
    void everyRuleSetIsPreparedBeforeItApplies() {
        Set<RuleSet> prepared = Collections.synchronizedSet(Collections.newSetFromMap(new IdentityHashMap<>()));
        setCost("api", 3, 2000);
        node.policy().prepareWith(prepared::add);
        assertThat(prepared.contains(node.policy().get().rules())).isTrue();

        setCost("api", 4, 1000);
        node.set(Kind.SWITCHES, Switches.ID, Map.of("mode", "shadow"));
        for (int cost : new int[] {3, 1}) {
            assertThat(costAfter(1000)).isEqualTo(cost);
            assertThat(prepared.contains(node.policy().get().rules())).isTrue();
            assertThat(prepared.contains(node.policy().forOperators().rules())).isTrue();
        }
    }

    private void setCost(String rule, int cost, long forMillis) {
        long end = forMillis == 0 ? Layers.FOR_EVER : clock.millis() + forMillis;
        node.editor()
                .edit(
                        Kind.RULE,
                        rule,
                        Edit.Action.SET,
                        old -> old.with(Map.of("name", rule, "cost", "" + cost), end),
                        Submission.by("olga"));
    }

    private long costAfter(long millis) {
        clock.advance(Duration.ofMillis(millis));
        return node.policy().get().rules().rule("api").cost();
    }
}
