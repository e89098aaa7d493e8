package dev.ratelimit.sample.tryit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.sample.tryit.Simulation.Lane;
import dev.ratelimit.sample.tryit.Simulation.Step;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SimulatorTest {

    @ParameterizedTest
    @CsvSource({"fixed-window, 10", "sliding-log, 5", "token-bucket, 6"})
    void aBurstAcrossTheEdgeTellsTheAlgorithmsApart(String algorithm, int most) {
        Simulation simulation = Simulator.run("5/10s", Traffic.EDGE);

        assertThat(simulation.arrivals())
                .containsExactly(8000L, 8000L, 9000L, 9000L, 9000L, 10_000L, 10_000L, 11_000L, 11_000L, 11_000L);
        assertThat(steps(simulation, algorithm)).filteredOn(Step::allowed).hasSize(most);
        assertThat(most(simulation, algorithm)).isEqualTo(most);
    }

    @Test
    void theEdgeIsAWindowsEdgeForAPeriodThatDividesNoDay() {
        assertThat(most(Simulator.run("5/13s", Traffic.EDGE), "fixed-window")).isEqualTo(10);
    }

    @Test
    void aQueuedRequestCountsWhenItGoesThrough() {
        Simulation simulation = Simulator.run("5/10s", Traffic.EDGE);

        assertThat(steps(simulation, "leaky-bucket"))
                .filteredOn(Step::allowed)
                .extracting(Step::delay)
                .containsExactly(0L, 2000L, 3000L, 5000L, 7000L, 8000L);
        assertThat(most(simulation, "leaky-bucket")).isEqualTo(5);
    }

    @Test
    void requestsOnePeriodApartAreNotInOnePeriod() {
        Simulation simulation = Simulator.run("5/10s", Traffic.STEADY);

        assertThat(steps(simulation, "token-bucket")).hasSize(15).allMatch(Step::allowed);
        assertThat(most(simulation, "token-bucket")).isEqualTo(5);
    }

    @Test
    void theLargestRunIs1200RequestsForEachAlgorithm() {
        Simulation simulation = Simulator.run("100/h", Traffic.FLOOD);

        assertThat(simulation.lanes()).hasSize(5).allMatch(lane -> lane.steps().size() == 1200);
        assertThat(most(simulation, "sliding-log")).isEqualTo(100);
        assertThat(most(simulation, "leaky-bucket")).isEqualTo(100);
        // Three periods' worth, and the 50 that one client may have waiting by default, as the page says.
        assertThat(steps(simulation, "leaky-bucket")).filteredOn(Step::allowed).hasSize(350);
    }

    @ParameterizedTest
    @CsvSource({"STORE_DOWN_OPEN, UNCHECKED, 10", "STORE_DOWN_LOCAL, ALLOWED, 5", "STORE_DOWN_CLOSED, UNAVAILABLE, 0"})
    void theFailureModeDecidesTheSecondPeriodOnly(Traffic traffic, Outcome first, int allowed) {
        List<Step> steps = steps(Simulator.run("5/10s", traffic), "fixed-window");

        assertThat(steps.get(10).outcome()).isEqualTo(first);
        assertThat(steps.subList(10, 20)).filteredOn(Step::allowed).hasSize(allowed);
        assertThat(steps.subList(0, 10)).noneMatch(Step::degraded);
        assertThat(steps.subList(20, 30)).noneMatch(Step::degraded);
    }

    @Test
    void theWindowsRunWithoutTheBurstThatTheyCannotHave() {
        Simulation simulation = Simulator.run("5/10s burst 8", Traffic.EDGE);

        assertThat(most(simulation, "token-bucket")).isEqualTo(9);
        assertThat(simulation.lanes())
                .allMatch(lane -> lane.steps().size() == 10)
                .filteredOn(Lane::burstLeftOut)
                .allMatch(lane -> lane.rule().get("limit").equals("5/10s"))
                .extracting(Lane::algorithm)
                .containsExactly("fixed-window", "sliding-log", "sliding-counter");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            5/fortnight                   | is not a rate. Write a count
            ''                            | no limit yet. Write a count
            ${ratelimit.rules.api.limit}  | is not a rate. Write a count
            101/s                         | at most 100.
            1/s burst 101                 | at most 100.
            5/999ms                       | from 1s to 1h.
            5/61min                       | from 1s to 1h.
            5/s, 60/min                   | takes one rate
            5/month                       | takes one rate
            5 concurrent                  | takes one rate
            unlimited                     | takes one rate
            0                             | takes one rate
            """)
    void saysWhyItCannotRunALimit(String limit, String message) {
        assertThatThrownBy(() -> Simulator.run(limit, Traffic.FLOOD))
                .isInstanceOf(InvalidSettingException.class)
                .hasMessageContaining(message);
    }

    @ParameterizedTest
    @CsvSource({"5/s burst 10", "60/min", "1/h burst 100", "20/s burst 1"})
    void everyAlgorithmRunsALimitThatIsTaken(String limit) {
        assertThat(Simulator.run(limit, Traffic.STORE_DOWN_LOCAL).lanes())
                .hasSize(5)
                .allMatch(lane -> lane.steps().get(0).allowed());
    }

    @Test
    void aLongTextIsNotParsed() {
        assertThatThrownBy(() -> Simulator.run("5/s" + " ".repeat(58), Traffic.FLOOD))
                .hasMessageContaining("at most 60 characters");
    }

    private static List<Step> steps(Simulation simulation, String algorithm) {
        return simulation.lanes().stream()
                .filter(lane -> lane.algorithm().equals(algorithm))
                .findFirst()
                .orElseThrow()
                .steps();
    }

    private static int most(Simulation simulation, String algorithm) {
        List<Step> steps = steps(simulation, algorithm);
        return steps.get(steps.size() - 1).busiest().allowed();
    }
}
