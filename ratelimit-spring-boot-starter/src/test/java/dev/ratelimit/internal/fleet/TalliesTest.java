package dev.ratelimit.internal.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.Queue;
import org.junit.jupiter.api.Test;

class TalliesTest {

    @Test
    void roomIsMadeInTheBackgroundAndTheTableIsBoundedMeanwhile() {
        Queue<Runnable> background = new ArrayDeque<>();
        Tallies<Integer> tallies = new Tallies<>(100, background::add);
        for (int key = 0; key < 1000; key++) {
            tallies.of(key, String::valueOf).count.add(key == 150 ? 9 : 1);
        }
        assertThat(tallies.all()).hasSize(200);
        assertThat(background).hasSize(1);

        background.remove().run();

        assertThat(tallies.all()).hasSize(50);
        assertThat(tallies.takeUnsent(1)).containsExactly(new FleetStore.Increment("150", 9, 9, ""));
        assertThat(tallies.takeUnsent(100)).hasSize(49);
    }
}
